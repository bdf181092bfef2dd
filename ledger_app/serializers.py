from typing import Any

from rest_framework import serializers

from ledger_app.models import Intervention


class InterventionSerializer(serializers.ModelSerializer[Intervention]):
    """A row as the API and the JSONL mirror give it."""

    class Meta:
        model = Intervention
        fields = (
            "id",
            "time",
            "caller",
            "session",
            "engine",
            "profile",
            "hook_event",
            "signal",
            "kind",
            "outcome",
            "reason",
            "text",
            "mode_change",
        )

    def to_representation(self, instance: Intervention) -> dict[str, Any]:
        row = super().to_representation(instance)
        if instance.mode_change is None:
            del row["mode_change"]
        return row
