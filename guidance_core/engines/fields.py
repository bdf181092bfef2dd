"""Read a payload's fields. One of the wrong type reads as absent, so a hook never fails on it.

Texts and lists are cut to what the judge reads, so no adapter needs a bound of its own.
"""

from typing import Any

from guidance_core.judge.bounds import MOST_CHARACTERS, MOST_ENTRIES
from guidance_core.lib.text import both_ends

Json = dict[str, Any]

_NUMBERS = (int, float)
_OPEN_STATUSES = ("pending", "in_progress")


def text(source: Json, key: str) -> str:
    value = source.get(key)
    return both_ends(value, MOST_CHARACTERS) if isinstance(value, str) else ""


def maybe_text(source: Json, key: str) -> str | None:
    """For a field whose empty value says something."""
    value = source.get(key)
    return value if isinstance(value, str) else None


def table(source: Json, key: str) -> Json:
    value = source.get(key)
    return value if isinstance(value, dict) else {}


def tables(source: Json, key: str) -> list[Json]:
    return [entry for entry in _entries(source, key) if isinstance(entry, dict)]


def strings(source: Json, key: str) -> list[str]:
    return [entry for entry in _entries(source, key) if isinstance(entry, str)]


def _entries(source: Json, key: str) -> list[Any]:
    """One more than the judge reads, by which it knows that some are left out."""
    value = source.get(key)
    return value[: MOST_ENTRIES + 1] if isinstance(value, list) else []


def texts(source: Json, key: str) -> list[str]:
    """Content is either a string or a list of blocks."""
    if plain := text(source, key):
        return [plain]
    return [text(block, "text") for block in tables(source, key) if text(block, "text")]


def whole_number(source: Json, key: str) -> int | None:
    value = source.get(key)
    return value if type(value) is int else None


def seconds(source: Json, milliseconds_key: str) -> float | None:
    value: Any = source.get(milliseconds_key)
    return value / 1000 if type(value) in _NUMBERS and 0 <= value < 10**15 else None


def is_open(task: Json) -> bool:
    return text(task, "status") in _OPEN_STATUSES


def task_list(source: Json, key: str) -> dict[str, bool]:
    """A to-do list that is sent whole, keyed by position."""
    return {str(position): is_open(task) for position, task in enumerate(tables(source, key))}
