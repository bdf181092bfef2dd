"""What every reader gives."""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from operator import itemgetter

from guidance_core.engines.fields import Json, text
from guidance_core.judge.events import Event, ToolEvent, ToolStart

# An event, with the time and the line of its record.
Timed = tuple[float, int, Event]

_APPLIED = re.compile(r'status\\*":\s*\\*"applied')


@dataclass(frozen=True)
class PastRun:
    id: str
    engine: str
    # Each event with its index, and its line in the file.
    events: Iterable[tuple[int, int, Event]]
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


def with_subagents(
    own: Iterable[Timed], subagents: Iterable[Timed]
) -> Iterator[tuple[int, int, Event]]:
    """One sequence in order of time. A call that two files record counts once.

    An event from a subagent's file has the line of its parent's latest event.
    """
    seen, time, indexes, line = set(), itemgetter(0), count(), 1
    others = sorted(((at, 0, event) for at, _, event in subagents), key=time)
    for _, own_line, event in heapq.merge(others, own, key=time):
        line = own_line or line
        if isinstance(event, ToolEvent) and event.call_id:
            mark = (event.call_id, isinstance(event, ToolStart))
            if mark in seen:
                continue
            seen.add(mark)
        yield next(indexes), line, event


def time_of(record: Json, otherwise: float) -> float:
    try:
        time = datetime.fromisoformat(text(record, "timestamp"))
    except ValueError:
        return otherwise
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
