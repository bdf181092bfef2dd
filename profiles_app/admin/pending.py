import json
from collections.abc import Callable

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from ledger_app.admin import ReadOnlyAdmin
from profiles_app import consent
from profiles_app.errors import Refused
from profiles_app.models import (
    PendingChange,
    Status,
)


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
