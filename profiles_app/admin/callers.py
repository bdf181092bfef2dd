"""The Callers page: who holds a token, and what its sessions start with."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Expression, F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from guidance_core.judge.builtin import DEFAULT_PROFILE_ID
from guidance_core.lib.errors import Refused
from ledger_app.forms import EditForm, origin, posted
from ledger_app.pages import ONE_ROW, GuardedAdmin, route
from ledger_app.paging import numbered
from profiles_app.access import credentials
from profiles_app.access.caller_names import check_caller_name
from profiles_app.db.storage import write_transaction
from profiles_app.models import Caller, PendingChange, Profile, Proof
from profiles_app.services import sessions

LIST = "admin:profiles_app_caller_changelist"
MOST_NAMED = 5


def _may_run_agents(request: HttpRequest) -> bool:
    return request.user.has_perm("host_app.run_thread")


class CallerForm(EditForm):
    default_profile = forms.ModelChoiceField(
        Profile.objects.live().order_by("pk"),
        required=False,
        empty_label=f"None (the project's, else {DEFAULT_PROFILE_ID})",
        help_text="For this caller's sessions that have no profile assigned. "
        "It wins over the profile in a project's file.",
    )
    may_start_agents = forms.BooleanField(
        required=False, help_text="Lets its agents start other agents on the server's machine."
    )

    def __init__(self, request: HttpRequest, **kwargs: Any) -> None:
        super().__init__(posted(request), **kwargs)
        if not _may_run_agents(request):
            # A disabled field keeps its stored value, whatever is posted.
            field = self.fields["may_start_agents"]
            field.disabled = True
            field.help_text = f"{field.help_text} Changing this needs the Run agents role too."

    def apply_to(self, name: str) -> None:
        # Saving every column could bring back a token that was revoked a moment ago.
        Caller.objects.filter(name=name).update(
            **{field: self.cleaned_data[field] for field in CallerForm.base_fields}
        )


class NewCallerForm(CallerForm):
    name = forms.CharField(
        help_text="A person, team or machine, such as ci. The ledger keeps it, so it cannot change."
    )
    field_order = ("name",)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            check_caller_name(name)
            credentials.check_no_twin(name)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        if Caller.objects.filter(name=name).exists():
            raise forms.ValidationError(
                f'The caller "{name}" exists already. To replace its token, open it and revoke it.'
            )
        return name


@admin.register(Caller)
class CallerAdmin(GuardedAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: Caller | None = None) -> bool:
        return False

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        rows = numbered(request, Caller.objects.order_by("name"))
        return self.page(request, "callers/list", "Callers", rows=rows)

    @route("add/", needs="add")
    def add_page(self, request: HttpRequest) -> HttpResponse:
        form = NewCallerForm(request)
        with write_transaction():
            if form.is_valid():
                name = form.cleaned_data["name"]
                response = self._issue_token(request, name)
                form.apply_to(name)
                return response
        return self.page(
            request,
            "form",
            "Add a caller",
            form=form,
            submit="Add and show the token",
            back=reverse(LIST),
        )

    @route(ONE_ROW, needs="view", to_post="change")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        caller = self.found(request, object_id)
        form = CallerForm(request, initial=forms.model_to_dict(caller))
        if request.method == "POST":
            with write_transaction():
                caller = Caller.objects.select_for_update(no_key=True).get(pk=caller.pk)
                form = CallerForm(request, initial=forms.model_to_dict(caller))
                if form.is_valid():
                    form.apply_to(caller.name)
                    self.log_change(request, caller, [{"changed": {"fields": form.changed_data}}])
                    messages.success(request, f'The caller "{caller}" is saved.')
                    return redirect(LIST)
        return self.page(
            request,
            "callers/change",
            caller.name,
            caller=caller,
            form=form,
            may_make_token=self._may_make_token(request, caller),
            reached=self.has_change_permission(request) and _reached_by_default(caller),
        )

    @route("<int:pk>/revoke/", needs="change")
    def revoke_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        caller = self.found(request, str(pk))
        if request.method != "POST":
            waiting = PendingChange.objects.waiting().alias(owner=_unindexed("session__caller"))
            waiting = waiting.filter(owner=caller.pk)
            count = waiting.count()
            return self.page(
                request,
                "callers/revoke",
                "Revoke a token",
                caller=caller,
                count=count,
                named=waiting.select_related("session").order_by("expires_at")[:MOST_NAMED],
                more=max(count - MOST_NAMED, 0),
            )
        if caller.token_hash:
            credentials.revoke_token(caller.name, request.user.get_username())
            self.log_change(request, caller, "Revoked the token.")
        messages.success(request, f'The token of "{caller}" is revoked.')
        return redirect(LIST)

    @route("<int:pk>/token/", needs="add")
    def token_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        caller = self.found(request, str(pk))
        if request.method != "POST":
            return redirect("admin:profiles_app_caller_change", pk)
        self.require(self._may_make_token(request, caller))
        return self._issue_token(request, caller.name)

    def _may_make_token(self, request: HttpRequest, caller: Caller) -> bool:
        # Whoever sees the token has the caller's rights.
        return self.has_add_permission(request) and (
            _may_run_agents(request) or not caller.may_start_agents
        )

    def _issue_token(self, request: HttpRequest, name: str) -> HttpResponse:
        try:
            token = credentials.create_token(name)
        except Refused as error:
            messages.error(request, str(error))
            return redirect(LIST)
        self.log_change(request, Caller.objects.get(name=name), "Made a token.")
        # No redirect: carrying the token to another page would mean storing it.
        url = origin(request)
        return self.page(request, "callers/token", "New token", name=name, token=token, url=url)


def _unindexed(field: str) -> Expression:
    """Else SQLite walks every session that the caller ever had, to find the few that matter."""
    return F(field) + 0


def _reached_by_default(caller: Caller) -> dict[str, Any] | None:
    """The running sessions that another default profile would reach, the unproven first."""
    if not caller.token_hash:
        return None
    now = timezone.now()
    found = (
        sessions.running(now)
        .alias(owner=_unindexed("caller"))
        .filter(owner=caller.pk)
        .exclude(assigned_until__gt=now)
    )
    is_unproven = Q(task__proof=Proof.UNPROVEN)
    counts = found.aggregate(count=Count("pk"), unproven=Count("pk", filter=is_unproven))
    if not counts["count"]:
        return None
    named = found.alias(is_unproven=is_unproven).order_by("-is_unproven", "-last_heard_at")
    return counts | {
        "named": named.select_related("task").defer("state_json")[:MOST_NAMED],
        "more": max(counts["count"] - MOST_NAMED, 0),
    }
