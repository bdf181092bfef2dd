"""What each key of a profile's document may hold."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import re2

from guidance_core.documents.faults import read_list, read_object
from guidance_core.judge import custom_notes
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.profile import CustomNote, Item, Tier
from guidance_core.judge.prose import MARKS, MAX_ITEMS, make_item
from guidance_core.judge.prose.briefs import MAX_LABEL_LENGTH
from guidance_core.judge.rules import SIGNALS, SWITCHES

MAX_ID_LENGTH = 40
MAX_TEXT_LENGTH = 1000
MAX_ENTRIES = 50
NOTE_TARGETS = ("command", "output", "reply")
CUSTOM_PREFIX = custom_notes.RULE.signal

_ID = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_ID_LENGTH - 1}}}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_OWN_SIGNALS = {*SIGNALS, "mode_change"}


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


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


def _label(value: object) -> Item:
    """An item that lacks only its id. The mark leaves the label, and `dump` puts it back."""
    label = " ".join(_text(value, "label").split())
    need = make_item("item", label).need
    words = re.sub(re.escape(MARKS[need]), "", label, flags=re.IGNORECASE).strip()
    if len(words) > MAX_LABEL_LENGTH:
        raise ValueError(f"The label has {len(words)} characters; the most is {MAX_LABEL_LENGTH}.")
    item = replace(make_item("item", words), need=need)
    if not (item.label.strip() or MARKS[need]):
        raise ValueError("The label is empty.")
    return item


def _item(value: object) -> Item:
    fields = read_object(value, {"id": _id, "label": _label}, required=("id", "label"))
    item: Item = fields["label"]
    return replace(item, id=fields["id"])


def _checklist(value: object) -> tuple[Item, ...] | None:
    return None if value is None else read_list(value, _item, MAX_ITEMS)


def _check_commands(value: object) -> tuple[str, ...]:
    return read_list(value, lambda command: _text(command, "command").strip(), MAX_ENTRIES)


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
    return CustomNote(**read_object(value, readers, required=tuple(readers)))


def _notes(value: object) -> tuple[CustomNote, ...]:
    return read_list(value, _note, MAX_ENTRIES)


READERS: dict[str, Callable[[object], object]] = {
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
