"""Runs costly reading and judging in a process of its own, which the kernel stops at its budget.

A thread would not do: nothing can stop it, and one long call into C stalls every other.
"""

import gc
import os
import pickle
import resource
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeVar

T = TypeVar("T")

# For one event: its wait for a place, its reading and every attempt to judge it.
SECONDS = 3
# The memory that a process may add, and how many may run at once.
_ORDINARY = 64 * 2**20, threading.Semaphore(2)
_LARGE = 216 * 2**20, threading.Semaphore(1)
_MOST_RESULT_BYTES = 4 * 2**20


class OverBudget(Exception):
    pass


def within(work: Callable[[], T], *, until: float, is_large: bool) -> T:
    """`work` must be pure, since a fork has no other thread to release a lock.

    `until` is a time of the monotonic clock.
    """
    memory, places = _LARGE if is_large else _ORDINARY
    if not places.acquire(timeout=max(0, until - time.monotonic())):
        raise OverBudget
    try:
        if (seconds := until - time.monotonic()) <= 0:
            raise OverBudget
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as pipe:
            try:
                if (child := os.fork()) == 0:
                    _work(work, writing, seconds, memory)
            finally:
                os.close(writing)
            result = pipe.read()
        if os.waitpid(child, 0)[1]:
            raise OverBudget
    finally:
        places.release()
    value: T
    value, error = pickle.loads(result)
    if error:
        raise error
    return value


def _work(work: Callable[[], object], pipe: int, seconds: float, memory: int) -> NoReturn:
    try:
        gc.disable()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        # Else the server's sockets and locks would last as long as this process.
        os.closerange(0, pipe)
        os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
        # A core dump would store the event.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Only Linux has this file, and enforces this limit. A lower limit stands.
        with suppress(OSError, ValueError):
            pages = int(Path("/proc/self/statm").read_bytes().split()[5])
            most = pages * resource.getpagesize() + memory
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        try:
            result = pickle.dumps((work(), None))
        except MemoryError:
            raise
        except Exception as error:
            result = pickle.dumps((None, error))
        if len(result) <= _MOST_RESULT_BYTES:
            with os.fdopen(pipe, "wb") as file:
                file.write(result)
            os._exit(0)
    finally:
        os._exit(1)
