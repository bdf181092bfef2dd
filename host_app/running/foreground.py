"""Run an agent headless, in the terminal of the command that started it."""

import contextlib
import json
import os
import signal
import subprocess
import time

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.status import Launch, State, Status
from host_app.terminal.waiting import is_running, wait_until
from host_app.threads import Thread

# The agent's process id, and then how it ended.
_RECORD = "foreground.json"
_STOP_ASKED = "foreground.stop"
_COMMAND_LOCK = "foreground.lock"
# The agent inherits this one, so it is still found after the command has been killed.
_AGENT_LOCK = "foreground-agent.lock"
# For a start to be recorded, and for each signal to take effect.
_WAIT_SECONDS = 5


def run(thread: Thread, launch: Launch) -> Status:
    stopped = False

    def pass_on(number: int, frame: object) -> None:
        nonlocal stopped
        stopped = True
        agent.send_signal(number)

    with threads.locked(thread.folder / _COMMAND_LOCK):
        agent = _start(thread, launch)
        handlers = {n: signal.signal(n, pass_on) for n in (signal.SIGINT, signal.SIGTERM)}
        thread.write(_RECORD, json.dumps({"pid": agent.pid}))
        exit_code = agent.wait()
        stopped = stopped or (thread.folder / _STOP_ASKED).exists()
        record = {"exit_code": exit_code, "stopped": stopped, "ended_at": time.time()}
        thread.write(_RECORD, json.dumps(record))
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return _ended(record)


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
    record = _record(thread)
    if not record:
        return None
    if "ended_at" in record:
        return _ended(record)
    return Status(
        state=State.STOPPED if (thread.folder / _STOP_ASKED).exists() else State.FAILED,
        ended_at=(thread.folder / _RECORD).stat().st_mtime,
        error="The command that ran it was killed.",
    )


def stop(thread: Thread) -> None:
    wait_until(lambda: _record(thread) or not _is_live(thread), _WAIT_SECONDS)
    pid = _pid(thread)
    # The locks show that this process id is still the agent's.
    if not (pid and _is_live(thread)):
        return
    thread.write(_STOP_ASKED, "")
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
        if wait_until(lambda: not _is_live(thread), _WAIT_SECONDS):
            return
    raise Refused(f"Process {pid} got SIGKILL, but its `condensate run` goes on. Is it suspended?")


def forget(thread: Thread) -> None:
    (thread.folder / _RECORD).unlink(missing_ok=True)


def _is_live(thread: Thread) -> bool:
    if threads.is_locked(thread.folder / _COMMAND_LOCK):
        return True
    # A job that the agent left behind may hold the lock too.
    return threads.is_locked(thread.folder / _AGENT_LOCK) and is_running(_pid(thread))


def _pid(thread: Thread) -> int:
    return int(_record(thread).get("pid", 0))


def _record(thread: Thread) -> dict[str, float]:
    """Empty for a damaged file too, which must not keep the other threads from being listed."""
    try:
        return dict(json.loads(thread.read(_RECORD)))
    except (ValueError, TypeError):
        return {}


def _ended(record: dict[str, float]) -> Status:
    exit_code = int(record["exit_code"])
    state = State.STOPPED if record["stopped"] else State.FAILED if exit_code else State.DONE
    return Status(state=state, exit_code=exit_code, ended_at=record["ended_at"])
