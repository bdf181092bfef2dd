"""Run an agent headless, in the terminal of the command that started it."""

import json
import os
import signal
import subprocess
import time

from host_app import threads
from host_app.status import Launch, State, Status
from host_app.threads import Thread
from profiles_app.errors import Refused

_RECORD = "foreground.json"
_LOCK = "foreground.lock"


def run(thread: Thread, launch: Launch) -> Status:
    stopped = False

    def pass_on(number: int, frame: object) -> None:
        nonlocal stopped
        stopped = True
        agent.send_signal(number)

    with threads.locked(thread.folder / _LOCK):
        try:
            # The loop asks before each command. An engine would read its stdin as more prompt.
            stdin = None if os.isatty(0) else subprocess.DEVNULL
            agent = subprocess.Popen(launch.argv, env=launch.env, cwd=launch.cwd, stdin=stdin)
        except OSError as error:
            raise Refused(f"{launch.argv[0]} did not start: {error.strerror}.") from None
        handlers = {n: signal.signal(n, pass_on) for n in (signal.SIGINT, signal.SIGTERM)}
        thread.write(_RECORD, json.dumps({"pid": os.getpid()}))
        exit_code = agent.wait()
        record = {"exit_code": exit_code, "stopped": stopped, "ended_at": time.time()}
        thread.write(_RECORD, json.dumps(record))
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return _ended(record)


def status(thread: Thread) -> Status | None:
    """None if the thread's latest start was not in the foreground."""
    if threads.is_locked(thread.folder / _LOCK):
        return Status(state=State.WORKING, summary="Headless, in the terminal that started it.")
    record = thread.read(_RECORD)
    if not record:
        return None
    if "ended_at" in (ended := json.loads(record)):
        return _ended(ended)
    return Status(
        state=State.FAILED,
        ended_at=(thread.folder / _RECORD).stat().st_mtime,
        error="The command that ran it was killed.",
    )


def stop(thread: Thread) -> None:
    pid = json.loads(thread.read(_RECORD) or "{}").get("pid")
    # The lock shows that this process id is still that command's.
    if pid and threads.is_locked(thread.folder / _LOCK):
        os.kill(pid, signal.SIGTERM)


def forget(thread: Thread) -> None:
    (thread.folder / _RECORD).unlink(missing_ok=True)


def _ended(record: dict[str, float]) -> Status:
    exit_code = int(record["exit_code"])
    state = State.STOPPED if record["stopped"] else State.FAILED if exit_code else State.DONE
    return Status(state=state, exit_code=exit_code, ended_at=record["ended_at"])
