"""Wait for what other processes do."""

import time
from collections.abc import Callable

import psutil


def wait_until(condition: Callable[[], object], seconds: float, step: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(step)
    return True


def is_running(pid: int) -> bool:
    # A process that has ended but is not yet reaped still has its id.
    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
