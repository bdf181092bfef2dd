"""Changing a session's profile."""

from datetime import datetime

from django import forms
from django.utils.text import get_text_list

from guidance_core.findings import lacking
from guidance_core.judge import standing
from guidance_core.judge.profile import Tier
from ledger_app.forms import PlainForm
from profiles_app.models import MAX_REASON_LENGTH, Profile, Proof, Session
from profiles_app.services import sessions


def _assignable() -> list[tuple[str, str]]:
    profiles = Profile.objects.live().order_by("id")
    return [(profile.id, f"{profile.id} ({profile.definition.tier})") for profile in profiles]


class AssignForm(PlainForm):
    profile = forms.ChoiceField(label="New profile", choices=_assignable)
    reason = forms.CharField(
        label="Reason (optional)", required=False, max_length=MAX_REASON_LENGTH
    )


def release_warning(session: Session, now: datetime) -> str:
    """For a running session that the wrong choice would let stop without its proof."""
    if (
        session.task.proof != Proof.UNPROVEN
        or not sessions.running(now).filter(pk=session.pk).exists()
    ):
        return ""
    state, owed = session.state, set(session.task.missing)
    profiles = (row.definition for row in Profile.objects.live().order_by("id"))
    holds = {
        profile.id: profile.tier is Tier.AUTONOMOUS
        and owed <= set(standing(profile, state).missing)
        for profile in profiles
    }
    if all(holds.values()):
        return ""
    keep = get_text_list([name for name in holds if holds[name]], "or")
    which = f"Any profile but {keep}" if keep else "Any change"
    missing = ", ".join(lacking(session.task.missing))
    lack = f"This session is running and unproven. Missing: {missing}."
    return f"{lack} {which} releases it, so the agent may stop without that proof."
