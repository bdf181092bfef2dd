"""Effect: whether notes are followed, and whether guided sessions do better than held-out ones."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from guidance_core.judge import rules
from ledger_app import follow_through
from ledger_app.models import FollowThrough
from ledger_app.pages import ReadOnlyAdmin, route
from ledger_app.reach import Reach
from profiles_app.admin.display import effect_plots
from profiles_app.effect import comparison
from profiles_app.models import Effect


@admin.register(Effect)
class EffectAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Effect]:
        # One page of totals, and none for a row.
        return Effect.objects.none()

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        return self.page(
            request,
            "effect/page",
            "Effect",
            experiments=[(one, effect_plots.panels(one)) for one in comparison.experiments()],
            min_sessions=comparison.MIN_SESSIONS,
            outcome_url=f"{request.build_absolute_uri('/')}api/sessions/KEY/outcome",
            **_follow_through(request),
        )


def _follow_through(request: HttpRequest) -> dict[str, Any]:
    reach = Reach.over(FollowThrough.objects.all(), request)
    groups = shown = follow_through.groups(reach)
    filters, uncounted = [], follow_through.marked_but_unwatched()
    for name in ("profile", "engine"):
        if chosen := request.GET.get(name, ""):
            shown = [group for group in shown if getattr(group, name) == chosen]
            uncounted = uncounted.filter(**{name: chosen})
        choices = sorted({chosen, *(getattr(group, name) for group in groups)} - {""})
        filters.append({"name": name, "chosen": chosen, "choices": choices})
    notes = follow_through.tally_notes(shown)
    return {
        "notes_reach": reach,
        "anything_fired": bool(groups),
        "filters": filters,
        "uncounted_marks": uncounted.count(),
        "by_note": [(name, tally, rules.following(name)) for name, tally in notes.items()],
        "by_profile": [(*pair, "") for pair in follow_through.tally(shown, "profile").items()],
        "by_engine": [(*pair, "") for pair in follow_through.tally(shown, "engine").items()],
    }
