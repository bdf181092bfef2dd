"""How far back a page reads when no index can answer it, so that its cost has a ceiling."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

ROWS = 5000

Rows = TypeVar("Rows", bound=QuerySet[Any])


@dataclass(frozen=True)
class Reach:
    """A page that leaves rows out says so, with `console/reach.html`."""

    # The id of the newest row that is left out, or None if none is.
    edge: int | None = None
    # The ids within reach, if they are not simply those above the edge.
    ids: QuerySet[Any] | None = None

    @classmethod
    def over(cls, table: QuerySet[Any], request: HttpRequest) -> "Reach":
        """The newest rows of `table`, or every one if the operator asked for that."""
        if request.GET.get("all"):
            return cls()
        ids = table.order_by("-pk").values_list("pk", flat=True)
        return cls(next(iter(ids[ROWS : ROWS + 1]), None))

    @classmethod
    def first_of(cls, ordered: QuerySet[Any], request: HttpRequest) -> "Reach":
        """Like `over`, for a table in the order of another index than its ids."""
        if request.GET.get("all"):
            return cls()
        ids = ordered.values_list("pk", flat=True)
        return cls(next(iter(ids[ROWS : ROWS + 1]), None), ids[:ROWS])

    @property
    def size(self) -> int:
        return ROWS

    def limit(self, rows: Rows) -> Rows:
        if self.ids is not None:
            return rows.filter(pk__in=self.ids)
        return rows if self.edge is None else rows.filter(pk__gt=self.edge)


EVERYTHING = Reach()
