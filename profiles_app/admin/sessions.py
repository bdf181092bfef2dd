"""The story of each session."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from guidance_core.judge import preexisting
from guidance_core.judge.tasks import FIRST_STEPS
from guidance_core.lib.errors import Refused
from ledger_app.models import Intervention
from ledger_app.pages import ONE_ROW, cursor, posted, route
from profiles_app.admin.display import session_story
from profiles_app.admin.display.pending_words import TIER_MEANS
from profiles_app.admin.forms.session_filter import LIVE_FOR
from profiles_app.admin.forms.session_forms import AssignForm
from profiles_app.admin.session_list import SessionListAdmin
from profiles_app.models import Assignment, Profile, Session
from profiles_app.services import consent, sessions, tasks


@admin.register(Session)
class SessionAdmin(SessionListAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return Session.objects.select_related("caller", "assignment")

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
        before = session_story.page_with(row)
        return redirect(f"{page}{f'?before={before}' if before else ''}#row-{pk}")

    @route(ONE_ROW, needs="view", to_post="assign")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        session = self.found(request, object_id)
        story = _story(session, cursor(request))
        form = AssignForm(posted(request), initial={"profile": session.profile_id})
        if form.is_valid():
            profile, reason = form.cleaned_data["profile"], form.cleaned_data["reason"]
            try:
                consent.assign(session, profile, request.user.get_username(), reason)
            except Refused as error:
                form.add_error("profile", str(error))
            else:
                messages.success(request, f"The session's next event is judged under {profile}.")
                return redirect(request.path)
        return self.page(
            request,
            "session",
            title=f"Session {session.key}",
            session=session,
            form=form if self.has_assign_permission(request) else None,
            **story,
        )


def _story(session: Session, before: int | None) -> dict[str, Any]:
    now = timezone.now()
    definition, state = sessions.settle(session, now), session.state
    assignment: Assignment | None = getattr(session, "assignment", None)
    ran_out = None if session.is_assigned(now) else assignment
    own_tier = Profile.definition_of(definition.id).tier
    return {
        "profile": definition,
        "tier_means": TIER_MEANS[definition.tier],
        "higher_tier": own_tier if own_tier != definition.tier else None,
        "assignment": assignment,
        "assigned_by": assignment
        and session_story.who_assigned(assignment.trigger, assignment.operator),
        "ran_out": ran_out,
        "checklist": session_story.checklist(session, definition, ran_out),
        "remark": preexisting.remark(state),
        "tasks": tasks.of_session(session),
        "first_steps": FIRST_STEPS,
        "tool_calls": state.tool_calls,
        "waiting": session.changes.waiting().first(),
        "timeline": session_story.timeline(session, before),
        "enrolments": session.enrolments.order_by("pk"),
        "before": before,
        "live_since": now - LIVE_FOR,
    }
