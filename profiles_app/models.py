import json
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from profiles_app import documents
from profiles_app.judge import State
from profiles_app.judge.builtin import BUILTIN_PROFILES, DEFAULT_PROFILE_ID
from profiles_app.judge.profile import Profile as Definition
from profiles_app.judge.profile import Tier

ASSIGNMENT_LIFETIME = timedelta(hours=6)
PENDING_LIFETIME = timedelta(hours=24)
MAX_KEY_LENGTH = 255
MAX_REASON_LENGTH = 500

TIERS = [tier.value for tier in Tier]
TIER_CHOICES = [(tier, tier) for tier in TIERS]


class Trigger(models.TextChoices):
    HEAD = "head-requested", "set_mode"
    USER = "user-requested", "the user's profile: line"
    OPERATOR = "operator", "an operator"
    CONFIRMED = "operator-confirmed", "an operator's confirmation"


class Proof(models.TextChoices):
    PROVEN = "proven"
    UNPROVEN = "unproven"
    NONE = "none"


class Status(models.TextChoices):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    REPLACED = "replaced"
    EXPIRED = "expired"


class ProfileQuerySet(models.QuerySet["Profile"]):
    def live(self) -> "ProfileQuerySet":
        """Those that can be listed or chosen. A past session may still name any other."""
        return self.filter(deleted_at__isnull=True)

    def custom(self) -> "ProfileQuerySet":
        return self.filter(document__isnull=False)


class Profile(models.Model):
    id = models.CharField(primary_key=True, max_length=documents.MAX_ID_LENGTH)
    # Null for a built-in profile, whose row exists only for foreign keys to point at.
    document = models.JSONField(null=True)
    updated_at = models.DateTimeField(auto_now=True)
    # Counts saves, so that a form opened before another's save cannot overwrite it.
    version = models.PositiveIntegerField(default=0)
    # Past sessions and decisions still name a deleted profile, so its row stays.
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = ProfileQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="builtin_ids_are_reserved",
                condition=Q(id__in=sorted(BUILTIN_PROFILES), document__isnull=True)
                | ~Q(id__in=sorted(BUILTIN_PROFILES)) & Q(document__isnull=False),
            ),
            models.CheckConstraint(name="profile_id_is_lower_case", condition=Q(id=Lower("id"))),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def builtin(self) -> bool:
        return self.id in BUILTIN_PROFILES

    @property
    def definition(self) -> Definition:
        if self.builtin:
            return self.definition_of(self.id)
        return documents.parse_stored(json.dumps(self.document))

    @classmethod
    def definition_of(cls, profile_id: str) -> Definition:
        """Costs no query for a built-in profile."""
        if builtin := BUILTIN_PROFILES.get(profile_id):
            return replace(builtin, tier=settings.CONDENSATE_CONSENT_TIER)
        return cls.objects.get(pk=profile_id).definition

    def revise(self, definition: Definition | None, saved_by: str) -> None:
        """Save the next version, or with None delete it. The row must be locked, or new."""
        document = documents.dump(definition) if definition else None
        self.document = document or self.document
        self.deleted_at = None if document else timezone.now()
        self.version += 1
        self.save()
        self.revisions.create(version=self.version, document=document, saved_by=saved_by[:150])


class ProfileRevision(models.Model):
    """A custom profile as one save left it."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="revisions")
    version = models.PositiveIntegerField()
    # Null for the revision that deleted it.
    document = models.JSONField(null=True)
    saved_by = models.CharField(max_length=150, blank=True)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="one_revision_per_version", fields=["profile", "version"])
        ]

    def __str__(self) -> str:
        return f"{self.profile_id}, version {self.version}"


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
    # Falls with the profile's tier, and rises only by an assignment.
    tier = models.CharField(max_length=16, choices=TIER_CHOICES)
    assigned_until = models.DateTimeField(null=True, blank=True)
    proof = models.CharField(max_length=16, choices=Proof, default=Proof.NONE)
    missing = models.JSONField(default=list, blank=True)
    # JSON as text, since jsonb refuses a NUL in a checklist's label.
    state_json = models.TextField(blank=True, editable=False)
    started_at = models.DateTimeField(default=timezone.now)
    last_heard_at = models.DateTimeField(null=True, blank=True)
    # The task's real result, as last posted.
    success = models.BooleanField(null=True, blank=True)
    outcome_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_permissions = ("view", "change")
        constraints = [
            models.UniqueConstraint(name="one_session_per_key", fields=["caller", "key"]),
            models.CheckConstraint(name="session_has_a_key", condition=~Q(key="")),
            models.CheckConstraint(name="session_tier_is_known", condition=Q(tier__in=TIERS)),
            models.CheckConstraint(name="proof_is_known", condition=Q(proof__in=Proof.values)),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def state(self) -> State:
        return State.load(json.loads(self.state_json)) if self.state_json else State()

    @state.setter
    def state(self, state: State) -> None:
        self.state_json = json.dumps(state.dump(), separators=(",", ":"))

    def is_assigned(self, now: datetime) -> bool:
        return self.assigned_until is not None and now < self.assigned_until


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


class Enrolment(models.Model):
    """A session's arm in a profile's hold-out, and how it has fared under that profile."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="enrolments", db_index=False)
    # These three name the experiment, as it stood at the session's first event in it.
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="enrolments")
    signal = models.CharField(max_length=64, blank=True)
    percent = models.PositiveSmallIntegerField()
    held_out = models.BooleanField()
    enrolled_at = models.DateTimeField(default=timezone.now)
    stopped = models.BooleanField(default=False)
    # Null without a checklist.
    proven = models.BooleanField(null=True)
    unbacked_claim = models.BooleanField(default=False)
    # Big, because the database squares it.
    tool_calls = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="one_arm_per_profile", fields=["session", "profile"])
        ]

    def __str__(self) -> str:
        return f"{self.session}: {'held out' if self.held_out else 'guided'}"


class Effect(Enrolment):
    """Gives the console's Effect page its address and its right."""

    class Meta:
        proxy = True
        default_permissions = ("view",)


class PendingChangeQuerySet(models.QuerySet["PendingChange"]):
    def waiting(self) -> "PendingChangeQuerySet":
        return self.filter(status=Status.PENDING, expires_at__gt=timezone.now())


class PendingChange(models.Model):
    """A change of profile that widens authority, and what became of it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="changes")
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="changes")
    trigger = models.CharField(max_length=32, choices=Trigger)
    reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    # Of the difference as it stood when the change was asked for.
    fingerprint = models.CharField(max_length=64)
    requested_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    # No timer marks a row as expired: read `current_status`, and filter with `waiting`.
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    decision_reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)

    objects = PendingChangeQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("confirm_pendingchange", "Can confirm or reject a pending change")]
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


class SignInLink(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    secret_hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"
