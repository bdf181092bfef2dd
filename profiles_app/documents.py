"""A profile as a JSON document. The API, forms and files are all validated here, without Django."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

import re2

from profiles_app.judge import custom_notes
from profiles_app.judge.builtin import BUILTIN_PROFILES
from profiles_app.judge.profile import (
    CustomNote,
    Item,
    Profile,
    Tier,
)
from profiles_app.judge.prose import MARKS, MAX_ITEMS, make_item
from profiles_app.judge.prose.briefs import MAX_LABEL_LENGTH
from profiles_app.judge.rules import SIGNALS, SWITCHES

MAX_ID_LENGTH = 40
MAX_TEXT_LENGTH = 1000
MAX_ENTRIES = 50
NOTE_TARGETS = ("command", "output", "reply")
CUSTOM_PREFIX = custom_notes.RULE.signal

_ID = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_ID_LENGTH - 1}}}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_OWN_SIGNALS = {*SIGNALS, "mode_change"}

T = TypeVar("T")


# Keys and list indexes, from the top of a document down to one value.
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    place: Place
    message: str


class InvalidProfile(ValueError):
    """Each fault has its place, so that a form can name the field and a file the line."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults
        # The first fault under each of the document's keys.
        self.errors: dict[str, str] = {}
        for fault in faults:
            key, *inner = fault.place or ("profile",)
            entry = f"Entry {inner[0] + 1}: " if inner and isinstance(inner[0], int) else ""
            self.errors.setdefault(str(key)[:MAX_ID_LENGTH], entry + fault.message)
        super().__init__(" ".join(f"{key}: {message}" for key, message in self.errors.items()))


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def parse(document: object) -> Profile:
    """Read a custom profile, or raise InvalidProfile with every fault in it."""
    if isinstance(document, dict):
        # The API's listing adds `builtin`, and what it lists can be posted back.
        document = {key: value for key, value in document.items() if key != "builtin"}
    values = _fields(document, _READERS, required=("id",))
    switches = frozenset(name for name in SWITCHES if values.pop(name, False))
    profile = Profile(switches=switches, **values)
    if profile.hold_out_percent and profile.hold_out_signal not in ("", *_signals_of(profile)):
        message = (
            f'This profile never sends "{profile.hold_out_signal}", so there is nothing to '
            f"withhold. It sends: {', '.join(_signals_of(profile)) or 'nothing'}."
        )
        raise InvalidProfile(Fault(("hold_out_signal",), message))
    return profile


def _signals_of(profile: Profile) -> list[str]:
    # A signal with no switch comes with the checklist.
    return [
        signal
        for signal in SIGNALS
        if (signal in profile.switches if signal in SWITCHES else profile.checklist is not None)
    ] + [CUSTOM_PREFIX + note.id for note in profile.notes]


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
        "hold_out_percent": profile.hold_out_percent,
        "hold_out_signal": profile.hold_out_signal,
    }


def _dump_item(item: Item) -> dict[str, str]:
    # A document has only the label to say what covers an item.
    return {"id": item.id, "label": f"{item.label} {MARKS[item.need]}".strip()}


def _text(value: object, name: str = "value", *, may_be_blank: bool = False) -> str:
    if not isinstance(value, str):
        raise ValueError(f"Give the {name} as text.")
    if not (may_be_blank or value.strip()):
        raise ValueError(f"The {name} is empty.")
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


def _percent(value: object) -> int:
    if type(value) is int and 0 <= value <= 100:
        return value
    raise ValueError("Use a whole number from 0 to 100.")


def _signal(value: object) -> str:
    signal = _text(value, "signal", may_be_blank=True).strip().lower()
    is_custom = signal.startswith(CUSTOM_PREFIX) and is_id(signal.removeprefix(CUSTOM_PREFIX))
    if is_custom or signal in ("", *SIGNALS):
        return signal
    raise ValueError(
        f'Use "" for all guidance, {CUSTOM_PREFIX}ID for a note of the profile\'s own, '
        f"or one of {', '.join(SIGNALS)}."
    )


def _faults_at(step: str | int, error: ValueError) -> list[Fault]:
    inner = error.faults if isinstance(error, InvalidProfile) else [Fault((), str(error))]
    return [Fault((step, *fault.place), fault.message) for fault in inner]


def _entries(value: object, read: Callable[[object], T], most: int) -> tuple[T, ...]:
    if not isinstance(value, list):
        raise ValueError("Use a list.")
    entries, faults, ids = [], [], set()
    if len(value) > most:
        faults.append(Fault((most,), f"There are {len(value)} entries; the most is {most}."))
    for index, given in enumerate(value[:most]):
        try:
            entry = read(given)
        except ValueError as error:
            faults += _faults_at(index, error)
            continue
        entries.append(entry)
        if isinstance(entry, Item | CustomNote):
            if entry.id in ids:
                faults.append(Fault((index, "id"), f'The id "{entry.id}" is used twice.'))
            ids.add(entry.id)
    if faults:
        raise InvalidProfile(*faults)
    return tuple(entries)


def _fields(
    value: object, readers: Mapping[str, Callable[[object], object]], required: tuple[str, ...]
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidProfile(Fault((), "Use a JSON object."))
    unknown = f"No such field. The fields are {', '.join(readers)}."
    faults = [Fault((str(key),), unknown) for key in value if key not in readers]
    values = {}
    for key, read in readers.items():
        if key in value:
            try:
                values[key] = read(value[key])
            except ValueError as error:
                faults += _faults_at(key, error)
        elif key in required:
            faults.append(Fault((key,), f'The field "{key}" is required.'))
    if faults:
        raise InvalidProfile(*faults)
    return values


def _label(value: object) -> Item:
    """An item that lacks only its id. The mark leaves the label, and `dump` puts it back."""
    label = " ".join(_text(value, "label").split())
    need = make_item("item", label).need
    words = re.sub(re.escape(MARKS[need]), "", label, flags=re.IGNORECASE).strip()
    if len(words) > MAX_LABEL_LENGTH:
        raise ValueError(f"The label has {len(words)} characters; the most is {MAX_LABEL_LENGTH}.")
    item = replace(make_item("item", words), need=need)
    if not _dump_item(item)["label"]:
        raise ValueError("The label is empty.")
    return item


def _item(value: object) -> Item:
    fields = _fields(value, {"id": _id, "label": _label}, required=("id", "label"))
    item: Item = fields["label"]
    return replace(item, id=fields["id"])


def _checklist(value: object) -> tuple[Item, ...] | None:
    return None if value is None else _entries(value, _item, MAX_ITEMS)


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
            f"The pattern cannot be read ({cause}). Use RE2 syntax, which is that of most "
            "regular expressions, less lookaround and backreferences."
        ) from None
    return pattern


def _note_id(value: object) -> str:
    note_id = _id(value)
    if note_id in _OWN_SIGNALS:
        raise ValueError(f'"{note_id}" is the name of a built-in signal. Choose another id.')
    return note_id


def _note_target(value: object) -> str:
    if not isinstance(value, str) or value.lower() not in NOTE_TARGETS:
        raise ValueError(f'"on" must be one of {", ".join(NOTE_TARGETS)}.')
    return value.lower()


def _note(value: object) -> CustomNote:
    readers: dict[str, Callable[[object], object]] = {
        "id": _note_id,
        "on": _note_target,
        "pattern": _pattern,
        "text": partial(_text, name="note's text"),
    }
    return CustomNote(**_fields(value, readers, required=tuple(readers)))


def _notes(value: object) -> tuple[CustomNote, ...]:
    return _entries(value, _note, MAX_ENTRIES)


_READERS: dict[str, Callable[[object], object]] = {
    "id": _profile_id,
    "description": partial(_text, name="description", may_be_blank=True),
    "tier": _tier,
    **dict.fromkeys(SWITCHES, _switch),
    "bash_output_lines": _line_limit,
    "checklist": _checklist,
    "check_commands": _check_commands,
    "notes": _notes,
    "hold_out_percent": _percent,
    "hold_out_signal": _signal,
}
