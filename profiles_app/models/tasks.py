"""A session's tasks. The row of one that has ended is never written again."""

from datetime import UTC, datetime
from typing import Any

from django.db import models
from django.db.models import Q

from guidance_core.findings import UNVERIFIED, standing_of
from guidance_core.judge import reasons
from guidance_core.judge.state import Step
from guidance_core.judge.tasks import EDIT
from profiles_app.models.sessions import Proof, Session


class Task(models.Model):
    """The open task's steps are in its session's state: read it through `services.tasks`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="tasks")
    # A name and no foreign key, since the record outlives the profile.
    profile = models.CharField(max_length=64)
    proof = models.CharField(max_length=16, choices=Proof, default=Proof.NONE)
    missing = models.JSONField(default=list, blank=True)
    # It is unproven, and a person's review is all that it lacks.
    needs_review = models.BooleanField(default=False, db_default=False)
    # As the judge's `Record.items`.
    items = models.JSONField(default=list, blank=True)
    # The tests that were skipped in the runs that its verdict rests on.
    skipped = models.PositiveBigIntegerField(default=0, db_default=0)
    only_tests = models.BooleanField(default=False)
    gap = models.BooleanField(default=False)
    gap_times = models.JSONField(default=list, blank=True)
    started_at = models.DateTimeField()
    stopped_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    steps = models.JSONField(default=list, blank=True)
    steps_left_out = models.PositiveIntegerField(default=0)
    # As the judge's `Record.holes`.
    holes = models.JSONField(default=list, db_default=[], blank=True)
    # What `verify` made of the code that the verdict is of. Empty if it rests on what was seen.
    ruling = models.CharField(max_length=16, blank=True, default="", db_default="")
    # Oldest first. Each has only a proof, flags, commits, counts and its time.
    verifications = models.JSONField(default=list, blank=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                name="one_open_task_per_session",
                fields=["session"],
                condition=Q(ended_at__isnull=True),
            ),
            models.CheckConstraint(name="task_proof_is_known", condition=Q(proof__in=Proof.values)),
        ]

    def __str__(self) -> str:
        return f"{self.session}: {self.profile}"

    @property
    def standing(self) -> str:
        """The verdict. `admin.finding.stands` asks the same of the database."""
        return standing_of(self.proof, self.ruling, needs_review=self.needs_review)

    @property
    def verified(self) -> bool:
        return self.ruling not in UNVERIFIED

    @property
    def findings(self) -> list[reasons.Finding]:
        return reasons.findings(self.items)

    @property
    def is_edited_since_verify(self) -> bool:
        found = self.described_verification
        edits = (step["time"] for step in self.described_steps if step["kind"] == EDIT)
        return found is not None and any(time > found["verified_at"] for time in edits)

    @property
    def described_steps(self) -> list[dict[str, Any]]:
        return [_described(step) for step in self.steps]

    @property
    def described_verifications(self) -> list[dict[str, Any]]:
        return [
            dict(found, verified_at=datetime.fromisoformat(found["verified_at"]))
            for found in self.verifications
        ]

    @property
    def described_verification(self) -> dict[str, Any] | None:
        return next(reversed(self.described_verifications), None)


def _described(step: Step) -> dict[str, Any]:
    time, kind, detail, *numbers = step
    common = {"time": datetime.fromtimestamp(time, UTC), "kind": kind}
    if kind == EDIT:
        return common | {"changed": detail, "edits": numbers[0]}
    counts = zip(("passed", "failed", "skipped"), numbers, strict=False)
    return common | {"result": detail, **dict(counts)}
