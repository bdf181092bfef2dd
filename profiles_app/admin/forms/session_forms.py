"""Changing a session's profile."""

from django import forms

from ledger_app.pages import PlainForm
from profiles_app.models import MAX_REASON_LENGTH, Profile


def _assignable() -> list[tuple[str, str]]:
    profiles = Profile.objects.live().order_by("id")
    return [(profile.id, f"{profile.id} ({profile.definition.tier})") for profile in profiles]


class AssignForm(PlainForm):
    profile = forms.ChoiceField(label="New profile", choices=_assignable)
    reason = forms.CharField(
        label="Reason (optional)", required=False, max_length=MAX_REASON_LENGTH
    )
