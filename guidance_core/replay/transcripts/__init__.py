"""Past transcripts as the events that their hooks would have sent. No Django here.

Each format has one reader, which rebuilds the hook's payload and hands it to the live adapter.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

from guidance_core import engines
from guidance_core.engines.fields import Json
from guidance_core.replay.transcripts import runs, swe_agent
from guidance_core.replay.transcripts.base import PastRun
from guidance_core.replay.transcripts.source import Source, Unreadable

__all__ = ["PastRun", "Source", "Unreadable", "engine_readers", "read"]

# Engines open a file with bookkeeping, and add new kinds of it in each version.
_RECORDS_TO_DETECT = 200


class Reader(Protocol):
    def recognises(self, record: Json) -> bool: ...

    def read(self, records: Iterable[Json], source: Source) -> Iterator[PastRun]: ...


class EngineReader(Reader, Protocol):
    """An engine's `transcript.py`."""

    def own_folders(self) -> list[Path]:
        """Where the engine keeps this user's sessions."""

    def is_subagent_file(self, path: Path) -> bool: ...


def engine_readers() -> dict[str, EngineReader]:
    return engines.parts("transcript")


def read(source: Source) -> Iterator[PastRun]:
    """The file's runs. Each streams from the file, so finish with one before taking the next."""
    records = source.records()
    readers: list[Reader] = [runs, swe_agent, *engine_readers().values()]
    head = []
    for record in islice(records, _RECORDS_TO_DETECT):
        head.append(record)
        for reader in readers:
            if reader.recognises(record):
                yield from reader.read(chain(head, records), source)
                return
    if head or source.skipped:
        titles = ", ".join(engines.ENGINES[name].title for name in engine_readers())
        raise Unreadable(f"unknown format; expected a transcript of {titles} or SWE-agent, or runs")
    raise Unreadable("the file is cut short" if source.cut else "the file is empty")
