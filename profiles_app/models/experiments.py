"""Sessions in hold-outs."""

from django.db import models
from django.utils import timezone

from profiles_app.models.profiles import Profile
from profiles_app.models.sessions import Session


class Enrolment(models.Model):
    """A session's arm in a profile's hold-out, and how it has fared under that profile."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="enrolments", db_index=False)
    # These three name the experiment, as it stood at the session's first work in it.
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="enrolments")
    signal = models.CharField(max_length=64, blank=True)
    percent = models.PositiveSmallIntegerField()
    held_out = models.BooleanField()
    enrolled_at = models.DateTimeField(default=timezone.now)
    stopped = models.BooleanField(default=False)
    # Null without a checklist.
    proven = models.BooleanField(null=True)
    unbacked_claim = models.BooleanField(default=False)
    tool_calls = models.PositiveBigIntegerField(default=0)
    # Its tier or the site let it be told nothing, in either arm. Null before its first work.
    muted = models.BooleanField(null=True)
    # It was last heard paused or under another profile.
    away = models.BooleanField(default=False, db_default=False)
    returned_at = models.DateTimeField(null=True)
    # The outcome that it had earned here when it went away. The session's own may be replaced.
    kept_success = models.BooleanField(null=True)
    kept_source = models.CharField(max_length=16, default="", db_default="")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="one_arm_per_profile", fields=["session", "profile"])
        ]

    def __str__(self) -> str:
        return f"{self.session}: {'held out' if self.held_out else 'guided'}"


class Subtotals(models.Model):
    """One row, which spares the Effect page counting old sessions again. It is safe to delete."""

    counted_at = models.DateTimeField()
    blocks = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Subtotals of {self.counted_at}"


class Effect(Enrolment):
    """Gives the console's Effect page its address and its right."""

    class Meta:
        proxy = True
        default_permissions = ("view",)
