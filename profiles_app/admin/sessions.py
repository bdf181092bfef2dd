"""The story of each session."""

from copy import copy
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from guidance_core.judge import preexisting
from guidance_core.judge.profile import Profile
from guidance_core.lib.errors import Refused
from ledger_app.forms import posted
from ledger_app.models import Intervention
from ledger_app.pages import ONE_ROW, route
from profiles_app import models
from profiles_app.admin.display import session_entries, session_story
from profiles_app.admin.display.pending_words import TIER_MEANS
from profiles_app.admin.forms.session_filter import LIVE_FOR
from profiles_app.admin.forms.session_forms import AssignForm, release_warning
from profiles_app.admin.session_list import SessionListAdmin
from profiles_app.models import Assignment, Session
from profiles_app.services import consent, sessions, tasks


@admin.register(Session)
class SessionAdmin(SessionListAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return Session.objects.select_related("caller", "assignment", "task")

    def has_assign_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("profiles_app.change_session")

    @route("of-row/<int:pk>/", needs="view")
    def of_row_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Opens a ledger row's session at that row. The row knows it only by name."""
        row = get_object_or_404(Intervention, pk=pk)
        session = Session.objects.filter(caller__name=row.caller, key=row.session).first()
        if session is None:
            messages.info(request, "This row's session is no longer stored.")
            return redirect("admin:ledger_app_intervention_change", pk)
        page = reverse("admin:profiles_app_session_change", args=[session.pk])
        return redirect(f"{page}{session_story.page_with(session, row).query}#row-{pk}")

    @route(ONE_ROW, needs="view", to_post="assign")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        session, now = self.found(request, object_id), timezone.now()
        in_force = sessions.settle(copy(session), now)
        form = AssignForm(posted(request), initial={"profile": in_force.id})
        if form.is_valid():
            profile, reason = form.cleaned_data["profile"], form.cleaned_data["reason"]
            try:
                consent.assign(session, profile, request.user.get_username(), reason)
            except Refused as error:
                form.add_error("profile", str(error))
            else:
                messages.success(request, f"The session's next event is judged under {profile}.")
                return redirect(request.path)
        under = models.Profile.definition_of(session.task.profile)
        may_assign = self.has_assign_permission(request)
        return self.page(
            request,
            "session",
            title=session.title,
            session=session,
            task_profile=under,
            timeline=session_story.timeline(session, session_story.Place.asked_for(request)),
            live_since=now - LIVE_FOR,
            form=form if may_assign else None,
            release=release_warning(session, now) if may_assign else "",
            **_proof(session),
            **_footing(session, in_force, now),
        )


def _proof(session: Session) -> dict[str, Any]:
    state, task = session.state, tasks.shown(session)
    # After an edit that was undone, the verdict's verification is not the last one.
    of_this_code = state.evidence.found if task.ended_at is None else {}
    return {
        "task": task,
        "checklist": task.findings,
        "found": task.ruling and (of_this_code or task.described_verification),
        "outcome_task": _earlier_task_of_outcome(session),
        "remark": preexisting.remark(state),
        "tool_calls": state.tool_calls,
    }


def _earlier_task_of_outcome(session: Session) -> int:
    """Its number, or 0 if the outcome is of the task that is shown."""
    if session.success is None or not session.outcome_at:
        return 0
    if session.outcome_at >= session.task.started_at:
        return 0
    return session.tasks.filter(started_at__lte=session.outcome_at).count()


def _footing(session: Session, in_force: Profile, now: datetime) -> dict[str, Any]:
    """What the next event is judged under, and why."""
    assignment: Assignment | None = getattr(session, "assignment", None)
    own_tier = models.Profile.definition_of(in_force.id).tier
    return {
        "profile": in_force,
        "tier_means": TIER_MEANS[in_force.tier],
        "higher_tier": own_tier if own_tier != in_force.tier else None,
        "assignment": assignment,
        "assigned_by": assignment
        and session_entries.who_assigned(assignment.trigger, assignment.operator),
        "ran_out": None if session.is_assigned(now) else assignment,
        "waiting": session.changes.waiting().first(),
        "enrolments": session.enrolments.order_by("pk"),
    }
