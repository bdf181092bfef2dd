"""A profile as a JSON document. The API, forms and files are all validated here, without Django."""

import json
from functools import lru_cache
from typing import Any

from guidance_core.documents.faults import Fault, InvalidProfile, Place, T, read_object
from guidance_core.documents.fields import (
    CUSTOM_PREFIX,
    MAX_ENTRIES,
    MAX_ID_LENGTH,
    MAX_TEXT_LENGTH,
    NOTE_TARGETS,
    READERS,
    is_id,
)
from guidance_core.judge.profile import Item, Profile
from guidance_core.judge.prose import MARKS
from guidance_core.judge.rules import SIGNALS, SWITCHES

__all__ = [
    "CUSTOM_PREFIX",
    "MAX_ENTRIES",
    "MAX_ID_LENGTH",
    "MAX_TEXT_LENGTH",
    "NOTE_TARGETS",
    "Fault",
    "InvalidProfile",
    "Place",
    "T",
    "dump",
    "is_id",
    "parse",
    "parse_stored",
]


def parse(document: object) -> Profile:
    """Read a custom profile, or raise InvalidProfile with every fault in it."""
    if isinstance(document, dict):
        # The API's listing adds `builtin`, and what it lists can be posted back.
        document = {key: value for key, value in document.items() if key != "builtin"}
    values = read_object(document, READERS, required=("id",))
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
