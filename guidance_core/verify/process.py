"""Run a test command so that nothing it starts outlives it, or us."""

import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line

MOST_OUTPUT_BYTES = 10**9
# Python unwinds on the first of these. The second is for a program that ignores the first.
_TEARDOWN_SECONDS = {signal.SIGINT: 3.0, signal.SIGTERM: 2.0}
_POLL_SECONDS = 0.02
# Its input closes when we die, even by `kill -9`, and it then ends its whole group.
_WATCHDOG = ("/bin/sh", "-c", "trap '' INT TERM; read _; kill -s KILL 0")
# Threads and numeric libraries reserve much that they never use.
_SPARE_KILOBYTES = 2_000_000


class TimedOut(subprocess.TimeoutExpired):
    def __init__(self, command: Any, seconds: float, quiet_seconds: float) -> None:
        super().__init__(command, seconds)
        # How long it was since a test had begun or ended.
        self.quiet_seconds = quiet_seconds


def run(
    command: Sequence[str], folder: Path, env: Mapping[str, str], log: Path, seconds: float
) -> int:
    """Return the exit status. Raises `subprocess.TimeoutExpired`."""
    with (
        _unwinding_when_ended(),
        subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0) as watchdog,
    ):
        tests = None
        try:
            tests = _start(command, folder, env, log, watchdog.pid)
            return _wait(tests, log, seconds)
        except (KeyboardInterrupt, SystemExit, subprocess.TimeoutExpired):
            _let_tear_down(watchdog.pid, log)
            raise
        finally:
            _signal(watchdog.pid, signal.SIGKILL)
            if tests:
                # It may have left the group.
                tests.kill()
                tests.wait()


def tail(log: Path, size: int = 64_000) -> str:
    """The last `size` bytes. The rest is never read."""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size).decode(errors="replace")


def _start(
    command: Sequence[str], folder: Path, env: Mapping[str, str], log: Path, group: int
) -> subprocess.Popen[bytes]:
    log.unlink(missing_ok=True)
    with log.open("wb") as output:
        # The lock lasts while any process has this output, so it tells when they have all ended.
        fcntl.flock(output, fcntl.LOCK_EX)
        try:
            return subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=group,
            )
        except OSError as error:
            raise Refused(
                f"`{one_line(command[0])}` could not be started: {error.strerror}. "
                "Install it, or give the test command after `--`."
            ) from None


def _wait(tests: subprocess.Popen[bytes], log: Path, seconds: float) -> int:
    deadline = time.monotonic() + seconds
    limit = min(MOST_OUTPUT_BYTES, shutil.disk_usage(log).free // 2)
    # A wait with a time limit would sleep on for up to 50 ms after each run's end.
    waiting = threading.Thread(target=tests.wait, daemon=True)
    waiting.start()
    with log.open("rb") as output:
        while True:
            waiting.join(_POLL_SECONDS)
            if os.fstat(output.fileno()).st_size > limit:
                why = "the limit" if limit == MOST_OUTPUT_BYTES else "half of the free disk"
                raise Refused(
                    f"The tests were ended: they printed more than {limit / 10**6:,.0f} MB, which "
                    f"is {why}. Look for a loop that prints, or make the command quieter."
                )
            if tests.returncode is not None:
                return tests.returncode
            if time.monotonic() > deadline:
                raise TimedOut(tests.args, seconds, _quiet_seconds(log))


def _quiet_seconds(log: Path) -> float:
    files = list(log.parent.glob("*.jsonl")) or list(log.parent.glob(log.name))
    return time.time() - max((file.stat().st_mtime for file in files), default=0)


def _let_tear_down(group: int, log: Path) -> None:
    """A shell or `npm` may end at once, while the runner below it is still tidying up."""
    with suppress(FileNotFoundError), log.open("rb") as output:
        for ending, seconds in _TEARDOWN_SECONDS.items():
            _signal(group, ending)
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                time.sleep(_POLL_SECONDS)


def _signal(group: int, ending: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, ending)


@contextmanager
def _unwinding_when_ended() -> Iterator[None]:
    """A cancelled CI job or a closed terminal would leave the tests no time to tear down."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    unhandled = [ending for ending in endings if signal.getsignal(ending) is signal.SIG_DFL]
    for ending in unhandled:
        signal.signal(ending, leave)
    try:
        yield
    finally:
        for ending in unhandled:
            signal.signal(ending, signal.SIG_DFL)


def within_memory() -> tuple[str, ...]:
    """The start of a command that may take some more memory than any before it, and no more."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    kilobytes = _SPARE_KILOBYTES + 4 * (peak // 1024 if sys.platform == "darwin" else peak)
    return "sh", "-c", f'ulimit -d {kilobytes} 2>/dev/null; exec "$@"', "sh"
