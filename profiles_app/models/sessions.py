"""An agent's session, with all that the judge remembers of it."""

import re
from datetime import datetime
from typing import Any

from django.db import models, transaction
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from guidance_core.judge import State
from guidance_core.judge.profile import DEFAULT_PROFILE_ID, Tier
from profiles_app.db import state_text
from profiles_app.models.access import Caller
from profiles_app.models.profiles import Profile

MAX_KEY_LENGTH = 255
MAX_NAME_LENGTH = 255
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

TIERS = [tier.value for tier in Tier]
TIER_CHOICES = [(tier, tier) for tier in TIERS]


class Proof(models.TextChoices):
    PROVEN = "proven"
    UNPROVEN = "unproven"
    NONE = "none"


class Activity(models.TextChoices):
    # Also after a send-back.
    WORKING = "working"
    STOPPED = "stopped"
    # Its task awaits a first message.
    IDLE = "idle"


class Session(models.Model):
    """Everything that judging an event needs is on this one row.

    A join would not do: after waiting for a row's lock, PostgreSQL reads that row afresh but
    keeps the joined rows as they were before the wait.
    """

    caller = models.ForeignKey(Caller, models.PROTECT, related_name="sessions", db_index=False)
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    engine = models.CharField(max_length=32, blank=True)
    # The profile in force when the row was last written; `sessions.settle` brings it up to date.
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="sessions")
    # Falls with the profile's tier, and rises only with consent.
    tier = models.CharField(max_length=16, choices=TIER_CHOICES)
    assigned_until = models.DateTimeField(null=True, blank=True)
    # The task whose verdict is the session's: the open one, or the last under an assignment that
    # has run out.
    task = models.ForeignKey(
        "Task", models.DO_NOTHING, default=0, related_name="+", db_constraint=False, db_index=False
    )
    # Rises whenever the session is locked or an event is saved.
    version = models.PositiveBigIntegerField(default=0, db_default=0, editable=False)
    # JSON as text, since jsonb refuses a NUL in a checklist's label.
    state_json = models.TextField(blank=True, editable=False)
    # From the state, for queries.
    activity = models.CharField(
        max_length=16, choices=Activity, default=Activity.WORKING, db_default=Activity.WORKING
    )
    started_at = models.DateTimeField(default=timezone.now)
    last_heard_at = models.DateTimeField(null=True, blank=True)
    # The last time that a server dropped one of its events.
    missed_at = models.DateTimeField(null=True, editable=False)
    # The host that started its agent found `condensate verify` ready for it to run.
    can_verify = models.BooleanField(null=True, editable=False)
    # The task's real result: as last posted, else as last verified. A verification that
    # settles nothing withdraws an earlier one's, and `outcome_at` is then the time of that.
    success = models.BooleanField(null=True, blank=True)
    outcome_at = models.DateTimeField(null=True, blank=True)
    # Equals `outcome_at` until an outcome is posted.
    verified_at = models.DateTimeField(null=True, editable=False)
    # From its introduction.
    introduced = models.BooleanField(default=False, db_default=False, editable=False)
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, default="", db_default="")
    branch = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, default="", db_default="")
    commit = models.CharField(max_length=64, blank=True, default="", db_default="")
    project_profile = models.CharField(max_length=40, default="", db_default="", editable=False)
    # By the user's `profile: off`.
    paused = models.BooleanField(default=False, db_default=False, editable=False)
    # Spares an event the query for a change that is due to be told: there is none before this.
    news_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        default_permissions = ("view", "change")
        indexes = [
            models.Index(fields=["project", "id"], name="sessions_by_project"),
            models.Index(Coalesce("last_heard_at", "started_at"), "id", name="sessions_by_heard"),
            models.Index(fields=["outcome_at"], name="sessions_by_outcome"),
        ]
        constraints = [
            models.UniqueConstraint(name="one_session_per_key", fields=["caller", "key"]),
            models.CheckConstraint(name="session_has_a_key", condition=~Q(key="")),
            models.CheckConstraint(name="session_tier_is_known", condition=Q(tier__in=TIERS)),
        ]

    def __str__(self) -> str:
        return self.key

    def save(self, *arguments: Any, **options: Any) -> None:
        if not self._state.adding:
            return super().save(*arguments, **options)
        # A session always has a task.
        with transaction.atomic():
            super().save(*arguments, **options)
            self.task = self.tasks.create(profile=self.profile_id, started_at=self.started_at)
            return super().save(update_fields=["task"])

    @property
    def place(self) -> str:
        return " · ".join(filter(None, (self.project, self.branch)))

    @property
    def short_key(self) -> str:
        return self.key[:8] if _UUID.fullmatch(self.key) else self.key

    @property
    def title(self) -> str:
        return f"{self.place} · {self.short_key}" if self.place else self.key

    @property
    def state(self) -> State:
        return State.load(state_text.read(self.state_json)) if self.state_json else State()

    @state.setter
    def state(self, state: State) -> None:
        self.state_json = state_text.write(state.dump())
        at_rest = Activity.STOPPED if state.record.stopped else Activity.IDLE
        self.activity = Activity.WORKING if state.in_turn else at_rest

    @property
    def outcome_source(self) -> str | None:
        if self.outcome_at is None:
            return None
        return "verify" if self.outcome_at == self.verified_at else "posted"

    @property
    def fallback_profile_id(self) -> str:
        return self.caller.default_profile_id or self.project_profile or DEFAULT_PROFILE_ID

    @property
    def may_have_news(self) -> bool:
        return self.news_at is not None and self.news_at <= timezone.now()

    def has_run_out(self, now: datetime) -> bool:
        return self.assigned_until is not None and not self.is_assigned(now)

    def is_assigned(self, now: datetime) -> bool:
        return self.assigned_until is not None and now < self.assigned_until


class AnnouncedCall(models.Model):
    """A call to one of our MCP tools that a session's hook has told of, until it has ended."""

    # A keyed digest of the caller, and of the call's id or else its arguments.
    mark = models.CharField(max_length=64, db_index=True)
    # By name, since the session may not be stored yet.
    session = models.CharField(max_length=MAX_KEY_LENGTH)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"A call from {self.session}"
