"""Sums over every enrolment, at the cost of those that have changed since the last look.

Only a reader keeps the subtotals, so hooks share no row. Each write replaces them whole, so of two
readers at once either may win.
"""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import DatabaseError
from django.db.models import Count, F, Max, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from profiles_app.db.storage import write_transaction
from profiles_app.effect import counting
from profiles_app.effect.counting import Part
from profiles_app.models import Enrolment, Session, Subtotals

# A change is stamped before its commit, and by another server's clock.
_MARGIN = timedelta(minutes=1)


def everything() -> list[Part]:
    now, stored = timezone.now(), Subtotals.objects.first()
    enrolments = Enrolment.objects.annotate(block=F("pk") / counting.BLOCK)
    # The newest two blocks change all the time, and are never kept.
    edge = (Enrolment.objects.aggregate(last=Max("pk"))["last"] or 0) // counting.BLOCK - 1
    kept = [part for part in map(Part._make, stored.blocks if stored else ()) if part.block < edge]
    start = max((part.block + 1 for part in kept), default=0)
    stale = _stale(kept, start, stored.counted_at - _MARGIN) if stored and kept else set()
    recounted = enrolments.filter(
        Q(block__in=stale) | Q(block__gte=start), pk__gte=min([start, *stale]) * counting.BLOCK
    )
    parts = [part for part in kept if part.block not in stale] + counting.count(recounted)
    blocks = [part for part in parts if part.block < edge]
    if stale or blocks != kept:
        # The page still answers from a database that is locked or full.
        with suppress(DatabaseError), write_transaction():
            Subtotals(pk=1, counted_at=now, blocks=blocks).save()
    return parts


def _stale(kept: list[Part], end: int, since: datetime) -> set[int]:
    # Spelled as the index `sessions_by_heard` has it.
    sessions = Session.objects.alias(heard=Coalesce("last_heard_at", "started_at"))
    stale = {
        pk // counting.BLOCK
        for changed in (sessions.filter(heard__gte=since), sessions.filter(outcome_at__gte=since))
        for pk in Enrolment.objects.filter(session__in=changed).values_list("pk", flat=True)
    }
    sizes: Counter[int] = Counter()
    for part in kept:
        sizes[part.block] += part.sums["rows"]
    older = Enrolment.objects.filter(pk__lt=end * counting.BLOCK)
    if older.count() != sizes.total():
        # Retention has deleted some.
        found = older.values_list(F("pk") / counting.BLOCK).annotate(rows=Count("*"))
        stale |= {block for block, _ in sizes.items() ^ set(found)}
    return {block for block in stale if block < end}
