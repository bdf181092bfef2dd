"""The commands that an agent started. Some engines give each a process group of its own."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from host_app.terminal.waiting import is_running, wait_until

_GRACE_SECONDS = 2


def of(pid: int) -> list[int]:
    """Ask while it lives: once it has ended, its children have another parent."""
    parents, found = _parents(), [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent and child not in found]
    # An agent may run `condensate stop` on its own thread.
    return [child for child in found[1:] if child != os.getpid()]


def end(pids: list[int]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in filter(is_running, pids):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)
        wait_until(lambda: not any(map(is_running, pids)), _GRACE_SECONDS)


def _parents() -> dict[int, int]:
    parents = {}
    if sys.platform == "linux":
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, IndexError):
                facts = (folder / "stat").read_bytes().rpartition(b") ")[2]
                parents[int(folder.name)] = int(facts.split()[1])
    else:
        listed = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="])
        parents = {int(pid): int(ppid) for pid, ppid in map(bytes.split, listed.splitlines())}
    return parents
