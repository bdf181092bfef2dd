"""The commands that an agent started. Some engines give each a process group of its own."""

import contextlib
import os
import signal

import psutil

from host_app.terminal.waiting import is_running, wait_until

_GRACE_SECONDS = 2


def of(pid: int) -> list[psutil.Process]:
    """Ask while it lives: once it has ended, its children have another parent."""
    try:
        found = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []
    # An agent may run `condensate stop` on its own thread.
    return [child for child in found if child.pid != os.getpid()]


def end(commands: list[psutil.Process]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for command in commands:
            with contextlib.suppress(psutil.Error):
                command.send_signal(number)
        wait_until(lambda: not any(is_running(one.pid) for one in commands), _GRACE_SECONDS)
