"""The console's first page: what waits, which work ended without proof, and guidance over time."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Count, Model, Q
from django.http import HttpRequest
from django.utils import timezone

from guidance_core.wiring import ENGINES
from ledger_app import places
from ledger_app.filter_form import SPANS
from ledger_app.models import Intervention
from ledger_app.reach import Reach
from profiles_app.admin import finding
from profiles_app.admin.display import overview_chart
from profiles_app.admin.forms.session_filter import LIVE_FOR
from profiles_app.models import PendingChange, Proof, Session

# Long enough that Monday morning still shows Friday's work.
RECENT = SPANS["week"][1]
CHANGES_SHOWN = 5
SESSIONS_SHOWN = 6
PROJECTS_SHOWN = 8


def context(request: HttpRequest, page: dict[str, Any]) -> dict[str, Any]:
    """Each part is there only for an operator who may open the page that it sums up."""
    now = timezone.now()
    page["title"] = "Overview"
    if _may_view(request, PendingChange):
        waiting = PendingChange.objects.waiting().select_related("session__caller")
        page["waiting"] = {"oldest": list(waiting.order_by("requested_at")[:CHANGES_SHOWN])}
    if _may_view(request, Session):
        page["sessions"] = _sessions(request, now)
        page["engines"] = sorted(ENGINES)
    if _may_view(request, Intervention):
        page["chart"] = overview_chart.chart(now)
    return page


def _may_view(request: HttpRequest, model: type[Model]) -> bool:
    return admin.site.get_model_admin(model).has_view_or_change_permission(request)


def _sessions(request: HttpRequest, now: datetime) -> dict[str, Any]:
    heard = finding.latest_first().filter(last_heard_at__isnull=False)
    lately = heard.filter(heard__gte=now - RECENT)
    reach = Reach.first_of(lately, request)
    lately = reach.limit(lately)
    lacking = list(lately.filter(finding.lacked_proof(now)).values_list("pk", "project"))
    projects = Counter(project or places.NO_PROJECT for _, project in lacking)
    latest = list(heard.values_list("pk", flat=True)[:SESSIONS_SHOWN])
    return {
        "reach": reach,
        "live_since": now - LIVE_FOR,
        "latest": finding.to_show(latest, now),
        "ended": len(lacking),
        "latest_ended": finding.to_show([pk for pk, _ in lacking[:SESSIONS_SHOWN]], now),
        "projects": projects.most_common(PROJECTS_SHOWN),
        "more_projects": max(0, len(projects) - PROJECTS_SHOWN),
        "no_project": places.NO_PROJECT,
        **lately.aggregate(
            live=Count("pk", filter=Q(last_heard_at__gte=now - LIVE_FOR)),
            proven=Count("pk", filter=Q(proof=Proof.PROVEN)),
        ),
    }
