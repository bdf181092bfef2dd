"""Keep secrets out of a receipt, which gets published."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from guidance_core.verify.copies import Copy

_SECRET_NAME = re.compile(
    r"secret|token(?!s|iz)|passw(or)?d|passphrase|credential|(api|access|private)key"
    r"|(^|[_.-])(key|pass|auth|authorization|dsn|salt|cookie|pat|webhook)($|[_.-])|[_.-]pwd$",
    re.IGNORECASE,
)
# Such a variable says where a secret is, or who holds it.
_ABOUT_A_SECRET = re.compile(r"[_-](file|path|dir|sock|user|username|type|backend)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@|://([\w-]{20,})@")
_ASSIGNED = re.compile(r"""(?<![\w.-])([\w.-]+)=(?=("[^"]*"|'[^']*'|[^\s;&]+))""")
_OPTION = re.compile(r"""(?<!\S)(--[\w-]+) +(?=("[^"]*"|'[^']*'|[^\s;&-][^\s;&]*))""")
_BEARER = re.compile(r"\bBearer +([\w.~+/=-]{8,})")
# Hiding these would hide nothing, and would blot out much of a report.
_ORDINARY = re.compile(
    r".{0,3}|\d{1,5}|true|false|none|null|test|tests|testing|development|production|staging|local"
    r"|localhost|127\.0\.0\.1|0\.0\.0\.0|debug|info|warn|warning|error|utf-?8|default|(en|dis)abled",
    re.IGNORECASE,
)
# Under a name such as DB_USER, a short word is a setting, and is likely to be in tests' names.
_SHORT_WORD = re.compile(r"[A-Za-z][a-z]{0,7}")
# Runners cut a long value short. pytest keeps about this much of each end.
_PIECE = 8
_SHORTEST_CUT = 16
_MOST_FILE_BYTES = 1_000_000


@dataclass(frozen=True, repr=False)
class Mask:
    values: frozenset[str] = frozenset()
    pieces: frozenset[str] = frozenset()

    @classmethod
    def of(cls, copy: Copy, commands: Iterable[Sequence[str]]) -> Self:
        private = [pair for file in copy.env_files() for pair in _read(file)]
        named = [*private, *os.environ.items(), *(p for c in commands for p in _in_command(c))]
        secrets = {value for name, value in named if _is_secret(name)}
        secrets |= {found for _, value in named for found in _passwords(value)}
        settings = {value for _, value in private if not _SHORT_WORD.fullmatch(value)}
        # Parts of an address, a path or a sentence are also parts of much else.
        opaque = secrets | {value for value in settings if re.fullmatch(r"[\w+=-]+", value)}
        cut = (form for form in _forms(opaque) if len(form) >= _SHORTEST_CUT)
        pieces = (form[at : at + _PIECE] for form in cut for at in range(len(form) - _PIECE + 1))
        return cls(_forms(secrets | settings), frozenset(pieces))

    def name(self, text: str) -> str:
        """For a test's name or a command."""
        return _blot(text, self._whole(text))

    def text(self, text: str) -> str:
        """For what a tool printed, in which a secret may be cut short."""
        starts = range(len(text) - _PIECE + 1) if self.pieces else ()
        cut = [(at, at + _PIECE) for at in starts if text[at : at + _PIECE] in self.pieces]
        return _blot(text, [*self._whole(text), *cut])

    def _whole(self, text: str) -> Iterator[tuple[int, int]]:
        for value in self.values:
            if value in text:
                # A short value inside a longer word is chance.
                edged = "{}" if len(value) >= _PIECE else r"(?<![^\W_]){}(?![^\W_])"
                yield from (m.span() for m in re.finditer(edged.format(re.escape(value)), text))
        yield from (m.span(m.lastindex or 0) for m in _URL_PASSWORD.finditer(text))


def _blot(text: str, spans: Iterable[tuple[int, int]]) -> str:
    hidden = {at for span in spans for at in range(*span)}
    if not hidden:
        return text
    runs = groupby(range(len(text)), hidden.__contains__)
    return "".join("***" if is_hidden else "".join(text[at] for at in r) for is_hidden, r in runs)


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def _passwords(text: str) -> list[str]:
    found = [password or token for password, token in _URL_PASSWORD.findall(text)]
    return [*found, *map(unquote, found), *_BEARER.findall(text)]


def _forms(values: Iterable[str]) -> frozenset[str]:
    """Each value as it is, as runners escape it, and line by line."""
    forms: set[str] = set()
    for value in values:
        if not _ORDINARY.fullmatch(value):
            escaped = (ascii(value)[1:-1], repr(value)[1:-1], json.dumps(value)[1:-1])
            lines = (line for line in value.splitlines() if len(line) >= _SHORTEST_CUT)
            forms |= {value, *escaped, quote(os.fsencode(value), safe=""), *lines}
    return frozenset(forms)


def _read(file: Path) -> list[tuple[str, str]]:
    from dotenv.parser import parse_stream

    text = ""
    with suppress(OSError), file.open(errors="replace") as stream:
        text = stream.read(_MOST_FILE_BYTES)
    # `dotenv_values` would warn of each line that it cannot read, and keep a name's last value.
    pairs = []
    for row in parse_stream(io.StringIO(text)):
        if row.key and row.value:
            pairs.append((row.key, row.value))
        elif row.error:
            pairs += _in_command([row.original.string])
    return pairs


def _in_command(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    for before, word in pairwise(("", *command)):
        name, equals, value = word.partition("=")
        is_shell_line = re.fullmatch(r"-[a-z]*c", before) or re.search(r"\s", name)
        yield (name, value) if equals and not is_shell_line else ("", word)
        for name, value in (*_ASSIGNED.findall(word), *_OPTION.findall(word)):
            yield name, value.strip("'\"")
        if re.fullmatch(r"--[\w-]+", before) and not word.startswith("-"):
            yield before, word
