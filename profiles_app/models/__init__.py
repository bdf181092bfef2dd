"""The models, in a module for each subject. Import them from here."""

from profiles_app.models.access import Caller, SignInLink
from profiles_app.models.changes import (
    ASSIGNMENT_LIFETIME,
    MAX_REASON_LENGTH,
    PENDING_LIFETIME,
    Assignment,
    Hearing,
    PendingChange,
    PendingChangeQuerySet,
    Status,
    Trigger,
)
from profiles_app.models.experiments import Effect, Enrolment, Subtotals
from profiles_app.models.profiles import Profile, ProfileQuerySet, ProfileRevision
from profiles_app.models.sessions import (
    MAX_KEY_LENGTH,
    MAX_NAME_LENGTH,
    TIER_CHOICES,
    TIERS,
    AnnouncedCall,
    Proof,
    Session,
)
from profiles_app.models.tasks import Task
from profiles_app.models.webhooks import OwedWebhook

__all__ = [
    "ASSIGNMENT_LIFETIME",
    "MAX_KEY_LENGTH",
    "MAX_NAME_LENGTH",
    "MAX_REASON_LENGTH",
    "PENDING_LIFETIME",
    "TIERS",
    "TIER_CHOICES",
    "AnnouncedCall",
    "Assignment",
    "Caller",
    "Effect",
    "Enrolment",
    "Hearing",
    "OwedWebhook",
    "PendingChange",
    "PendingChangeQuerySet",
    "Profile",
    "ProfileQuerySet",
    "ProfileRevision",
    "Proof",
    "Session",
    "SignInLink",
    "Status",
    "Subtotals",
    "Task",
    "Trigger",
]
