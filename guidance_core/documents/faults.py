"""Reading JSON objects and lists so that every fault is found, each with its place.

A reader takes a value, and returns what it means or raises ValueError with the remedy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from guidance_core.judge.profile import CustomNote, Item

_LONGEST_KEY_SHOWN = 40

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
            self.errors.setdefault(str(key)[:_LONGEST_KEY_SHOWN], entry + fault.message)
        super().__init__(" ".join(f"{key}: {message}" for key, message in self.errors.items()))


def read_object(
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


def read_list(value: object, read: Callable[[object], T], most: int) -> tuple[T, ...]:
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


def _faults_at(step: str | int, error: ValueError) -> list[Fault]:
    inner = error.faults if isinstance(error, InvalidProfile) else [Fault((), str(error))]
    return [Fault((step, *fault.place), fault.message) for fault in inner]
