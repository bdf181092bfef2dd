"""Changes of a session's profile: the one in force, and those that had to wait for an operator."""

from datetime import timedelta

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from profiles_app.models.profiles import Profile
from profiles_app.models.sessions import TIER_CHOICES, TIERS, Session

ASSIGNMENT_LIFETIME = timedelta(hours=6)
PENDING_LIFETIME = timedelta(hours=24)
MAX_REASON_LENGTH = 500
# When a change that no longer waits stopped waiting.
ENDED_AT = Coalesce("decided_at", "expires_at")


class Trigger(models.TextChoices):
    HEAD = "head-requested", "set_mode"
    USER = "user-requested", "the user's profile: line"
    OPERATOR = "operator", "an operator"
    CONFIRMED = "operator-confirmed", "an operator's confirmation"


class Status(models.TextChoices):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    REPLACED = "replaced"
    EXPIRED = "expired"
    # An operator set the profile by hand, or revoked the caller.
    CLOSED = "closed"


class Hearing(models.TextChoices):
    """Whether the agent has been told how a change ended."""

    DUE = "due"
    TOLD = "told"
    # There is nothing left to tell: the session has since had another answer.
    MOOT = "moot"


class Assignment(models.Model):
    """A session's latest assignment, as it was consented to. The ledger has the earlier ones."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="assignment")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="assignments")
    tier = models.CharField(max_length=16, choices=TIER_CHOICES)
    trigger = models.CharField(max_length=32, choices=Trigger)
    reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    operator = models.CharField(max_length=150, blank=True)
    assigned_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ("view",)
        constraints = [
            models.CheckConstraint(name="assigned_tier_is_known", condition=Q(tier__in=TIERS)),
            models.CheckConstraint(
                name="trigger_is_known", condition=Q(trigger__in=Trigger.values)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.session}: {self.profile_id}"


class PendingChangeQuerySet(models.QuerySet["PendingChange"]):
    def waiting(self) -> "PendingChangeQuerySet":
        return self.filter(status=Status.PENDING, expires_at__gt=timezone.now())


class PendingChange(models.Model):
    """A change of profile that widens authority, and what became of it. See `services.consent`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="changes")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="changes")
    trigger = models.CharField(max_length=32, choices=Trigger)
    reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    # It asked for the profile that the session had, and so only for that profile's tier.
    is_of_tier = models.BooleanField(default=False)
    # Of the difference as it stood when the change was asked for.
    fingerprint = models.CharField(max_length=64)
    requested_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    # No timer marks a row as expired: read `current_status`, and filter with `waiting`.
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    decision_reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    hearing = models.CharField(max_length=8, choices=Hearing, default=Hearing.DUE)

    objects = PendingChangeQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("confirm_pendingchange", "Can confirm or reject a pending change")]
        indexes = [models.Index(ENDED_AT, F("id"), name="changes_by_end")]
        constraints = [
            models.UniqueConstraint(
                name="one_pending_change_per_session",
                fields=["session"],
                condition=Q(status=Status.PENDING),
            ),
            models.CheckConstraint(name="status_is_known", condition=Q(status__in=Status.values)),
            models.CheckConstraint(
                name="decision_says_who_and_when",
                condition=~Q(status__in=[Status.CONFIRMED, Status.REJECTED])
                | ~Q(decided_by="") & Q(decided_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.session} to {self.profile_id}"

    def get_absolute_url(self) -> str:
        return reverse("admin:profiles_app_pendingchange_change", args=[self.pk])

    @property
    def current_status(self) -> str:
        if self.status == Status.PENDING and self.expires_at <= timezone.now():
            return Status.EXPIRED
        return self.status
