"""Cut a table into the pages of a console's list."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from ledger_app.reach import EVERYTHING, Reach

PAGE_SIZE = 50


def numbered(request: HttpRequest, rows: QuerySet[Any], size: int = PAGE_SIZE) -> "Page[Any]":
    """The page asked for, of a table that is small enough to count."""
    return Paginator(rows, size).get_page(request.GET.get("p"))


@dataclass(frozen=True)
class Listing:
    """One page of a table that is too large to count, newest first."""

    rows: list[Any]
    # The next page's `before`.
    older: int | None
    # Has an edge only if the page ran out of reach before it was full.
    reach: Reach = EVERYTHING


def listing(
    request: HttpRequest, matches: QuerySet[Any], *, indexed: bool, period: Q | None = None
) -> Listing:
    """Unless an index finds the matches, only the rows within reach are read.

    With a `period`, a condition on an indexed `time`, the reach starts at that period's end.
    """
    table = matches.model.objects.all()
    if (before := cursor(request)) is not None:
        table, matches = table.filter(pk__lt=before), matches.filter(pk__lt=before)
    if indexed:
        reach = EVERYTHING
    elif period:
        reach = Reach.of_period(table.filter(period), request)
    else:
        reach = Reach.over(table, request)
    # One more than a page tells whether older rows exist.
    rows = list(reach.limit(matches).order_by("-pk")[: PAGE_SIZE + 1])
    if len(rows) > PAGE_SIZE:
        return Listing(rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].pk)
    return Listing(rows, None, reach)


def cursor(request: HttpRequest) -> int | None:
    """The id below which a page starts. Unlike a page number, it holds still as rows arrive."""
    before = request.GET.get("before", "")
    return int(before) if before.isdecimal() and len(before) < 19 else None
