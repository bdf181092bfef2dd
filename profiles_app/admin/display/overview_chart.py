"""Notes and send-backs that reached an agent, by day, measured out for the Overview's bars."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ledger_app.models import DailyCount

DAYS = 14


@dataclass(frozen=True)
class Bar:
    """One day's stack, in hundredths of the plot's size from its top left corner."""

    count: DailyCount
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
    dates = [now.astimezone(UTC).date() - timedelta(days=ago) for ago in reversed(range(DAYS))]
    counted = DailyCount.objects.in_bulk(dates)
    days = [counted.get(day) or DailyCount(day=day) for day in dates]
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
