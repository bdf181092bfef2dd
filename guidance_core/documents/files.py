"""Profiles as files that can live in a repository: one document, or a list. No Django here."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from guidance_core import documents
from guidance_core.documents.mistakes import Mistake, Place
from guidance_core.judge.profile import Profile
from guidance_core.lib.errors import Refused

MAX_BYTES = 8 * 1024 * 1024
_MOST_FAULTS = 20
_MOST_DEPTH = 10
_MOST_DIGITS = 100
# A string, a mark, a line's end, or a bare word. An unclosed string ends with its line.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{}:,\n]|[^][{}:,"\s]++')


class BadFile(Refused):
    def __init__(self, faults: list[str]) -> None:
        more = len(faults) - _MOST_FAULTS
        self.faults = faults[:_MOST_FAULTS] + ([f"And {more} more."] if more > 0 else [])
        super().__init__("\n".join(self.faults))


class _BadLine(Exception):
    """Its arguments are the line's number and the fault."""


def render(profiles: Profile | Iterable[Profile]) -> str:
    """The same profiles always give the same text, with a value on each line."""
    data: object
    if isinstance(profiles, Profile):
        data = documents.dump(profiles)
    else:
        data = [documents.dump(one) for one in sorted(profiles, key=lambda one: one.id)]
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def load(*paths: Path, will_save: Callable[[Profile], bool] = lambda _: False) -> list[Profile]:
    """As `read`. By default the profiles are only to be used, as by a replay."""
    files = []
    for path in paths:
        try:
            with path.open("rb") as file:
                files.append((str(path), file.read(MAX_BYTES + 1)))
        except OSError as error:
            raise BadFile([f"{path}: It cannot be read: {error.strerror}."]) from None
    return read(files, will_save=will_save)


def read(
    files: Iterable[tuple[str, bytes]], *, will_save: Callable[[Profile], bool] = lambda _: True
) -> list[Profile]:
    """The profiles in these (name, content) pairs, or BadFile with the line of each fault."""
    profiles: list[Profile] = []
    first_seen: dict[str, str] = {}
    faults = []
    for name, content in files:
        if len(content) > MAX_BYTES:
            faults.append(f"{name}: It is larger than {MAX_BYTES // 1024**2} MB.")
            continue
        try:
            entries, lines = _parse(_decode(content))
        except _BadLine as error:
            faults.append(f"{name}, line {error.args[0]}: {error.args[1]}")
            continue
        for top, document in entries.items():
            try:
                profile = documents.parse(document, will_save=will_save)
            except documents.InvalidProfile as error:
                found = [(_line(lines, top + one.place), _describe(one)) for one in error.faults]
                faults += [f"{name}, line {line}: {fault}" for line, fault in sorted(found)]
                continue
            here = f"{name}, line {lines[(*top, 'id')]}"
            if earlier := first_seen.get(profile.id):
                faults.append(f'{here}: The id "{profile.id}" is used twice, first in {earlier}.')
            first_seen.setdefault(profile.id, here)
            profiles.append(profile)
    if faults:
        raise BadFile(faults)
    return profiles


def _decode(content: bytes) -> str:
    """As `json.loads` decodes bytes. The text itself is needed, to find each value's line."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        fault = f"This is not {error.encoding.upper()} text. Save the file as UTF-8."
        raise _BadLine(error.object.count(b"\n", 0, error.start) + 1, fault) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _parse(text: str) -> tuple[dict[Place, Any], dict[Place, int]]:
    """Each profile's document by its place, and the line of every place."""
    if not text.strip():
        raise _BadLine(1, "The file is empty.")
    # True, FALSE and Null. No length changes, so a fault keeps its column.
    text = _TOKEN.sub(lambda token: token[0] if token[0][0] == '"' else token[0].lower(), text)
    try:
        data = json.loads(
            text,
            object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs},
            # Python refuses thousands of digits, and does not say where they are.
            parse_int=lambda digits: int(digits) if len(digits) < _MOST_DIGITS else float(digits),
        )
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        before, rest = text[: error.pos].rstrip(), text[error.pos :]
        if rest.startswith(("//", "/*", "#")):
            cause = "A comment is not allowed"
        elif before.endswith(",") and rest.startswith(("}", "]")):
            cause = "A comma is not allowed before the bracket"
        raise _BadLine(
            error.lineno, f"This is not JSON: {cause} at column {error.colno}."
        ) from None
    except RecursionError:
        raise _BadLine(1, "This is nested too deeply to be a profile.") from None
    lines = _locate(text)
    if not isinstance(data, list):
        return {(): data}, lines
    if not data:
        raise _BadLine(lines[()], "The list holds no profile.")
    return {(index,): document for index, document in enumerate(data)}, lines


def _locate(text: str) -> dict[Place, int]:
    """Where each value of valid JSON starts, which the json module does not tell."""
    lines: dict[Place, int] = {}
    place: list[str | int] = []
    line, previous = 1, ""
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
            continue
        if token in ("}", "]"):
            place.pop()
        elif token == ",":
            if isinstance(place[-1], int):
                place[-1] += 1
        elif previous in ("{", ",") and isinstance(place[-1], str):
            place[-1] = key = json.loads(token).lower()
            if first := lines.get(tuple(place)):
                raise _BadLine(
                    line, f'The key "{_name(key)}" is used twice, first on line {first}.'
                )
            lines[tuple(place)] = line
        elif token != ":":
            lines.setdefault(tuple(place), line)
            if token in ("{", "["):
                place.append("" if token == "{" else 0)
            if len(place) > _MOST_DEPTH:
                raise _BadLine(line, "This is nested too deeply to be a profile.")
        previous = token
    return lines


def _line(lines: dict[Place, int], place: Place) -> int:
    """A missing key has the line of the object that lacks it."""
    while place not in lines:
        place = place[:-1]
    return lines[place]


def _describe(fault: Mistake) -> str:
    keys = ".".join(_name(step) for step in fault.place if isinstance(step, str))
    return f"{keys}: {fault.message}" if keys else fault.message


def _name(key: str) -> str:
    """Escaped, since it goes to a terminal."""
    return json.dumps(key[: documents.MAX_ID_LENGTH])[1:-1]
