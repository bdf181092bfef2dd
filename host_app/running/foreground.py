"""Run an agent headless, in the terminal of the command that started it."""

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass

import psutil

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.running import descendants
from host_app.status import Launch, State, Status
from host_app.terminal.records import Record
from host_app.terminal.waiting import is_running, wait_until
from host_app.threads import Thread

_STOP_ASKED = "foreground.stop"
_COMMAND_LOCK = "foreground.lock"
# The agent inherits this one, so it is still found after the command has been killed.
_AGENT_LOCK = "foreground-agent.lock"
# For a start to be recorded, and for each signal to take effect.
_WAIT_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class _Process(Record):
    """The agent's process id, and then how it ended."""

    FILE = "foreground.json"
    pid: int = 0
    exit_code: int | None = None
    stopped: bool = False
    ended_at: float | None = None

    def status(self) -> Status:
        state = State.STOPPED if self.stopped else State.FAILED if self.exit_code else State.DONE
        return Status(state=state, exit_code=self.exit_code, ended_at=self.ended_at)


def run(thread: Thread, launch: Launch) -> Status:
    stopped = False
    commands: list[psutil.Process] = []

    def pass_on(number: int, frame: object) -> None:
        nonlocal stopped
        stopped = True
        commands.extend(descendants.of(agent.pid))
        agent.send_signal(number)

    with threads.locked(thread.folder / _COMMAND_LOCK):
        agent = _start(thread, launch)
        handlers = {n: signal.signal(n, pass_on) for n in (signal.SIGINT, signal.SIGTERM)}
        _Process(pid=agent.pid).save(thread)
        exit_code = agent.wait()
        descendants.end(commands)
        stopped = stopped or (thread.folder / _STOP_ASKED).exists()
        ended = _Process(exit_code=exit_code, stopped=stopped, ended_at=time.time())
        ended.save(thread)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return ended.status()


def _start(thread: Thread, launch: Launch) -> subprocess.Popen[bytes]:
    # The loop asks before each command. An engine would read its stdin as more prompt.
    stdin = None if os.isatty(0) else subprocess.DEVNULL
    with threads.locked(thread.folder / _AGENT_LOCK) as lock:
        try:
            return subprocess.Popen(
                launch.argv, env=launch.env, cwd=launch.cwd, stdin=stdin, pass_fds=[lock]
            )
        except OSError as error:
            raise Refused(f"{launch.argv[0]} did not start: {error.strerror}.") from None


def status(thread: Thread) -> Status | None:
    """None if the thread's latest start was not in the foreground."""
    if _is_live(thread):
        return Status(state=State.WORKING, summary="Headless, in the terminal that started it.")
    if not (process := _Process.load(thread)):
        return None
    if process.ended_at is not None:
        return process.status()
    return Status(
        state=State.STOPPED if (thread.folder / _STOP_ASKED).exists() else State.FAILED,
        ended_at=(thread.folder / _Process.FILE).stat().st_mtime,
        error="The command that ran it was killed.",
    )


def stop(thread: Thread) -> None:
    wait_until(lambda: _Process.load(thread) or not _is_live(thread), _WAIT_SECONDS)
    pid = _pid(thread)
    # The locks show that this process id is still the agent's.
    if not (pid and _is_live(thread)):
        return
    thread.write(_STOP_ASKED, "")
    commands: list[psutil.Process] = []
    for number in (signal.SIGTERM, signal.SIGKILL):
        commands += descendants.of(pid)
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
        if wait_until(lambda: not _is_live(thread), _WAIT_SECONDS):
            break
    descendants.end(commands)
    if _is_live(thread):
        raise Refused(
            f"Process {pid} got SIGKILL, but its `condensate run` goes on. Is it suspended?"
        )


def forget(thread: Thread) -> None:
    _Process.delete(thread)


def _is_live(thread: Thread) -> bool:
    if threads.is_locked(thread.folder / _COMMAND_LOCK):
        return True
    # A job that the agent left behind may hold the lock too.
    return threads.is_locked(thread.folder / _AGENT_LOCK) and is_running(_pid(thread))


def _pid(thread: Thread) -> int:
    return (_Process.load(thread) or _Process()).pid
