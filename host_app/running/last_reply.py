"""What a thread's agent last said, for the head that handed it the task."""

import contextlib
import os
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import both_ends, json_object, storable
from host_app import terminal
from host_app.agents.engines import claude, common
from host_app.loop.conversation import Conversation
from host_app.threads import Thread

MAX_LENGTH = 20_000
_TAIL_BYTES = 2_000_000
_CUT = "\n[…]\n"


def read(thread: Thread) -> str:
    """Its screen stands in where the conversation cannot be read."""
    text = ""
    with contextlib.suppress(Refused, OSError):
        text = _of_the_loop(thread) or _of_an_engine(thread)
    return both_ends(storable(text or terminal.screen(thread)), MAX_LENGTH, _CUT)


def _of_the_loop(thread: Thread) -> str:
    messages = reversed(Conversation.load(thread).messages)
    return next((one.text for one in messages if one.role == "assistant" and one.text), "")


def _of_an_engine(thread: Thread) -> str:
    transcript = common.recorded(thread)[1] or claude.transcript(thread)
    lines = reversed(_tail(transcript).split("\n")) if transcript else ()
    return next(filter(None, map(_said, lines)), "")


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        return file.read(_TAIL_BYTES).decode(errors="replace")


def _said(line: str) -> str:
    match json_object(line):
        case {"isSidechain": True}:
            return ""
        case (
            {"type": "assistant", "message": {"content": content}}
            | {"payload": {"role": "assistant", "content": content}}
            | {"type": "gemini", "content": content}
        ):
            if isinstance(content, list):
                parts = (part.get("text") for part in content if isinstance(part, dict))
                return "\n".join(part for part in parts if isinstance(part, str))
            return content if isinstance(content, str) else ""
    return ""
