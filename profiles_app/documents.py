"""A profile as a JSON document. The API, forms and files are all validated here, without Django."""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

import re2

from profiles_app.judge.builtin import BUILTIN_PROFILES
from profiles_app.judge.profile import (
    CustomNote,
    Item,
    Profile,
    Tier,
)
from profiles_app.judge.prose import MARKS, MAX_ITEMS, make_item
from profiles_app.judge.rules import SIGNALS, SWITCHES

MAX_ID_LENGTH = 40
MAX_TEXT_LENGTH = 1000
MAX_ENTRIES = 50
NOTE_TARGETS = ("command", "output", "reply")

_ID = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_ID_LENGTH - 1}}}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_OWN_SIGNALS = {*SIGNALS, "mode_change"}

T = TypeVar("T")


class InvalidProfile(ValueError):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(f"{field}: {fault}" for field, fault in errors.items()))
        # By the document's key, so that a form can show each beside its field.
        self.errors = errors


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def parse(document: object) -> Profile:
    """Read a custom profile, or raise InvalidProfile with the first fault of every field."""
    if not isinstance(document, dict):
        raise InvalidProfile({"profile": "Use a JSON object."})
    errors = {
        str(key)[:MAX_ID_LENGTH]: f"No such field. The fields are {', '.join(_READERS)}."
        for key in document
        # The API's listing adds `builtin`, and what it lists can be posted back.
        if key not in _READERS and key != "builtin"
    }
    if "id" not in document:
        errors["id"] = "This field is required."
    values: dict[str, Any] = {}
    for key, read in _READERS.items():
        try:
            if key in document:
                values[key] = read(document[key])
        except ValueError as error:
            errors[key] = str(error)
    if errors:
        raise InvalidProfile(errors)
    switches = frozenset(name for name in SWITCHES if values.pop(name, False))
    return Profile(switches=switches, **values)


@lru_cache(maxsize=256)
def parse_stored(document_json: str) -> Profile:
    """Cached, since every event under a custom profile asks for it."""
    return parse(json.loads(document_json))


def dump(profile: Profile) -> dict[str, Any]:
    items = profile.checklist
    return {
        "id": profile.id,
        "description": profile.description,
        "tier": profile.tier.value,
        **{name: name in profile.switches for name in SWITCHES},
        "bash_output_lines": profile.bash_output_lines,
        "checklist": None if items is None else [_dump_item(item) for item in items],
        "check_commands": list(profile.check_commands),
        "notes": [
            {"id": note.id, "on": note.on, "pattern": note.pattern, "text": note.text}
            for note in profile.notes
        ],
    }


def _dump_item(item: Item) -> dict[str, str]:
    # A document has only the label to say what covers an item, and built-in labels have no mark.
    mark = MARKS.get(item.need, "")
    label = item.label if mark in item.label.lower() else f"{item.label} {mark}"
    return {"id": item.id, "label": label}


def _text(value: object, name: str = "value", *, may_be_blank: bool = False) -> str:
    if not isinstance(value, str) or not (may_be_blank or value.strip()):
        raise ValueError(f"Give the {name} as text.")
    if len(value) > MAX_TEXT_LENGTH:
        raise ValueError(f"The {name} has {len(value)} characters; the most is {MAX_TEXT_LENGTH}.")
    if _UNSTORABLE.search(value):
        raise ValueError(f"The {name} holds a NUL or a lone surrogate.")
    return value


def _id(value: object) -> str:
    text = _text(value, "id").strip().lower()
    if not is_id(text):
        raise ValueError(
            f"An id starts with a letter or digit, has only letters, digits, - and _, "
            f"and is at most {MAX_ID_LENGTH} characters."
        )
    return text


def _profile_id(value: object) -> str:
    profile_id = _id(value)
    if profile_id in BUILTIN_PROFILES:
        raise ValueError(f'"{profile_id}" is reserved for a built-in profile. Choose another id.')
    return profile_id


def _tier(value: object) -> Tier:
    if not isinstance(value, str) or value.lower() not in list(Tier):
        raise ValueError(f"Use one of {', '.join(Tier)}.")
    return Tier(value.lower())


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("Use true or false.")
    return value


def _line_limit(value: object) -> int | None:
    if value is None or (type(value) is int and value >= 1):
        return value
    raise ValueError("Use a whole number of 1 or more, or null for the site's limit.")


def _entries(value: object, read: Callable[[object], T], most: int) -> tuple[T, ...]:
    if not isinstance(value, list):
        raise ValueError("Use a list.")
    if len(value) > most:
        raise ValueError(f"There are {len(value)} entries; the most is {most}.")
    entries = []
    for number, entry in enumerate(value, 1):
        try:
            entries.append(read(entry))
        except ValueError as error:
            raise ValueError(f"Entry {number}: {error}") from None
    return tuple(entries)


def _fields(value: object, *names: str) -> list[Any]:
    if not isinstance(value, dict) or set(value) != set(names):
        raise ValueError(f"Use an object with exactly these keys: {', '.join(names)}.")
    return [value[name] for name in names]


def _refuse_repeats(ids: list[str]) -> None:
    for entry_id in ids:
        if ids.count(entry_id) > 1:
            raise ValueError(f'The id "{entry_id}" is used twice.')


def _item(value: object) -> Item:
    item_id, label = _fields(value, "id", "label")
    return make_item(_text(item_id, "id"), _text(label, "label"))


def _checklist(value: object) -> tuple[Item, ...] | None:
    if value is None:
        return None
    items = _entries(value, _item, MAX_ITEMS)
    _refuse_repeats([item.id for item in items])
    return items


def _check_commands(value: object) -> tuple[str, ...]:
    return _entries(value, lambda command: _text(command, "command").strip(), MAX_ENTRIES)


def _pattern(value: object) -> str:
    pattern = _text(value, "pattern")
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        raise ValueError(
            f"The pattern is not RE2 syntax, which has no lookaround or backreferences ({cause})."
        ) from None
    return pattern


def _note(value: object) -> CustomNote:
    note_id, on, pattern, text = _fields(value, "id", "on", "pattern", "text")
    note_id = _id(note_id)
    if note_id in _OWN_SIGNALS:
        raise ValueError(f'"{note_id}" is the name of a built-in signal. Choose another id.')
    if on not in NOTE_TARGETS:
        raise ValueError(f'"on" must be one of {", ".join(NOTE_TARGETS)}.')
    return CustomNote(note_id, on, _pattern(pattern), _text(text, "note's text"))


def _notes(value: object) -> tuple[CustomNote, ...]:
    notes = _entries(value, _note, MAX_ENTRIES)
    _refuse_repeats([note.id for note in notes])
    return notes


_READERS: dict[str, Callable[[object], object]] = {
    "id": _profile_id,
    "description": partial(_text, name="description", may_be_blank=True),
    "tier": _tier,
    **dict.fromkeys(SWITCHES, _switch),
    "bash_output_lines": _line_limit,
    "checklist": _checklist,
    "check_commands": _check_commands,
    "notes": _notes,
}
