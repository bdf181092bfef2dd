import json
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from ledger_app.admin import ModelAdmin, ReadOnlyAdmin
from profiles_app import catalog, consent, credentials, documents, mirror
from profiles_app.errors import Refused
from profiles_app.models import (
    Assignment,
    Caller,
    PendingChange,
    Profile,
    Session,
    SignInLink,
    Status,
)


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Profile
        fields = ("document",)

    def clean_document(self) -> dict[str, Any]:
        try:
            definition = documents.parse(self.cleaned_data["document"])
        except documents.InvalidProfile as error:
            raise forms.ValidationError(str(error)) from None
        if self.instance.pk and definition.id != self.instance.pk:
            raise forms.ValidationError("id: A profile's id cannot change.")
        if not self.instance.pk and Profile.objects.filter(pk=definition.id).exists():
            raise forms.ValidationError("id: A profile with this id exists already.")
        self.instance.pk = definition.id
        return documents.dump(definition)


@admin.register(Profile)
class ProfileAdmin(ModelAdmin):
    form = ProfileForm
    list_display = ("id", "tier", "description")
    ordering = ("id",)
    actions = None

    def tier(self, profile: Profile) -> str:
        return profile.definition.tier

    def description(self, profile: Profile) -> str:
        return profile.definition.description

    @admin.display(description="Definition")
    def as_json(self, profile: Profile) -> str:
        return json.dumps(documents.dump(profile.definition), indent=2)

    def get_fields(self, request: HttpRequest, obj: Profile | None = None) -> Any:
        return ["as_json"] if obj and not self.has_change_permission(request, obj) else ["document"]

    def has_change_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Profile, form: Any, change: bool) -> None:
        catalog.save(obj.definition)

    def delete_model(self, request: HttpRequest, obj: Profile) -> None:
        obj.delete()
        mirror.write_on_commit()


@admin.register(Caller)
class CallerAdmin(ModelAdmin):
    list_display = ("name", "default_profile", "created_at", "revoked_at")
    list_select_related = ("default_profile",)
    readonly_fields = ("name", "created_at", "revoked_at")
    actions = ("revoke",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Caller | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Caller, form: Any, change: bool) -> None:
        # Saving every column could bring back a token that was revoked a moment ago.
        obj.save(update_fields=["default_profile"])

    @admin.action(description="Revoke the selected callers' tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, callers: QuerySet[Caller]) -> None:
        for caller in callers:
            credentials.revoke_token(caller.name)


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    list_display = ("key", "caller", "engine", "profile", "tier", "proof", "last_heard_at")
    list_filter = ("proof", "profile", "engine", "caller")
    search_fields = ("key",)


@admin.register(Assignment)
class AssignmentAdmin(ReadOnlyAdmin):
    list_display = ("session", "profile", "tier", "trigger", "operator", "assigned_at")


@admin.register(PendingChange)
class PendingChangeAdmin(ReadOnlyAdmin):
    list_display = ("session", "profile", "current_status", "reason", "requested_at", "decided_by")
    exclude = ("status", "fingerprint")
    readonly_fields = ("current_status", "difference")
    actions = ("confirm", "reject")

    def difference(self, change: PendingChange) -> str:
        if change.current_status != Status.PENDING:
            return "-"
        return "\n".join(
            f"{name}: {json.dumps(values['old'])} to {json.dumps(values['new'])}"
            for name, values in consent.difference(change).fields.items()
        )

    def has_confirm_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("profiles_app.confirm_pendingchange")

    @admin.action(description="Confirm the selected changes", permissions=["confirm"])
    def confirm(self, request: HttpRequest, changes: QuerySet[PendingChange]) -> None:
        self._decide(request, changes, consent.confirm)

    @admin.action(description="Reject the selected changes", permissions=["confirm"])
    def reject(self, request: HttpRequest, changes: QuerySet[PendingChange]) -> None:
        self._decide(request, changes, consent.reject)

    def _decide(
        self,
        request: HttpRequest,
        changes: QuerySet[PendingChange],
        decide: Callable[[PendingChange, str], PendingChange],
    ) -> None:
        for change in changes:
            try:
                decided = decide(change, request.user.get_username())
            except Refused as error:
                messages.error(request, f"{change}: {error}")
            else:
                messages.success(request, f"{change}: {decided.status}.")


@admin.register(SignInLink)
class SignInLinkAdmin(ReadOnlyAdmin):
    list_display = ("user", "expires_at")
