"""Sessions in hold-outs."""

from django.db import models
from django.utils import timezone

from profiles_app.models.profiles import Profile
from profiles_app.models.sessions import Session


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
