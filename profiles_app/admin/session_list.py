"""The list of sessions, with the one that was heard last on top."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from ledger_app import places
from ledger_app.pages import ReadOnlyAdmin, route
from ledger_app.paging import PAGE_SIZE, cursor
from ledger_app.reach import EVERYTHING, Reach
from profiles_app.admin import finding
from profiles_app.admin.forms.session_filter import LIVE_FOR, SessionFilter
from profiles_app.models import Session

places.lend(Session)

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# A place in the list holds a time, since the session that stood there may be heard again.
_PLACE = re.compile(r"([0-9]{1,17})-([0-9]{1,18})")


class SessionListAdmin(ReadOnlyAdmin):
    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        now, filters = timezone.now(), SessionFilter(request.GET)
        filters.offer_choices()
        found, reach, covers_projects = _find(request, filters, now)
        return self.page(
            request,
            "session_list",
            title="Sessions",
            filters=filters,
            sessions=finding.to_show([pk for _, pk in found[:PAGE_SIZE]], now, filters.ended),
            older=_place(*found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else None,
            reach=reach,
            covers_projects=covers_projects,
            live_since=now - LIVE_FOR,
        )


class _Found(NamedTuple):
    # When each was heard, and its id. One more than a page tells that older sessions exist.
    sessions: list[tuple[datetime, int]]
    reach: Reach = EVERYTHING
    # The projects that the search names were read whole, past the reach.
    covers_projects: bool = False


def _find(request: HttpRequest, filters: SessionFilter, now: datetime) -> _Found:
    if not filters.is_valid():
        return _Found([])
    every, period = finding.latest_first(), _below_cursor(request) & filters.within
    table = every.filter(period)
    reach = EVERYTHING if filters.is_indexed else Reach.by_time(table, "heard", request)
    # The reach comes first: of two bounds on one side, SQLite gives the index only the first.
    found = _page(filters.narrow(reach.limit(every).filter(period), now))
    if len(found) > PAGE_SIZE or not reach.edge:
        return _Found(found)
    named, all_match = filters.projects_named()
    in_projects = Session.objects.filter(named).values("pk")
    is_search = not filters.cleaned_data["project"]
    is_too_much = not all_match and in_projects[reach.size :].exists()
    if is_too_much or (is_search and not in_projects.exists()):
        return _Found(found, reach)
    older = table.filter(pk__in=in_projects).exclude(pk__in=[pk for _, pk in found])
    found += _page(filters.narrow(older, now))
    return _Found(found, reach, covers_projects=True) if is_search else _Found(found)


def _page(matches: QuerySet[Any]) -> list[tuple[datetime, int]]:
    return list(matches.values_list("heard", "pk")[: PAGE_SIZE + 1])


def _place(heard: datetime, pk: int) -> str:
    return f"{(heard - _EPOCH) // _TICK}-{pk}"


def _below_cursor(request: HttpRequest) -> Q:
    if place := _PLACE.fullmatch(request.GET.get("before", "")):
        heard = _EPOCH + int(place[1]) * _TICK
        return Q(heard__lte=heard) & ~Q(heard=heard, pk__gte=int(place[2]))
    # An id alone asks for the sessions that began before that one.
    before = cursor(request)
    return Q() if before is None else Q(pk__lt=before)
