"""Whether a text that was typed has arrived. A doubt is reported, and never settled with a key."""

import time
from dataclasses import replace

from guidance_core.hook.receipt import HOOKED, unspaced
from host_app.status import Delivery, State, Status
from host_app.terminal import tmux, tty
from host_app.terminal.records import Awaited, Queued, Typed
from host_app.threads import Thread

# How long a text may go unconfirmed before that is worth a word.
PATIENCE_SECONDS = 4


def expect(thread: Thread, text: str, pane: tmux.Pane) -> None:
    """Call it just before `submit`."""
    # An engine runs its own commands, such as /clear, with no prompt event.
    is_prompt = not text.lstrip().startswith("/")
    Awaited(
        words=unspaced(text),
        by_hook=is_prompt and (thread.folder / HOOKED).exists(),
        screen=unspaced(pane.screen),
        canonical=tty.is_canonical(pane),
        keys=pane.keys,
    ).save(thread)


def has_arrived(awaited: Awaited, pane: tmux.Pane) -> bool:
    # A person who has typed there since has seen for themselves.
    if pane.keys != awaited.keys:
        return True
    if awaited.by_hook or tty.has_unread_input(pane):
        return False
    if awaited.canonical:
        # A program that leaves this mode usually throws away what it has not read.
        return tty.is_canonical(pane)
    return unspaced(pane.screen) != awaited.screen


def of(thread: Thread) -> Delivery:
    # In this order, since a text is awaited before it leaves the queue.
    queued = Queued.load(thread)
    if queued and not queued.loaded:
        return "pending"
    if not (queued or Awaited.load(thread)):
        return ""
    typed = Typed.load(thread)
    return "unsure" if typed and time.time() - typed.at >= PATIENCE_SECONDS else "pending"


def added_to(status: Status, delivery: Delivery) -> Status:
    """An agent that may not have heard is not idle."""
    if delivery == "unsure" and status.is_idle:
        question = "Did the last text arrive?"
        status = replace(status, state=State.BLOCKED, blocked_on="delivery", question=question)
    return replace(status, delivery=delivery)
