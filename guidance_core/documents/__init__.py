"""A profile as a JSON document. The API, forms and files are all validated here, without Django."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from guidance_core.documents.mistakes import InvalidProfile as InvalidProfile
from guidance_core.judge import custom_notes
from guidance_core.judge.profile import Item, Profile
from guidance_core.judge.prose import MARKS
from guidance_core.judge.rules import SWITCHES
from guidance_core.lib.ids import ID_PATTERN as ID_PATTERN
from guidance_core.lib.ids import MAX_ID_LENGTH as MAX_ID_LENGTH
from guidance_core.lib.ids import is_id as is_id

CUSTOM_PREFIX = custom_notes.RULE.signal


def parse(document: object, *, will_save: Callable[[Profile], bool] = lambda _: True) -> Profile:
    """Read a custom profile, or raise InvalidProfile with the faults in it.

    One that will be saved must also have no part that is idle.
    """
    from guidance_core.documents import idle_parts

    profile = _read(document, stored=False)
    if (faults := idle_parts.find(profile)) and will_save(profile):
        raise InvalidProfile(*faults)
    return profile


@lru_cache(maxsize=256)
def parse_stored(document_json: str) -> Profile:
    """As `parse`, but passing over what only another build knows.

    Cached, since every event under a custom profile asks for it.
    """
    return _read(json.loads(document_json), stored=True)


def _read(document: object, *, stored: bool) -> Profile:
    # pydantic is slow to import, and most commands read no document.
    from guidance_core.documents import fields

    return fields.read(document, stored=stored)


def dump(profile: Profile) -> dict[str, Any]:
    items = profile.checklist
    switches = {name: name in profile.switches for name in SWITCHES}
    values = vars(profile) | {
        "tier": profile.tier.value,
        "checklist": None if items is None else [_dump_item(item) for item in items],
        "check_commands": list(profile.check_commands),
        "notes": [asdict(note) for note in profile.notes],
    }
    document: dict[str, Any] = {}
    for key, value in values.items():
        document |= switches if key == "switches" else {key: value}
    return document


def dump_over(stored: dict[str, Any], profile: Profile) -> dict[str, Any]:
    """As `dump`, keeping the keys of a stored document that only another build knows."""
    document = dump(profile)
    for key in ("checklist", "notes"):
        earlier = {entry["id"].strip().lower(): entry for entry in stored.get(key) or ()}
        for entry in document[key] or ():
            _add_missing(entry, earlier.get(entry["id"], {}))
    _add_missing(document, stored)
    return document


def _add_missing(new: dict[str, Any], old: dict[str, Any]) -> None:
    new.update({key: value for key, value in old.items() if key not in new})


def _dump_item(item: Item) -> dict[str, str]:
    # A document has only the label to say what covers an item.
    return {"id": item.id, "label": f"{item.label} {MARKS[item.need]}".strip()}
