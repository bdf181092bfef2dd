"""The console's first page: what waits, how sessions stand, and guidance over time."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Count, Model, Q
from django.http import HttpRequest
from django.utils import timezone

from guidance_core.wiring import ENGINES
from ledger_app.models import Intervention
from ledger_app.reach import Reach
from profiles_app.admin.display import overview_chart
from profiles_app.admin.forms.session_filter import LIVE_FOR
from profiles_app.models import PendingChange, Proof, Session
from profiles_app.services.sessions import profile_in_force

RECENT = timedelta(hours=24)
CHANGES_SHOWN = 5
SESSIONS_SHOWN = 8


def context(request: HttpRequest, page: dict[str, Any]) -> dict[str, Any]:
    """Each part is there only for an operator who may open the page that it sums up."""
    now = timezone.now()
    page["title"] = "Overview"
    if _may_view(request, PendingChange):
        waiting = PendingChange.objects.waiting().select_related("session__caller")
        page["waiting"] = {"oldest": list(waiting.order_by("requested_at")[:CHANGES_SHOWN])}
    if _may_view(request, Session):
        page["sessions"] = _sessions(now, Reach.over(Session.objects.all(), request))
        page["engines"] = sorted(ENGINES)
    if _may_view(request, Intervention):
        page["chart"] = overview_chart.chart(now)
    return page


def _may_view(request: HttpRequest, model: type[Model]) -> bool:
    return admin.site.get_model_admin(model).has_view_or_change_permission(request)


def _sessions(now: datetime, reach: Reach) -> dict[str, Any]:
    # An index on `last_heard_at` would lift the reach, but every event would pay to keep it.
    heard = reach.limit(Session.objects.filter(last_heard_at__isnull=False))
    live = Q(last_heard_at__gte=now - LIVE_FOR)
    # Ids first, so that only the rows that are shown are joined and carried through the sort.
    ids = heard.order_by("-last_heard_at").values("pk")[:SESSIONS_SHOWN]
    latest = Session.objects.filter(pk__in=ids).select_related("caller").defer("state_json")
    latest = latest.annotate(is_live=live, in_force=profile_in_force(now))
    return {
        "reach": reach,
        "latest": list(latest.order_by("-last_heard_at")),
        **heard.filter(last_heard_at__gte=now - RECENT).aggregate(
            live=Count("pk", filter=live),
            proven=Count("pk", filter=Q(proof=Proof.PROVEN)),
            unproven=Count("pk", filter=Q(proof=Proof.UNPROVEN)),
        ),
    }
