"""A file as a stream of JSON objects, whatever its name, compression, encoding or damage."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from guidance_core.engines.fields import Json

_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
# A line holds at most a few copies of one edited file.
_LONGEST_LINE = 64 * 1024 * 1024
_LARGEST_DOCUMENT = 8 * _LONGEST_LINE
_PADDING = " \t\r\n\0\ufeff\x1a"
# Each record is given the number of the line that it starts on, under this key.
LINE = "condensate_line"

_Numbered = tuple[int, str]


class Unreadable(Exception):
    pass


@dataclass
class Source:
    path: Path
    # Lines that held no usable record.
    skipped: int = 0
    # Entries of a run's list that were no usable event.
    skipped_events: int = 0
    # The compressed stream broke off.
    cut: bool = False
    # How many of the file's bytes have been read.
    position: int = 0
    # Subagents' files that could not be read, each with the cause.
    unread: list[str] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return Path(self.path.name.removesuffix(".gz")).stem

    def records(self) -> Iterator[Json]:
        lines = self._lines()
        first = next(lines, (0, ""))
        if first[1] in ("{", "[", "[{"):
            yield from self._document(first, lines)
        elif first[1]:
            yield from self._each(chain([first], lines))

    def records_of(self, path: Path) -> Iterator[Json]:
        """The records of a subagent's file, whose damage counts as this file's."""
        other = Source(path)
        try:
            yield from other.records()
        except Unreadable as error:
            self.unread.append(f"{path}: {error}")
        self.skipped += other.skipped

    def _document(self, first: _Numbered, rest: Iterator[_Numbered]) -> Iterator[Json]:
        """One value spread over many lines, or else lines of which the first was cut."""
        lines, size = [first], 0
        for line in rest:
            lines.append(line)
            size += len(line[1])
            if size > _LARGEST_DOCUMENT:
                raise Unreadable(f"it is one JSON value of over {_LARGEST_DOCUMENT >> 20} MB")
        if records := _parse(first[0], "\n".join(line for _, line in lines)):
            yield from records
        elif _parse(*lines[min(1, len(lines) - 1)]):
            yield from self._each(lines)
        else:
            raise Unreadable("its JSON is cut short or corrupt")

    def _each(self, lines: Iterable[_Numbered]) -> Iterator[Json]:
        for line in lines:
            records = _parse(*line)
            self.skipped += not records
            yield from records

    def _lines(self) -> Iterator[_Numbered]:
        number = 0
        try:
            with self.path.open("rb") as file, _decoded(file) as stream:
                while line := stream.readline(_LONGEST_LINE):
                    while len(line) == _LONGEST_LINE and not line.endswith("\n"):
                        line = stream.readline(_LONGEST_LINE)
                        if len(line) < _LONGEST_LINE:
                            line = "too long"
                    number += 1
                    self.position = file.tell() if file.seekable() else 0
                    if line := line.strip(_PADDING):
                        yield number, line
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.cut = True
        except OSError as error:
            raise Unreadable(f"it cannot be read: {error.strerror}") from None


def first_record(path: Path) -> Json:
    try:
        return next(Source(path).records(), {})
    except Unreadable:
        return {}


def _decoded(file: io.BufferedReader) -> io.TextIOWrapper:
    if file.peek(4).startswith(_ZSTD):
        raise Unreadable("it is compressed with zstd; unpack it with `zstd -d`")
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
    start = stream.peek(4)[:4]
    # A crash can leave a block of NULs, which would pass for UTF-32.
    encoding = json.detect_encoding(start) if start.strip(b"\0") else "utf-8"
    return io.TextIOWrapper(stream, encoding=encoding, errors="replace")


def _parse(line: int, source: str) -> list[Json]:
    try:
        value = json.loads(source)
    except (ValueError, RecursionError):
        return []
    values = value if isinstance(value, list) else [value]
    return [record | {LINE: line} for record in values if isinstance(record, dict)]
