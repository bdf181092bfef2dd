"""Who may come in: a caller by its token, and an operator by a one-time link."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from guidance_core.judge.builtin import DEFAULT_PROFILE_ID
from profiles_app.models.profiles import Profile


class Caller(models.Model):
    # The ledger names a caller by this, so it never changes.
    name = models.CharField(max_length=64, unique=True)
    # Null with no token, since blanks would not be unique.
    token_hash = models.CharField(max_length=64, unique=True, null=True, editable=False)  # noqa: DJ001
    default_profile = models.ForeignKey(
        Profile, models.PROTECT, null=True, blank=True, related_name="default_for"
    )
    may_start_agents = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    # The last time that an event of any of its sessions may have been lost. It is kept here
    # because every event reads this row.
    missed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="revoked_caller_has_no_token",
                condition=Q(revoked_at__isnull=True) | Q(token_hash__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def fallback_profile_id(self) -> str:
        return self.default_profile_id or DEFAULT_PROFILE_ID


class SignInLink(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"
