"""A session's story: its tasks, ledger rows and requests on one timeline, a page at a time."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.http import urlencode

from ledger_app.models import Intervention
from ledger_app.paging import cursor
from profiles_app.admin.display import session_entries
from profiles_app.admin.display.session_entries import Entry, Happening
from profiles_app.models import Session, Task
from profiles_app.services import tasks

# A page ends at whichever of these it reaches first.
ROWS_PER_PAGE = 100
TASKS_PER_PAGE = 10
CHANGES_PER_PAGE = 50

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_END = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Place:
    """Where a page ends: below a ledger id, and before a time. With neither, it is the latest."""

    before: int | None = None
    until: datetime | None = None

    @classmethod
    def asked_for(cls, request: HttpRequest) -> "Place":
        ticks = request.GET.get("until", "")
        is_time = ticks.isdecimal() and len(ticks) < 18
        return cls(cursor(request), _EPOCH + int(ticks) * _TICK if is_time else None)

    @property
    def ticks(self) -> int | None:
        return (self.until - _EPOCH) // _TICK if self.until else None

    @property
    def query(self) -> str:
        given = {"before": self.before, "until": self.ticks}
        query = urlencode({name: value for name, value in given.items() if value is not None})
        return query and f"?{query}"


@dataclass
class Chapter:
    """As much of one task as is on the page."""

    task: Task
    number: int
    # It began on an earlier page.
    is_continued: bool
    entries: list[Entry | Happening] = field(default_factory=list)


@dataclass(frozen=True)
class Timeline:
    chapters: list[Chapter]
    # The `before` and `until` of the neighbouring pages. The latest page has neither.
    earlier: int | None
    earlier_until: int | None
    later: int | None
    later_until: int | None
    is_latest: bool

    @property
    def entries(self) -> list[Entry]:
        return [one for part in self.chapters for one in part.entries if isinstance(one, Entry)]


def timeline(session: Session, place: Place) -> Timeline:
    """The page that ends at this place, oldest first."""
    rows, until = _rows(session), place.until
    if place.before is not None:
        later = rows.filter(pk__gte=place.before).order_by("pk")
        until = until or later.values_list("time", flat=True).first()
        rows = rows.filter(pk__lt=place.before)
    elif until:
        rows = rows.filter(time__lt=until)
    end = until or _END
    found = list(rows.with_marks().order_by("-pk")[: ROWS_PER_PAGE + 1])
    begun = session.tasks.filter(started_at__lt=end).order_by("-pk")
    # With the one before them, whose decision may fall on this page.
    asked = session.changes.filter(requested_at__lt=end).order_by("-pk")
    changes = list(asked[: CHANGES_PER_PAGE + 1])
    starts = list(begun.values_list("started_at", flat=True)[: TASKS_PER_PAGE + 1])
    edges = (
        _edge([row.time for row in found], ROWS_PER_PAGE),
        _edge(starts, TASKS_PER_PAGE),
        _edge([change.requested_at for change in changes], CHANGES_PER_PAGE),
    )
    start = min(max(edges), end)
    shown = found[:ROWS_PER_PAGE]
    while shown and shown[-1].time < start:
        shown.pop()
    chapters = _chapters(session, begun, start)
    happenings = [one for change in reversed(changes) for one in session_entries.of_change(change)]
    _fill(chapters, shown[::-1], happenings, start, end)
    lowest = shown[-1].pk if shown else found[0].pk + 1 if found else 0
    is_latest = place == Place()
    earlier = Place(lowest, start) if start > _EPOCH else Place()
    ahead = place if is_latest else _ahead(session, place.before or 0, end)
    return Timeline(chapters, earlier.before, earlier.ticks, ahead.before, ahead.ticks, is_latest)


def page_with(session: Session, row: Intervention) -> Place:
    """A page that holds the row, and some of what followed it."""
    if _ahead(session, row.pk, row.time) == Place():
        return Place()
    return _ahead(session, row.pk, row.time, share=2)


def _rows(session: Session) -> Any:
    return Intervention.objects.filter(caller=session.caller.name, session=session.key)


def _edge(times: list[datetime], size: int) -> datetime:
    """The oldest that fits on a page, if there are more. They are newest first."""
    return times[size - 1] if len(times) > size else _EPOCH


def _ahead(session: Session, row_id: int, start: datetime, share: int = 1) -> Place:
    """The end of the page that begins here, or of the first 1/share of it."""
    size = ROWS_PER_PAGE // share
    later = _rows(session).filter(pk__gte=row_id).order_by("pk")
    rows: list[tuple[int, datetime]] = list(later.values_list("pk", "time")[: size + 1])
    ends = [
        *(time for _, time in rows[size:]),
        *_nth(session.tasks.all(), "started_at", start, TASKS_PER_PAGE // share),
        *_nth(session.changes.all(), "requested_at", start, CHANGES_PER_PAGE // share),
    ]
    if not ends:
        return Place()
    end = min(ends)
    if rows[size:] and rows[size][1] == end:
        return Place(rows[size][0], end)
    return Place(max((pk + 1 for pk, time in rows[:size] if time < end), default=row_id), end)


def _nth(found: QuerySet[Any], column: str, start: datetime, number: int) -> list[datetime]:
    later = found.filter(**{f"{column}__gt": start}).order_by("pk")
    return list(later.values_list(column, flat=True)[number - 1 : number])


def _chapters(session: Session, begun: QuerySet[Task], start: datetime) -> list[Chapter]:
    on_page = list(
        begun.filter(Q(ended_at=None) | Q(ended_at__gt=start) | Q(started_at__gte=start))
    )
    if not on_page:
        # Rows can be older than the first task, as when a session was deleted and came back.
        on_page = list(session.tasks.order_by("pk")[:1])
    first = max(begun.count() - len(on_page), 0) + 1
    return [
        Chapter(task, number, is_continued=task.started_at < start)
        for number, task in enumerate(tasks.as_they_stand(session, on_page[::-1]), first)
    ]


def _fill(
    chapters: list[Chapter],
    rows: list[Intervention],
    consent: list[Happening],
    start: datetime,
    end: datetime,
) -> None:
    own = [list(session_entries.of_task(chapter.task)) for chapter in chapters]
    # An assignment takes along the steps that were made just before it.
    beginnings = [
        min([chapter.task.started_at, *(one.time for one in happenings)])
        for chapter, happenings in zip(chapters[1:], own[1:], strict=True)
    ]
    rows_of: list[list[Intervention]] = [[] for _ in chapters]
    for row in rows:
        rows_of[bisect_right(beginnings, row.time)].append(row)
    for one in consent:
        if start <= one.time < end:
            chapters[bisect_right(beginnings, one.time)].entries.append(one)
    for chapter, happenings, its_rows in zip(chapters, own, rows_of, strict=True):
        began = chapter.task.started_at
        chapter.entries += [one for one in happenings if start <= max(one.time, began) < end]
        chapter.entries += session_entries.of_rows(its_rows)
        chapter.entries.sort(key=lambda one: (one.time, one.rank))
