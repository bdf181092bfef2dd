"""Tell the host that what it typed into a thread's agent has become a prompt."""

import contextlib
import json
from pathlib import Path

# There once a hook of the thread's agent has run, so that the host can count on the next.
HOOKED = "hooked"
# The host writes it just before Enter, and the prompt that holds its `words` deletes it.
AWAITED = "awaited.json"


def unspaced(text: str) -> str:
    """An engine may trim a text, or change its tabs and the ends of its lines."""
    return "".join(text.split())


def give(folder: str, body: bytes) -> None:
    # The event is still worth sending.
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        event = json.loads(body)
        parts = (event.get("output") or {}).get("parts") or []
        prompt = event.get("prompt") or "".join(part.get("text") or "" for part in parts)
        if not prompt:
            return
        Path(folder, HOOKED).touch(mode=0o600)
        awaited = Path(folder, AWAITED)
        if json.loads(awaited.read_bytes())["words"] in unspaced(prompt):
            awaited.unlink()
