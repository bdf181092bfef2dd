"""The list of sessions."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from ledger_app.pages import ReadOnlyAdmin, cursor, listing, route
from profiles_app.admin.forms.session_filter import LIVE_FOR, SessionFilter
from profiles_app.models import Session
from profiles_app.services import sessions


class SessionListAdmin(ReadOnlyAdmin):
    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        now = timezone.now()
        filters = SessionFilter(request.GET)
        every = Session.objects.select_related("caller").defer("state_json")
        matches = filters.narrow(every.annotate(in_force=sessions.profile_in_force(now)), now)
        found = listing(request, matches, indexed=not filters.has_changed())
        return self.page(
            request,
            "session_list",
            title="Sessions",
            filters=filters,
            sessions=found.rows,
            before=cursor(request),
            older=found.older,
            reach=found.reach,
            live_since=now - LIVE_FOR,
        )
