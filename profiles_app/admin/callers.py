from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from ledger_app.admin import ModelAdmin
from profiles_app import credentials
from profiles_app.models import (
    Caller,
)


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
