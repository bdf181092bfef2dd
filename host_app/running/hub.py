"""What a person does with threads: list them, reply, stop and remove."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from guidance_core.lib.errors import Refused
from host_app import agents, terminal, threads
from host_app.running import foreground, steering, worktrees
from host_app.status import State, Status
from host_app.threads import BRIEF, Thread

_DAY = 24 * 60 * 60
_TITLE_LENGTH = 200
# Held to restart or remove a thread, so that no other does either on a state that has passed.
_LOCK = "reply.lock"
UNSURE = "unsure whether it arrived; look at its screen before you send it again"
_REPLIED = {"": "typed", "pending": "queued; the reply is typed once it is quiet", "unsure": UNSURE}


@dataclass(frozen=True)
class ThreadRow:
    thread: Thread
    status: Status

    @property
    def title(self) -> str:
        line = self.thread.read(BRIEF).strip().partition("\n")[0][:_TITLE_LENGTH]
        return f"Not sent: {line}" if self.thread.brief_unsent else line


def status(thread: Thread) -> Status:
    return foreground.status(thread) or terminal.status(thread)


def rows() -> tuple[list[ThreadRow], list[str]]:
    """Every thread, those that need a person first, and a line for each that cannot be read."""
    found, problems = [], []
    for thread_id in threads.ids():
        try:
            thread = threads.find(thread_id)
            found.append(ThreadRow(thread, status(thread)))
        except Refused as error:
            problems.append(str(error))
    order = list(State)
    found.sort(key=lambda row: (order.index(row.status.state), -row.thread.created_at))
    return found, problems


def live_with_session(name: str) -> Thread | None:
    live = (row.thread for row in rows()[0] if row.status.ended_at is None)
    return next((thread for thread in live if thread.session == name), None)


def reply(
    thread: Thread,
    text: str,
    inherited: Mapping[str, str],
    set_mode: steering.SetMode = steering.within_the_wait,
) -> str:
    """Type a reply, restarting the agent if it has ended. Return what was done."""
    if text.strip() == "/stop":
        return stop(thread)
    if not text.strip():
        raise Refused("The reply is empty.")
    if text.lstrip().startswith("!"):
        raise Refused("A reply cannot start with !, which agents run as a shell command.")
    with threads.locked(thread.folder / _LOCK):
        thread = threads.find(thread.id)
        if status(thread).ended_at is None:
            if foreground.status(thread):
                raise Refused("It runs headless, and takes a reply once it has ended.")
            return _REPLIED[terminal.reply(thread, text)]
        terminal.check_available()
        launch = agents.launch(agents.load(thread.cwd), thread, None, inherited, headless=False)
        steering.steer(thread, set_mode)
        # First, or an interruption would leave a live agent behind the record of an ended one.
        foreground.forget(thread)
        terminal.start(thread, replace(launch, typed=text, has_task=True))
    return "restarted; the reply is typed once it is ready"


def hand_back(thread: Thread, text: str, inherited: Mapping[str, str]) -> Status | None:
    """Give the agent one more turn, the way it ran. A headless one is waited for."""
    config = agents.load(thread.cwd)
    agent = config.agents[config.resolve(thread.agent).agent]
    if foreground.status(thread):
        launch = agents.launch(config, thread, text, inherited, headless=True, follows_up=True)
        foreground.forget(thread)
        return foreground.run(thread, launch)
    if agent.ready_made or agent.resume or status(thread).ended_at is None:
        reply(thread, text, inherited)
    else:
        # It cannot resume, so it must be told its task again.
        task = f"{thread.read(BRIEF)}\n\n{text}"
        terminal.start(thread, agents.launch(config, thread, task, inherited, headless=False))
    return None


def stop(thread: Thread) -> str:
    """Return what was done."""
    if status(thread).ended_at is not None:
        return "had already ended"
    if foreground.status(thread):
        foreground.stop(thread)
    else:
        terminal.stop(thread)
    return "stopped"


def remove(thread: Thread, *confirmed: str) -> str:
    """Return what was done. `confirmed` has the code of each WouldLose that was accepted."""
    with threads.locked(thread.folder / _LOCK):
        if status(thread).ended_at is None:
            raise Refused(f"Its agent is still running. First: condensate stop {thread.id}")
        if guests := " ".join(_running_in_worktree(thread)):
            raise Refused(f"Another agent works in its worktree. First: condensate stop {guests}")
        kept = worktrees.remove(thread, *confirmed)
        terminal.forget(thread)
        thread.delete()
    return f"removed; its branch {kept} is kept" if kept else "removed"


def _running_in_worktree(thread: Thread) -> list[str]:
    """A task that a head hands out runs in the head's folder, and may outlast the head."""
    if not thread.worktree:
        return []
    worktree = Path(thread.worktree).resolve()
    return [
        row.thread.id
        for row in rows()[0]
        if row.status.ended_at is None and Path(row.thread.cwd).resolve().is_relative_to(worktree)
    ]


def without_expired(listed: list[ThreadRow], days: float) -> list[ThreadRow]:
    """Remove the threads that ended more than `days` ago, and return the rest. 0 keeps all."""
    kept = []
    for row in listed:
        ended_at = row.status.ended_at
        if days and ended_at is not None and ended_at < time.time() - days * _DAY:
            with contextlib.suppress(Refused, OSError):
                if not worktrees.holds_work(row.thread):
                    remove(row.thread)
                    continue
        kept.append(row)
    return kept
