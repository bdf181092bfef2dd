"""The console's first page: what waits, which work ended without proof, and guidance over time."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Count, Model, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.utils import timezone

from guidance_core.engines import ENGINES
from ledger_app import places
from ledger_app.filter_form import SPANS
from ledger_app.models import Intervention
from ledger_app.reach import Reach
from profiles_app.admin import finding
from profiles_app.admin.display import overview_chart, pending_words
from profiles_app.admin.forms.session_filter import LIVE_FOR
from profiles_app.models import PendingChange, Session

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
        waiting = PendingChange.objects.waiting().select_related("session__caller", "profile")
        oldest = waiting.order_by("requested_at")[:CHANGES_SHOWN]
        page["waiting"] = {"oldest": [(one, pending_words.asked_for(one)) for one in oldest]}
    if _may_view(request, Session):
        page["sessions"] = _sessions(request, now)
        page["engines"] = sorted(ENGINES)
    if _may_view(request, Intervention):
        page["chart"] = overview_chart.chart(now)
    return page


def _may_view(request: HttpRequest, model: type[Model]) -> bool:
    return admin.site.get_model_admin(model).has_view_or_change_permission(request)


def _sessions(request: HttpRequest, now: datetime) -> dict[str, Any]:
    every = finding.latest_first()
    lately = every.filter(heard__gte=now - RECENT)
    reach = Reach.by_time(lately, "heard", request)
    if reach.edge:
        # Of two lower bounds, SQLite gives the index only the first.
        lately = reach.limit(every)
    heard, lacked_proof = Q(last_heard_at__isnull=False), finding.lacked_proof(now)
    lately = lately.filter(heard)
    # Cast, or SQLite would walk the whole index of projects to group by it.
    by_project = lately.order_by().values(name=Cast("project", TextField()))
    total, ended = Counter[str](), Counter[str]()
    for counts in by_project.annotate(
        live=Count("pk", filter=Q(last_heard_at__gte=now - LIVE_FOR)),
        proven=Count("pk", filter=finding.stands("proven")),
        ended=Count("pk", filter=lacked_proof),
    ):
        ended += Counter({counts.pop("name") or places.NO_PROJECT: counts["ended"]})
        total.update(counts)

    def first(found: QuerySet[Any], count: int) -> list[Any]:
        return finding.to_show(list(found.values_list("pk", flat=True)[:count]), now)

    return {
        **{figure: total[figure] for figure in ("live", "proven", "ended")},
        "reach": reach,
        "live_since": now - LIVE_FOR,
        "latest": first(every.filter(heard), SESSIONS_SHOWN),
        "latest_ended": first(lately.filter(lacked_proof), min(SESSIONS_SHOWN, total["ended"])),
        "projects": sorted(ended.items(), key=lambda one: (-one[1], one[0]))[:PROJECTS_SHOWN],
        "more_projects": max(0, len(ended) - PROJECTS_SHOWN),
        "no_project": places.NO_PROJECT,
    }
