"""Turn an order into a thread whose agent is ready to start."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.hook import introduction
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from host_app import agents, terminal
from host_app.agents.entries import Agent
from host_app.running import choice, steering, verifying, worktrees
from host_app.status import Launch
from host_app.threads import BRIEF, Thread

logger = logging.getLogger(__name__)

# The server's own settings, which an agent that it starts must neither see nor act on.
_SERVER_ONLY = ("DATABASE_URL", "DJANGO_SETTINGS_MODULE")


@dataclass(frozen=True, kw_only=True)
class Order:
    brief: str = field(repr=False)
    cwd: str
    session_name: str = ""
    kind: str = ""
    type: str = ""
    # An agent or a preset. Empty for the remembered choice.
    agent: str = ""
    model: str = ""
    thinking: str = ""
    worktree: bool = False
    unattended: bool = False
    # Its work is to be verified, so it needs a commit to start from.
    verifies: bool = False
    depth: int = 0
    url: str = ""
    token: str = field(default="", repr=False)


def server_environment() -> dict[str, str]:
    """What an agent inherits when the server starts it, for the console or for a head."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("CONDENSATE_HOME", "CONDENSATE_LOOP_"))
        or not (name.startswith("CONDENSATE_") or name in _SERVER_ONLY)
    }


def start(
    order: Order,
    inherited: Mapping[str, str],
    set_mode: steering.SetMode = steering.within_the_wait,
) -> Thread:
    """Start an agent in a terminal of its own."""
    terminal.check_available()
    with prepared(order, inherited, set_mode, headless=False) as (thread, launch):
        terminal.start(thread, launch)
    return thread


@contextlib.contextmanager
def prepared(
    order: Order, inherited: Mapping[str, str], set_mode: steering.SetMode, *, headless: bool
) -> Iterator[tuple[Thread, Launch]]:
    """A thread under its profile. If its agent cannot start, nothing of it is left."""
    config = agents.load(order.cwd)
    config.check_withholding()
    thread, wants_worktree = _thread(order, config)
    if order.verifies:
        thread.base = verifying.starting_commit(thread.cwd)
    try:
        if wants_worktree:
            worktrees.create(thread)
        found = introduction.gather(thread.cwd)
        thread.project = one_line(str(found.get("project", "")))
        thread.branch = one_line(str(found.get("branch", "")))
        thread.write(BRIEF, order.brief)
        launch = agents.launch(config, thread, order.brief, inherited, headless=headless)
        thread.can_verify = verifying.is_at_hand(thread.cwd, launch.env)
        thread.save()
        # The agent starts whatever else goes wrong, but a mistyped kind would never come right.
        if (said := steering.steer(thread, set_mode)).startswith("Unknown profile") and order.kind:
            raise Refused(said)
    except BaseException:
        # Ctrl-C too: a worktree with no row would never be removed.
        _discard(thread)
        raise
    try:
        yield thread, launch
    except Refused:
        # After any other error the agent may be running.
        _discard(thread)
        raise


def _discard(thread: Thread) -> None:
    """Raises nothing that would hide why the start failed."""
    try:
        terminal.forget(thread)
        worktrees.remove(thread)
        if thread.folder.exists():
            thread.delete()
    except (Refused, OSError) as error:
        logger.warning("Thread %s did not start, and its row is kept: %s", thread.id, error)
        with contextlib.suppress(OSError):
            thread.save()


def _thread(order: Order, config: agents.Config) -> tuple[Thread, bool]:
    preset = config.resolve(order.agent or choice.remembered(config))
    cwd = Path(order.cwd, preset.dir)
    if not (cwd.is_absolute() and os.path.isdir(cwd)):  # noqa: PTH112 (Path raises on a NUL)
        raise Refused(f"{cwd} is not a folder. Give the full path of one that exists.")
    thread = Thread(
        session_name=order.session_name,
        agent=preset.agent,
        model=order.model or preset.model,
        thinking=order.thinking or preset.thinking,
        kind=_kind(order),
        cwd=str(cwd),
        unattended=order.unattended,
        depth=order.depth,
        url=order.url,
        token=order.token,
    )
    _drop_what_is_not_passed_on(thread, config.agents[preset.agent], order.brief)
    return thread, order.worktree or preset.worktree


def _drop_what_is_not_passed_on(thread: Thread, entry: Agent, brief: str) -> None:
    if entry.ready_made:
        return
    for key in ("model", "thinking"):
        if getattr(thread, key) and not (getattr(entry, key) or f"{{{key}}}" in entry.command):
            logger.warning('The entry of %s has no "%s", so that is left out.', thread.agent, key)
            setattr(thread, key, "")
    if brief.strip() and entry.task == "none" and "{task}" not in entry.command:
        logger.warning('The entry of %s has task "none", so the brief is not sent.', thread.agent)
        thread.brief_unsent = True


def _kind(order: Order) -> str:
    if order.kind and order.type:
        raise Refused("Give a kind or a type, not both.")
    if order.type and order.type not in steering.KIND_OF_TYPE:
        known = ", ".join(steering.KIND_OF_TYPE)
        raise Refused(f"There is no thread type {order.type[:40]!r}. The types are {known}.")
    kind = order.kind.strip().lower() or steering.KIND_OF_TYPE.get(order.type, "")
    if not kind.isprintable() or " " in kind:
        raise Refused(f"A kind is a profile's id, such as bugfix, not {kind[:40]!r}.")
    return kind
