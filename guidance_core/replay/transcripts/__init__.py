"""Past transcripts as the events that their hooks would have sent. No Django here.

Each format has one reader, which rebuilds the hook's payload and hands it to the live adapter.
"""

from collections.abc import Iterator
from itertools import chain, islice

from guidance_core.replay.transcripts import claude, codex, runs, swe_agent
from guidance_core.replay.transcripts.base import PastRun
from guidance_core.replay.transcripts.source import Source, Unreadable

__all__ = ["PastRun", "Source", "Unreadable", "read"]

_READERS = (runs, swe_agent, codex, claude)
# Engines open a file with bookkeeping, and add new kinds of it in each version.
_RECORDS_TO_DETECT = 200


def read(source: Source) -> Iterator[PastRun]:
    """The file's runs. Each streams from the file, so finish with one before taking the next."""
    records = source.records()
    head = []
    for record in islice(records, _RECORDS_TO_DETECT):
        head.append(record)
        for reader in _READERS:
            if reader.recognises(record):
                yield from reader.read(chain(head, records), source)
                return
    if head or source.skipped:
        raise Unreadable(
            "unknown format; expected a transcript of Claude Code, Codex or SWE-agent, or runs"
        )
    raise Unreadable("the file is cut short" if source.cut else "the file is empty")
