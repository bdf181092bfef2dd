from django.db import models

from profiles_app.models.changes import PendingChange


class OwedWebhook(models.Model):
    """A waiting change of which the team's chat has not been told yet."""

    change = models.OneToOneField(PendingChange, models.CASCADE, primary_key=True, related_name="+")
    tries = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Webhook for change {self.pk}"
