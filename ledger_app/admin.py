from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.http import HttpRequest

from ledger_app.models import Intervention

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    from unfold.admin import ModelAdmin


class ReadOnlyAdmin(ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Intervention)
class InterventionAdmin(ReadOnlyAdmin):
    list_display = ("time", "session", "profile", "signal", "outcome", "reason", "text")
    list_filter = ("outcome", "signal", "engine")
    search_fields = ("session", "text")
