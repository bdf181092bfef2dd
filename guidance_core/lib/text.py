"""Text from agents and users stays text in databases, terminals, logs and chats. It is pure."""

import json
import re
from typing import Any

# Colours, cursor moves, and strings such as a title or a link's target.
ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
# JSON can carry these, but neither PostgreSQL nor a program's arguments can.
_UNSTORABLE = "\x00\ud800-\udfff"
CONTROL = re.compile(f"[{_UNSTORABLE}\x01-\x1f\x7f-\x9f]")
# Also the marks that break a line or reorder it.
_UNPRINTABLE = re.compile(f"{CONTROL.pattern}|[\u2028-\u202e\u2066-\u2069\ufeff]")
LEFT_OUT = "\n[output truncated]\n"


def both_ends(text: str, most: int, mark: str = LEFT_OUT) -> str:
    """At most this many characters, with the middle left out."""
    if len(text) <= most:
        return text
    half = (most - len(mark)) // 2
    return f"{text[:half]}{mark}{text[-half:]}"


def storable(text: str) -> str:
    return re.sub(f"[{_UNSTORABLE}]", "\N{REPLACEMENT CHARACTER}", text)


def is_storable(value: object) -> bool:
    return isinstance(value, str) and storable(value) == value


def plain(line: str) -> str:
    """Without what could steer a terminal. A line break goes too."""
    return _UNPRINTABLE.sub("", ESCAPE_CODE.sub("", line).replace("\t", "    "))


def one_line(text: str) -> str:
    """Each character that does not print, a line break included, becomes a space."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def json_object(source: str) -> dict[str, Any]:
    """The object that a JSON text holds. Anything else reads as empty."""
    try:
        value = json.loads(source)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
