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
