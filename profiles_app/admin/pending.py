"""Pending changes: what waits, what it would change, and an operator's answer."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from guidance_core.lib.errors import Conflict, Refused
from ledger_app import words
from ledger_app.forms import posted
from ledger_app.pages import ONE_ROW, ReadOnlyAdmin, route
from ledger_app.paging import PAGE_SIZE, Listing, cursor, numbered
from profiles_app.admin.display import pending_words
from profiles_app.models import MAX_REASON_LENGTH, PendingChange, Status
from profiles_app.models.changes import ENDED_AT
from profiles_app.services import consent, sessions


class ReasonField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character, and sends it as two.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(
        choices=[("confirm", "Confirm"), ("reject", "Reject")],
        error_messages={"required": "Choose Confirm or Reject."},
    )
    fingerprint = forms.CharField(
        error_messages={"required": "The form did not say which difference you saw. Try again."}
    )
    reason = ReasonField(required=False, max_length=MAX_REASON_LENGTH)


@admin.register(PendingChange)
class PendingChangeAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[PendingChange]:
        return PendingChange.objects.select_related("session__caller", "profile")

    def has_confirm_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("profiles_app.confirm_pendingchange")

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        changes = PendingChange.objects.waiting().select_related("session__caller", "profile")
        changes = changes.defer("session__state_json").prefetch_related(
            Prefetch("session__changes", _rejections(), to_attr="rejections")
        )
        waiting, found = numbered(request, changes.order_by("expires_at", "pk")), _past(request)
        return self.page(
            request,
            "pending_list",
            title="Pending changes",
            waiting=waiting,
            lines=[(change, pending_words.asked_for(change)) for change in waiting],
            past=found.rows,
            older=found.older,
        )

    @route(ONE_ROW, needs="view", to_post="confirm")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        change = self.found(request, object_id)
        form, refusal = DecisionForm(posted(request)), ""
        if form.is_valid():
            refusal = self._decide(request, change, **form.cleaned_data)
            if not refusal:
                return redirect(change)
            change = self.found(request, object_id)
        return self.page(
            request,
            "pending",
            title=f"Request for {change.profile_id}",
            change=change,
            who_asked=words.who_asked(change.trigger),
            rejections=_rejections().filter(session=change.session, pk__lt=change.pk),
            form=form,
            refusal=refusal,
            may_confirm=self.has_confirm_permission(request),
            **_what_it_would_do(change),
        )

    def _decide(
        self,
        request: HttpRequest,
        change: PendingChange,
        decision: str,
        fingerprint: str,
        reason: str,
    ) -> str:
        """Why the change still waits, or nothing once it no longer does."""
        operator = request.user.get_username()
        try:
            if decision == "confirm":
                consent.confirm(change, operator, fingerprint=fingerprint, reason=reason)
            else:
                consent.reject(change, operator, reason=reason)
        except consent.Stale as error:
            return str(error)
        except Conflict as error:
            change.refresh_from_db()
            # A double click asked for just what happened, which the page is about to say.
            wanted = Status.CONFIRMED if decision == "confirm" else Status.REJECTED
            if (change.status, change.decided_by) != (wanted, operator):
                messages.info(request, f"{error} Your answer changed nothing.")
        except Refused as error:
            return str(error)
        return ""


def _rejections() -> QuerySet[PendingChange]:
    return PendingChange.objects.filter(status=Status.REJECTED).order_by("-pk")


def _past(request: HttpRequest) -> Listing:
    """The changes that no longer wait, the last to end first."""
    changes = PendingChange.objects.annotate(ended_at=ENDED_AT)
    past = changes.exclude(status=Status.PENDING, expires_at__gt=timezone.now())
    if (before := cursor(request)) is not None:
        # Retention may have deleted the row that a link names.
        ends = changes.filter(pk__lte=before).values_list("ended_at", flat=True)
        if end := ends.order_by("pk").last():
            past = past.filter(Q(ended_at__lt=end) | Q(pk__lt=before), ended_at__lte=end)
        else:
            past = past.none()
    past = past.select_related("session").defer("session__state_json")
    # One more than a page tells whether older rows exist.
    rows = list(past.order_by("-ended_at", "-pk")[: PAGE_SIZE + 1])
    return Listing(rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].pk if rows[PAGE_SIZE:] else None)


def _what_it_would_do(change: PendingChange) -> dict[str, Any]:
    session = change.session
    if change.current_status != Status.PENDING:
        return {
            "in_force": sessions.settle(session, timezone.now()),
            "successor": session.changes.waiting().first(),
        }
    difference = consent.difference(change)
    return {
        "difference": difference,
        "asked_for": pending_words.asked_for(change),
        "rows": pending_words.rows(difference),
        "why_it_waits": pending_words.why_it_waits(difference, session.state),
        "has_moved": difference.fingerprint != change.fingerprint,
    }
