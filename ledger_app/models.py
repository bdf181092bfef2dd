from typing import Any, NoReturn

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Outcome(models.TextChoices):
    EMITTED = "emitted"
    SUPPRESSED = "suppressed"


class ImmutableRow(Exception):
    def __init__(self) -> None:
        super().__init__("Ledger rows are never edited.")


class InterventionQuerySet(models.QuerySet["Intervention"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise ImmutableRow

    def with_marks(self) -> "InterventionQuerySet":
        return self.select_related("follow_through", "wrong_mark")


class Intervention(models.Model):
    """One decision. It names its caller, session and profile by value, and so outlives them."""

    time = models.DateTimeField(default=timezone.now, db_index=True)
    caller = models.CharField(max_length=64)
    session = models.CharField(max_length=255)
    engine = models.CharField(max_length=32, blank=True)
    profile = models.CharField(max_length=40)
    hook_event = models.CharField(max_length=64)
    signal = models.CharField(max_length=64)
    kind = models.CharField(max_length=16)
    outcome = models.CharField(max_length=16, choices=Outcome)
    reason = models.CharField(max_length=32, blank=True)
    text = models.TextField(blank=True)
    mode_change = models.JSONField(null=True, blank=True)

    objects = InterventionQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("mark_intervention", "Can mark a ledger row as wrong")]
        indexes = [
            models.Index(fields=["caller", "session", "id"], name="ledger_by_session"),
            # Each gives a filter of the ledger page its choices, and its newest rows.
            *(
                models.Index(fields=[column, "id"], name=f"ledger_by_{column}")
                for column in ("caller", "engine", "profile", "signal", "reason")
            ),
        ]
        constraints = [
            models.CheckConstraint(
                name="only_suppressed_rows_have_a_reason",
                condition=Q(outcome=Outcome.EMITTED, reason="")
                | Q(outcome=Outcome.SUPPRESSED) & ~Q(reason=""),
            )
        ]

    def __str__(self) -> str:
        return f"{self.signal} in {self.session}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk is not None:
            raise ImmutableRow
        super().save(*args, **kwargs)

    @property
    def is_guidance(self) -> bool:
        return self.kind in ("note", "send-back")


class FollowThrough(models.Model):
    """What the agent did after a note or send-back: one that was sent, or withheld by design."""

    row = models.OneToOneField(
        Intervention, models.CASCADE, primary_key=True, related_name="follow_through"
    )
    # Copied from the row, which never changes, so that counting needs no join.
    signal = models.CharField(max_length=64)
    profile = models.CharField(max_length=40)
    engine = models.CharField(max_length=32, blank=True)
    sent = models.BooleanField()
    # Null until a later event shows it, which may be never.
    followed = models.BooleanField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Follow-through of row {self.pk}"


class DailyCount(models.Model):
    """What reached agents on one day, in UTC. It outlives the rows that it counts."""

    day = models.DateField(primary_key=True)
    notes = models.PositiveBigIntegerField(default=0)
    send_backs = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Guidance on {self.day}"


class WrongMark(models.Model):
    """An operator's word that a row should not have fired."""

    MAX_REASON_LENGTH = 500

    row = models.OneToOneField(
        Intervention, models.CASCADE, primary_key=True, related_name="wrong_mark"
    )
    marked_by = models.CharField(max_length=150)
    marked_at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Row {self.pk} was wrong"


class UnwrittenRow(models.Model):
    """A row that a server still owes to its CONDENSATE_LEDGER_PATH."""

    # No foreign key, so that pruning a row need not look here.
    row_id = models.BigIntegerField(primary_key=True)
    server = models.CharField(max_length=32)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Row {self.pk} is not in the file yet"
