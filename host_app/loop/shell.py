"""Run one command in bash, within a time limit and in bounded memory."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
TIMED_OUT = 124
INTERRUPTED = 130
_CANNOT_START = 126
# From each end of the output.
_KEPT_BYTES = 100_000
_CHARACTERS_FOR_THE_MODEL = 8_000
_GRACE_SECONDS = 1
_DRAIN_SECONDS = 0.3
_SECRETS = frozenset(
    {
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_IDENTITY_TOKEN",
        "OPENAI_ADMIN_KEY",
        "OPENAI_API_KEY",
        "OPENAI_CUSTOM_HEADERS",
        "CONDENSATE_TOKEN",
    }
)


@dataclass(frozen=True)
class Result:
    output: str
    exit_code: int
    seconds: float

    def for_the_model(self) -> str:
        output, kept = self.output.rstrip("\n"), _CHARACTERS_FOR_THE_MODEL
        if len(output) > 2 * kept:
            output = f"{output[:kept]}\n[the middle of the output is left out]\n{output[-kept:]}"
        return timed(f"{output}\n[exit code {self.exit_code}]".lstrip("\n"), self.seconds)


def timed(text: str, seconds: float = 0) -> str:
    return f"{text}\n[took {seconds:.1f} s]"


class _Output(threading.Thread):
    """Reads for as long as anyone writes, so a background job meets no full or closed pipe."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.pipe = pipe
        self.head, self.tail, self.size = b"", b"", 0
        self.lock = threading.Lock()

    def run(self) -> None:
        with self.pipe:
            while chunk := self.pipe.read(65536):
                with self.lock:
                    room = _KEPT_BYTES - len(self.head)
                    self.head += chunk[:room]
                    self.tail = (self.tail + chunk[room:])[-_KEPT_BYTES:]
                    self.size += len(chunk)

    def text(self) -> str:
        with self.lock:
            dropped = self.size - len(self.head) - len(self.tail)
            gap = f"\n[{dropped} bytes are left out]\n".encode() if dropped else b""
            return (self.head + gap + self.tail).decode(errors="replace")


class Shell:
    def __init__(self, cwd: str, env: Mapping[str, str]) -> None:
        self.cwd = cwd
        self._env = {name: value for name, value in env.items() if name not in _SECRETS}
        # Commands whose process group may still have members.
        self._started: list[subprocess.Popen[bytes]] = []

    def run(self, command: str, limit: float) -> Result:
        began = time.monotonic()
        release_signals = _hold_signals()
        try:
            process = subprocess.Popen(
                ["bash", "-c", "--", command],
                cwd=self.cwd,
                env=self._env,
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                # A group to end as one, with no way to the user's terminal through /dev/tty.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            release_signals()
            return Result(f"bash did not start: {error}", _CANNOT_START, 0)
        self._started.append(process)
        assert process.stdout
        output, remark = _Output(process.stdout), ""
        try:
            output.start()
            release_signals()
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            status = TIMED_OUT
            remark = f"\nCommand timed out after {limit:.0f} s, and its processes were ended."
        finally:
            if process.returncode is None:
                _end([process])
        seconds = time.monotonic() - began
        # A background job may hold the pipe open for ever.
        output.join(_DRAIN_SECONDS)
        self._started = [started for started in self._started if _signal(started, 0)]
        return Result(output.text() + remark, status if status >= 0 else 128 - status, seconds)

    def close(self) -> None:
        """End the background jobs."""
        _end(self._started)


def _hold_signals() -> Callable[[], None]:
    """A handler that raised inside `Popen` would leave a command that nobody knows to end."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, frame: held.append(number))
        for number in ENDING_SIGNALS
        if is_main and callable(signal.getsignal(number))
    }

    def release() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])

    return release


def _end(leaders: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        leaders = [leader for leader in leaders if _signal(leader, signal.SIGTERM)]
        while leaders and time.monotonic() < deadline:
            time.sleep(0.02)
            leaders = [leader for leader in leaders if _signal(leader, 0)]
    finally:
        for leader in leaders:
            _signal(leader, signal.SIGKILL)


def _signal(leader: subprocess.Popen[bytes], number: int) -> bool:
    """False if nothing is left of its process group."""
    leader.poll()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, number)
        return True
    return False
