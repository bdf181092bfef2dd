"""Recording and counting notes: by day, by whether they were followed, and by wrong marks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, Literal

from django.db import connection
from django.db.models import Count, QuerySet

from ledger_app.models import DailyCount, FollowThrough, Intervention, Outcome, WrongMark
from ledger_app.reach import Reach

_TABLE = DailyCount._meta.db_table
# The ORM's upsert can only overwrite a column, and not add to it.
_ADD = f"""
    INSERT INTO {_TABLE} (day, notes, send_backs) VALUES (%s, %s, %s)
    ON CONFLICT (day) DO UPDATE SET
        notes = {_TABLE}.notes + excluded.notes,
        send_backs = {_TABLE}.send_backs + excluded.send_backs
"""


def watch(rows: Sequence[Intervention]) -> None:
    if not rows:
        return
    FollowThrough.objects.bulk_create(
        FollowThrough(
            row=row,
            signal=row.signal,
            profile=row.profile,
            engine=row.engine,
            sent=row.outcome == Outcome.EMITTED,
        )
        for row in rows
    )


def count_by_day(rows: Iterable[Intervention]) -> None:
    """One statement for an event's rows. On PostgreSQL it locks the day's row until the commit."""
    kinds: dict[str, list[str]] = {}
    for row in rows:
        if row.is_guidance and row.outcome == Outcome.EMITTED:
            kinds.setdefault(row.time.astimezone(UTC).date().isoformat(), []).append(row.kind)
    for day, sent in kinds.items():
        with connection.cursor() as cursor:
            cursor.execute(_ADD, [day, sent.count("note"), sent.count("send-back")])


def settle(caller: str, session: str, signal: str, *, followed: bool) -> None:
    """Answer for the session's latest watched row of this signal."""
    watched = Intervention.objects.filter(
        caller=caller, session=session, signal=signal, follow_through__isnull=False
    )
    latest = watched.order_by("-pk").values("pk")[:1]
    FollowThrough.objects.filter(pk__in=latest).update(followed=followed)


@dataclass(frozen=True)
class Group:
    """Watched rows that are alike in all that is counted."""

    signal: str
    profile: str
    engine: str
    sent: bool
    followed: bool | None
    rows: int
    wrong: int = field(kw_only=True)


def groups(reach: Reach) -> list[Group]:
    watched = reach.limit(FollowThrough.objects.all())
    alike = watched.values_list("signal", "profile", "engine", "sent", "followed")
    marked = alike.filter(pk__in=WrongMark.objects.values("pk"))
    counted: Iterable[Any] = alike.annotate(rows=Count("*"))
    wrong = {found[:-1]: found[-1] for found in marked.annotate(rows=Count("*"))}
    return [Group(*found, wrong=wrong.get(found[:-1], 0)) for found in counted]


@dataclass
class Uptake:
    fired: int = 0
    # Those for which a later event showed one way or the other.
    settled: int = 0
    followed: int = 0


@dataclass
class Tally:
    sent: Uptake = field(default_factory=Uptake)
    withheld: Uptake = field(default_factory=Uptake)
    wrong: int = 0
    # Set where the rates may be compared only within each profile.
    by_profile: dict[str, "Tally"] = field(default_factory=dict, compare=False)

    @property
    def fired(self) -> int:
        return self.sent.fired + self.withheld.fired


def tally(found: Iterable[Group], by: Literal["signal", "profile", "engine"]) -> dict[str, Tally]:
    """The most frequent first."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for group in found:
        total = tallies[getattr(group, by)]
        uptake = total.sent if group.sent else total.withheld
        uptake.fired += group.rows
        uptake.settled += group.rows if group.followed is not None else 0
        uptake.followed += group.rows if group.followed else 0
        total.wrong += group.wrong
    return dict(sorted(tallies.items(), key=lambda pair: (-pair[1].fired, pair[0])))


def tally_notes(found: Sequence[Group]) -> dict[str, Tally]:
    """Profiles serve different work, so one's sent notes say nothing of another's withheld ones."""
    notes = tally(found, "signal")
    for signal, total in notes.items():
        profiles = tally((group for group in found if group.signal == signal), "profile")
        if total.withheld.fired and len(profiles) > 1:
            total.by_profile = profiles
    return notes


def marked_but_unwatched() -> QuerySet[Intervention]:
    marks = WrongMark.objects.values("pk")
    return Intervention.objects.filter(pk__in=marks, follow_through__isnull=True)
