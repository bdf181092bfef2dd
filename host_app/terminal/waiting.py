"""Wait for what other processes do."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path


def wait_until(condition: Callable[[], object], seconds: float, step: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(step)
    return True


def is_running(pid: int) -> bool:
    if pid <= 0:
        return False
    # A process that has ended but is not yet reaped still takes signals.
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
