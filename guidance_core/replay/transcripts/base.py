"""What every reader gives."""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter

from guidance_core.engines.fields import Json, text
from guidance_core.judge.events import Event, ToolEvent, ToolStart

# An event, and the time of its record.
Timed = tuple[float, Event]

_APPLIED = re.compile(r'status\\*":\s*\\*"applied')


@dataclass(frozen=True)
class PastRun:
    id: str
    engine: str
    # Each event with its index.
    events: Iterable[tuple[int, Event]]
    # The file names it as a run, so it is one even with no events.
    is_listed: bool = False


@dataclass(frozen=True, kw_only=True)
class ProfileSet(Event):
    """The agent asked for a profile, and the server applied it."""

    profile: str


def profile_set(tool: str, given: Json, result: str) -> ProfileSet | None:
    # With `session`, the call may have been about any other session.
    if tool.endswith("harness__set_mode") and not given.get("session") and _APPLIED.search(result):
        return ProfileSet(profile=text(given, "profile"))
    return None


def with_subagents(own: Iterable[Timed], subagents: Iterable[Timed]) -> Iterator[Event]:
    """One sequence in order of time. A call that two files record counts once."""
    seen, time = set(), itemgetter(0)
    for _, event in heapq.merge(sorted(subagents, key=time), own, key=time):
        if isinstance(event, ToolEvent) and event.call_id:
            mark = (event.call_id, isinstance(event, ToolStart))
            if mark in seen:
                continue
            seen.add(mark)
        yield event


def time_of(record: Json, otherwise: float) -> float:
    try:
        time = datetime.fromisoformat(text(record, "timestamp"))
    except ValueError:
        return otherwise
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
