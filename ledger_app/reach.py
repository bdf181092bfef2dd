"""How far back a page reads when no index can answer it, so that its cost has a ceiling."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Max, Min, Q, QuerySet
from django.http import HttpRequest

ROWS = 5000

Rows = TypeVar("Rows", bound=QuerySet[Any])


@dataclass(frozen=True)
class Reach:
    """A page that leaves rows out says so, with `console/reach.html`."""

    # The id of the newest row that is left out, or None if none is.
    edge: int | None = None
    # What is within reach, if that is not simply the ids above the edge.
    within: Q | None = None

    @classmethod
    def over(cls, table: QuerySet[Any], request: HttpRequest) -> "Reach":
        """The newest rows of `table`, or every one if the operator asked for that."""
        if request.GET.get("all"):
            return cls()
        ids = table.order_by("-pk").values_list("pk", flat=True)
        return cls(next(iter(ids[ROWS : ROWS + 1]), None))

    @classmethod
    def by_time(cls, table: QuerySet[Any], column: str, request: HttpRequest) -> "Reach":
        """Like `over`, for the latest by an indexed time. Ids settle a tie."""
        if request.GET.get("all"):
            return cls()
        ids = table.order_by(f"-{column}", "-pk").values_list("pk", flat=True)
        # The time is fetched apart, so that the rows which are skipped need not be read.
        left_out = table.filter(pk__in=ids[ROWS : ROWS + 1]).values_list(column, "pk")
        for time, edge in left_out:
            tied = Q((column, time), pk__lte=edge)
            return cls(edge, Q((f"{column}__gte", time)) & ~tied)
        return cls()

    @classmethod
    def of_period(cls, period: QuerySet[Any], request: HttpRequest) -> "Reach":
        """Like `over`, for a stretch of an indexed `time`, in a table whose ids rise with it."""
        if request.GET.get("all"):
            return cls()
        ids = period.order_by("-time").values_list("pk", flat=True)
        ends = ids[:ROWS].aggregate(low=Min("pk"), high=Max("pk"))
        within = Q(pk__range=(ends["low"] or 0, ends["high"] or 0))
        return cls(next(iter(ids[ROWS : ROWS + 1]), None), within)

    @property
    def size(self) -> int:
        return ROWS

    def limit(self, rows: Rows) -> Rows:
        if self.within is not None:
            return rows.filter(self.within)
        return rows if self.edge is None else rows.filter(pk__gt=self.edge)


EVERYTHING = Reach()
