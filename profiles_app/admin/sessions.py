"""Sessions: which ended without proof, and the story of each."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from ledger_app.pages import PAGE_SIZE, ReadOnlyAdmin, cursor
from profiles_app import consent, sessions
from profiles_app.admin import session_story
from profiles_app.admin.pending_words import TIER_MEANS
from profiles_app.admin.session_forms import LIVE_FOR, AssignForm, SessionFilter
from profiles_app.errors import Refused
from profiles_app.models import Assignment, Profile, Session


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return Session.objects.select_related("caller", "assignment")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Newest first by id, and never counted, so that a page reads only the rows it needs."""
        self.require(self.has_view_permission(request))
        now = timezone.now()
        filters = SessionFilter(request.GET, label_suffix="")
        found = Session.objects.select_related("caller").defer("state_json").order_by("-pk")
        found = filters.narrow(found.annotate(in_force=sessions.profile_in_force(now)), now)
        if (before := cursor(request)) is not None:
            found = found.filter(pk__lt=before)
        rows = list(found[: PAGE_SIZE + 1])
        return self.page(
            request,
            "session_list",
            title="Sessions",
            filters=filters,
            sessions=rows[:PAGE_SIZE],
            before=before,
            older=rows[PAGE_SIZE - 1].pk if len(rows) > PAGE_SIZE else None,
            live_since=now - LIVE_FOR,
        )

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        session = self.found(request, object_id)
        may_change = request.user.has_perm("profiles_app.change_session")
        story = _story(session, cursor(request))
        form = AssignForm(initial={"profile": session.profile_id}, label_suffix="")
        if request.method == "POST":
            self.require(may_change)
            form = AssignForm(request.POST, label_suffix="")
            if form.is_valid() and _assign(request, session, form):
                return redirect(request.path)
        return self.page(
            request,
            "session",
            title=f"Session {session.key}",
            original=session,
            session=session,
            form=form if may_change else None,
            **story,
        )


def _assign(request: HttpRequest, session: Session, form: AssignForm) -> bool:
    profile, reason = form.cleaned_data["profile"], form.cleaned_data["reason"]
    try:
        consent.assign(session, profile, request.user.get_username(), reason)
    except Refused as error:
        form.add_error("profile", str(error))
        return False
    messages.success(request, f"The session's next event is judged under {profile}.")
    return True


def _story(session: Session, before: int | None) -> dict[str, Any]:
    now = timezone.now()
    definition, state = sessions.settle(session, now), session.state
    sessions.update_proof(session, definition, state, now)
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
        "tool_calls": state.tool_calls,
        "waiting": session.changes.waiting().first(),
        "timeline": session_story.timeline(session, before),
        "enrolments": session.enrolments.order_by("pk"),
        "before": before,
        "live_since": now - LIVE_FOR,
    }
