from django.contrib import admin

from ledger_app.admin import ReadOnlyAdmin
from profiles_app.models import (
    Assignment,
    Session,
)


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    list_display = ("key", "caller", "engine", "profile", "tier", "proof", "last_heard_at")
    list_filter = ("proof", "profile", "engine", "caller")
    search_fields = ("key",)


@admin.register(Assignment)
class AssignmentAdmin(ReadOnlyAdmin):
    list_display = ("session", "profile", "tier", "trigger", "operator", "assigned_at")
