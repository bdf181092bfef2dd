"""Notes and send-backs that reached an agent, by day, measured out for the Overview's bars."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.core.cache import cache
from django.db.models import Count, Q, Value

from ledger_app.models import Intervention, Outcome
from profiles_app.judge.decisions import Kind

DAYS = 14
# The page asks every two seconds, and counting reads each row. So the counts are kept for a second
# per this many rows: a small ledger is always current, and a large one costs no more to watch.
ROWS_PER_CACHED_SECOND = 10_000


@dataclass(frozen=True)
class Day:
    date: date
    notes: int
    send_backs: int


@dataclass(frozen=True)
class Bar:
    """One day's stack, in hundredths of the plot's size from its top left corner."""

    day: Day
    x: float
    notes_y: float
    notes_height: float
    send_backs_y: float
    send_backs_height: float


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    ticks: tuple[int, int, int]
    notes: int
    send_backs: int


def chart(now: datetime) -> Chart:
    days = _count(now.astimezone(UTC).date())
    top = _round_up(max(day.notes + day.send_backs for day in days))
    bars = []
    for index, day in enumerate(days):
        notes, send_backs = 100 * day.notes / top, 100 * day.send_backs / top
        x = 100 * index / DAYS
        bars.append(Bar(day, x, 100 - notes, notes, 100 - notes - send_backs, send_backs))
    return Chart(
        bars,
        ticks=(top, top // 2, 0),
        notes=sum(day.notes for day in days),
        send_backs=sum(day.send_backs for day in days),
    )


def _round_up(count: int) -> int:
    """A round number whose half is whole too."""
    step = max(2, int(10 ** (len(str(count)) - 1)))
    return max(4, math.ceil(count / step) * step)


def _count(today: date) -> list[Day]:
    key = f"overview-chart:{today}"
    days: list[Day] | None = cache.get(key)
    if days is not None:
        return days
    dates = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    # A range of the time index for each day. To group by date, SQLite would call Python per row.
    first, *others = (
        Intervention.objects.filter(time__gte=start, time__lt=start + timedelta(days=1))
        .values(day=Value(index))
        .annotate(
            rows=Count("pk"),
            notes=Count("pk", filter=Q(kind=Kind.NOTE, outcome=Outcome.EMITTED)),
            send_backs=Count("pk", filter=Q(kind=Kind.SEND_BACK, outcome=Outcome.EMITTED)),
        )
        for index, start in enumerate(datetime.combine(day, time(), UTC) for day in dates)
    )
    counts = sorted(first.union(*others, all=True), key=lambda count: count["day"])
    days = [Day(dates[count["day"]], count["notes"], count["send_backs"]) for count in counts]
    cache.set(key, days, sum(count["rows"] for count in counts) // ROWS_PER_CACHED_SECOND)
    return days
