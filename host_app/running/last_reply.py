"""What a thread's agent last said, for the head that handed it the task."""

import contextlib

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import both_ends, storable
from host_app import terminal
from host_app.agents import launchers
from host_app.loop.conversation import Conversation
from host_app.threads import Thread

MAX_LENGTH = 20_000
_CUT = "\n[…]\n"


def read(thread: Thread) -> str:
    """Its screen stands in where the conversation cannot be read."""
    text = ""
    with contextlib.suppress(Refused, OSError):
        text = _of_the_loop(thread) or launchers.last_reply(thread)
    return both_ends(storable(text or terminal.screen(thread)), MAX_LENGTH, _CUT)


def _of_the_loop(thread: Thread) -> str:
    messages = reversed(Conversation.load(thread).messages)
    return next((one.text for one in messages if one.role == "assistant" and one.text), "")
