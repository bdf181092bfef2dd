"""A changed place, and its file with the place knocked out."""

import os
from dataclasses import dataclass
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    # What knocks it out. With none, it cannot be tried.
    edits: tuple[Edit, ...]
    # The new function or file that it is part of. Empty in code that was there before.
    novelty: str = ""
    # The names that the knock-out takes away, or needs back. A failure to find one shows nothing.
    names: frozenset[str] = frozenset()
    # Of a function or a branch, whose knock-out takes the places down to this line with it.
    last_line: int = 0

    @property
    def name(self) -> str:
        return f"{self.file}:{self.line}"


def knocked_out(text: str, place: Place) -> str:
    source, pieces, done = os.fsencode(text), [], 0
    for edit in sorted(place.edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [source[done : edit.start], edit.text]
        done = max(done, edit.end)
    return os.fsdecode(b"".join([*pieces, source[done:]]))
