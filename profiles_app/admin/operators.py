from django.contrib import admin

from ledger_app.admin import ReadOnlyAdmin
from profiles_app.models import (
    SignInLink,
)


@admin.register(SignInLink)
class SignInLinkAdmin(ReadOnlyAdmin):
    list_display = ("user", "expires_at")
