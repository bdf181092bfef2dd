"""Start an agent in tmux, say how it stands, and record its end."""

import contextlib
import json
import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.status import Launch, State, Status, can_run
from host_app.terminal import delivery, keyboard, records, state, tmux
from host_app.terminal.records import Awaited, Ended, Queued, Started, Typed, Watched
from host_app.terminal.signals import Signals
from host_app.terminal.waiting import is_running, wait_until
from host_app.threads import Thread

# How long a thread's agent, and how long a watcher, may take to appear.
_START_SECONDS = 30
_WATCHER_SECONDS = 10
# Each signal, and how long it is given. An interactive shell ignores the first.
_STOP_STEPS = ((signal.SIGTERM, 3), (signal.SIGHUP, 1), (signal.SIGKILL, 1))
_STARTING = Status(state=State.WORKING, summary="Starting.")


def start(thread: Thread, launch: Launch) -> None:
    if not Path(launch.cwd).is_dir():
        raise Refused(f"The agent's folder, {launch.cwd}, is not there.")
    name = launch.argv[0]
    if not can_run(name, launch.cwd, launch.env):
        raise Refused(f"There is no program {name} to run. Install it, or give its full path.")
    folder = thread.folder
    with threads.locked(folder / records.RUN_LOCK):
        if (pane := tmux.look(thread.id)) and not pane.is_ending:
            raise Refused("Its agent is already running.")
        tmux.remove(thread.id)
        run = _begin_run(thread, launch)
        try:
            replace(run, pid=tmux.create(thread.id, folder / records.LAUNCH)).save(thread)
        except Refused:
            (folder / records.WATCHER_CALLED).unlink(missing_ok=True)
            _record_end(thread, None)
            raise

    def is_launched() -> bool:
        is_read = not (folder / records.LAUNCH).exists()
        return is_read and not threads.is_locked(folder / records.LAUNCH_LOCK)

    pid = (Started.load(thread) or run).pid
    wait_until(lambda: is_launched() or not is_running(pid), _START_SECONDS)
    cause = thread.read(records.LAUNCH_ERROR)
    if cause or (folder / records.LAUNCH).exists():
        reason = cause or screen(thread).rpartition("\n")[2] or "its launcher did not run"
        _end_now(thread)
        hint = " Put a long task in a file, and name that." if "too long" in cause else ""
        raise Refused(f"{name} did not start: {reason}.{hint}")


def _begin_run(thread: Thread, launch: Launch) -> Started:
    for record in (Watched, Queued, Awaited, Typed):
        record.delete(thread)
    for name in (records.STOP_ASKED, records.LAUNCH_ERROR):
        (thread.folder / name).unlink(missing_ok=True)
    for name in (records.LAUNCH_LOCK, records.WATCHER_CALLED):
        (thread.folder / name).touch(mode=0o600)
    if launch.typed:
        Queued(text=launch.typed).save(thread)
    run = Started(
        started_at=time.time(),
        has_task=launch.has_task,
        working=launch.working,
        waiting=launch.waiting,
        submit=launch.submit,
        settle=launch.settle_ms / 1000,
    )
    run.save(thread)
    Ended.delete(thread)
    order = {"argv": launch.argv, "env": launch.env, "cwd": launch.cwd}
    thread.write(records.LAUNCH, json.dumps(order))
    return run


def status(thread: Thread) -> Status:
    try:
        return _status(thread)
    except (Refused, OSError, ValueError, TypeError) as error:
        # Not known to have ended, so nothing restarts or removes it on the strength of this.
        return Status(state=State.FAILED, error=f"Its state cannot be read: {error}")


def _status(thread: Thread) -> Status:
    if ended := Ended.load(thread):
        return ended.status
    if not (thread.folder / Started.FILE).exists():
        if time.time() - thread.created_at < _START_SECONDS:
            return _STARTING
        return Status(state=State.FAILED, ended_at=thread.created_at, error="It never started.")
    run = Started.load(thread)
    is_stale = False
    if not (run and is_running(run.pid) and _is_watched(thread)):
        pane = check_on(thread)
        if ended := Ended.load(thread):
            return ended.status
        if not Started.load(thread):
            raise Refused(f"{thread.folder / Started.FILE} is damaged. Stop it, then reply.")
        _revive_watcher(thread)
        is_stale = not pane or pane.screen != screen(thread)
    if not (watched := Watched.load(thread)):
        return delivery.added_to(_STARTING, delivery.of(thread))
    # In this order, since a text leaves the queue only after its time has been written.
    sent = delivery.of(thread)
    is_due = sent == "pending" and watched.status.blocked_on != "dialog"
    typed = Typed.load(thread)
    if typed and typed.error and typed.at >= watched.input_at:
        return Status(state=State.FAILED, summary=watched.status.summary, error=typed.error)
    if is_stale or is_due or (typed and typed.at > watched.input_at):
        summary = state.summary(screen(thread), watched.signals)
        error = watched.status.error
        return Status(state=State.WORKING, summary=summary, error=error, delivery=sent)
    return delivery.added_to(watched.status, sent)


def _is_watched(thread: Thread) -> bool:
    with contextlib.suppress(FileNotFoundError):
        called_at = (thread.folder / records.WATCHER_CALLED).stat().st_mtime
        if abs(time.time() - called_at) < _WATCHER_SECONDS:
            return True
    return threads.is_locked(thread.folder / records.WATCHER_LOCK)


def _revive_watcher(thread: Thread) -> None:
    with threads.locked(thread.folder / records.RUN_LOCK):
        if _is_watched(thread) or not (pane := tmux.look(thread.id)) or pane.is_ending:
            return
        # What it last said may no longer hold, and must not be repeated until the next one speaks.
        if (watched := Watched.load(thread)) and pane.screen != screen(thread):
            working = Status(state=State.WORKING, summary=watched.status.summary)
            replace(watched, status=working).save(thread)
        (thread.folder / records.WATCHER_CALLED).touch(mode=0o600)
        # The agent may end at this very moment, which the next look will show.
        with contextlib.suppress(Refused):
            tmux.watch(thread.id)


def check_on(thread: Thread) -> tmux.Pane | None:
    """The agent's pane if it lives. If it has ended, that is now on record."""
    with threads.locked(thread.folder / records.RUN_LOCK):
        if Ended.load(thread) or not (thread.folder / Started.FILE).exists():
            return None
        pane = tmux.look(thread.id)
        # tmux learns of the exit and of the terminal's closing at different moments.
        for _ in range(20):
            if not pane or (pane.dead and pane.exit_code is not None) or is_running(pane.pid):
                break
            time.sleep(0.05)
            pane = tmux.look(thread.id)
        if pane and pane.exit_code is None:
            if (run := Started.load(thread)) and not run.pid:
                replace(run, pid=pane.pid).save(thread)
            return pane
        _record_end(thread, pane)
        return None


def _record_end(thread: Thread, pane: tmux.Pane | None) -> None:
    # A full-screen program leaves a blank behind, which says less than its last frame.
    if pane and pane.screen:
        thread.write(records.SCREEN, pane.screen)
    if untyped := keyboard.untyped(thread):
        thread.write(records.UNTYPED, untyped)
    ended = state.of_ended(
        pane.exit_code if pane else None,
        stopped=(thread.folder / records.STOP_ASKED).exists(),
        untyped=untyped,
        now=time.time(),
    )
    # With no hook to say, a program that exits right after an Enter has acted on it.
    awaited = Awaited.load(thread)
    is_recent = delivery.of(thread) == "pending"
    if awaited and not awaited.by_hook and is_recent and ended.state is State.DONE:
        Awaited.delete(thread)
    if not untyped and delivery.of(thread):
        ended = replace(ended, delivery="unsure")
    watched = Watched.load(thread)
    signals = Signals(
        title=watched.signals.title if watched else "",
        alternate_screen=bool(pane and pane.alternate_screen),
    )
    (thread.folder / records.LAUNCH).unlink(missing_ok=True)
    Ended(status=replace(ended, summary=state.summary(screen(thread), signals))).save(thread)
    Queued.delete(thread)
    tmux.remove(thread.id)


def screen(thread: Thread) -> str:
    return thread.read(records.SCREEN)


def stop(thread: Thread) -> None:
    if not (thread.folder / Started.FILE).exists() and status(thread).ended_at is None:
        raise Refused("Its agent has not started yet. Try again in a moment.")
    if check_on(thread):
        thread.write(records.STOP_ASKED, "")
        _end_now(thread)


def _end_now(thread: Thread) -> None:
    if not (pane := check_on(thread)):
        return
    # tmux has just vouched for this id, and a pane's process leads its own group.
    for number, seconds in _STOP_STEPS:
        if _signal_group(pane.pid, number):
            wait_until(lambda: not _signal_group(pane.pid, 0), seconds)
    if not wait_until(lambda: not check_on(thread), 5, 0.1):
        raise Refused(f"Process {pane.pid} has not ended, even after SIGKILL.")


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def attach_command(thread: Thread) -> tuple[list[str], dict[str, str]]:
    if status(thread).ended_at is not None:
        raise Refused("Its agent has ended. A reply restarts it.")
    records.live_run(thread)
    # With TMUX set, tmux refuses to run inside another.
    env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    where = tmux.target(thread.id)
    # If the agent ends just before the client arrives, no hook is left to release it.
    leave_if_dead = ("if-shell", "-Ft", where, "#{pane_dead}", "detach-client")
    return tmux.command("attach-session", "-t", where, ";", *leave_if_dead), env


def forget(thread: Thread) -> None:
    if not (thread.folder / Started.FILE).exists():
        return
    with threads.locked(thread.folder / records.RUN_LOCK):
        if shutil.which("tmux"):
            tmux.remove(thread.id)
    # Its last act could otherwise bring back a folder that is about to be deleted.
    wait_until(lambda: not _is_watched(thread), _WATCHER_SECONDS)
