"""Drawing a session's arm, keeping it, and measuring the session in it."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from guidance_core.findings import standing_of
from guidance_core.judge import State, custom_notes, reasons, standing, tasks
from guidance_core.judge.events import Event, Prompt, Stop, ToolEvent
from guidance_core.judge.profile import Profile, Tier
from guidance_core.judge.rules import SIGNALS, SWITCHES
from guidance_core.judge.stops import claim_check
from profiles_app import models
from profiles_app.db import statements
from profiles_app.effect.counting import OWNS_OUTCOME, SEND_BACKS
from profiles_app.models import ASSIGNMENT_LIFETIME, Enrolment, Session


def draw(session: Session, profile: Profile, now: datetime) -> Enrolment:
    """Keyed by the server's secret, so that nobody picks an arm by picking a session's name."""
    signal, percent = profile.hold_out_signal, profile.hold_out_percent
    lot = json.dumps([session.caller.name, session.key, profile.id, signal, percent])
    digest = salted_hmac("hold-out", lot, algorithm="sha256").digest()
    return Enrolment(
        session=session,
        profile_id=profile.id,
        signal=signal,
        percent=percent,
        held_out=int.from_bytes(digest) % 100 < percent,
        enrolled_at=now,
    )


@dataclass(frozen=True)
class Arm:
    """A session's place in an experiment, for the length of one event."""

    # Unsaved until the session's first work under the profile.
    enrolment: Enrolment
    # With the signal that the session was enrolled for, whatever the profile names now.
    profile: Profile
    # As they stood before the event. Work under another profile is no part of this experiment.
    tool_calls: int
    stops: int

    @property
    def is_unguided(self) -> bool:
        return self.enrolment.held_out and not self.profile.hold_out_signal

    def measure(self, state: State, event: Event, now: datetime, *, never_continue: bool) -> None:
        """The session must be locked."""
        if not isinstance(event, Prompt | ToolEvent | Stop):
            return
        row = self.enrolment
        row.tool_calls += state.tool_calls - self.tool_calls
        row.proven = _is_proven(self.profile, state)
        if state.stops > self.stops:
            row.stopped, row.unbacked_claim = True, claim_check.memory_of(state).is_unbacked
        if row.muted is not False:
            has_checks = bool(state.project.checks)
            row.muted = is_muted(self.profile, has_checks=has_checks, never_continue=never_continue)
        if row.away:
            row.away, row.returned_at = False, now
        row.save()


def _is_proven(profile: Profile, state: State) -> bool | None:
    stands = standing(profile, state)
    needs_review = tasks.needs_review(reasons.judged_items(stands, state))
    verdict = standing_of(stands.proof, stands.ruling, needs_review=needs_review)
    return {"proven": True, "unproven": False}.get(verdict)


def take_verdict(session: Session, state: State) -> None:
    """For one that has changed with no event. The session must be locked."""
    for row in session.enrolments.filter(profile_id=session.profile_id, away=False):
        row.proven = _is_proven(models.Profile.definition_of(row.profile_id), state)
        row.save()


def arm_of(session: Session, profile: Profile, state: State, now: datetime) -> Arm | None:
    """Costs no query under a profile with no hold-out."""
    if session.paused or not profile.hold_out_percent:
        return None
    stored = statements.find(Enrolment, session_id=session.pk, profile_id=profile.id)
    enrolment = stored or draw(session, profile, now)
    enrolled = replace(profile, hold_out_signal=enrolment.signal)
    return Arm(enrolment, enrolled, state.tool_calls, state.stops)


def is_muted(profile: Profile, *, has_checks: bool = False, never_continue: bool = False) -> bool:
    """Whether a tier, the site or a switch silences all that the hold-out would withhold.

    It asks nothing of what the agent did, so leaving such sessions out favours neither arm.
    """
    if profile.tier is Tier.OBSERVE:
        return True
    signals = {*profile.switches, *(custom_notes.as_rule(note).signal for note in profile.notes)}
    if profile.checklist is not None or has_checks:
        signals |= set(SIGNALS) - set(SWITCHES)
    silenced = set(settings.CONDENSATE_SITE.switched_off)
    if never_continue or profile.tier is not Tier.AUTONOMOUS:
        silenced |= SEND_BACKS
    if profile.hold_out_signal:
        return profile.hold_out_signal not in signals - silenced
    return bool(signals) and signals <= silenced


def may_have_moved(session: Session, before: dict[str, Any], *, has_line: bool) -> bool:
    """Whether this is its first event since a change of profile or a pause. It costs no query."""
    heard, until = before["last_heard_at"], session.assigned_until
    is_newly_assigned = heard and until and until - ASSIGNMENT_LIFETIME >= heard
    return bool(has_line or is_newly_assigned or session.profile_id != before["profile_id"])


def leave_others(session: Session) -> None:
    """Later outcomes are no part of the experiments that the locked session has gone from."""
    others = Enrolment.objects.filter(session=session, away=False)
    if not session.paused:
        others = others.exclude(profile_id=session.profile_id)
    for row in others.annotate(owns_outcome=OWNS_OUTCOME):
        if row.owns_outcome:
            row.kept_success, row.kept_source = session.success, session.outcome_source or "posted"
        row.away = True
        row.save()
