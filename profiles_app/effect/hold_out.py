"""Drawing a session's arm, keeping it, and measuring the session in it."""

import json
from dataclasses import dataclass, replace
from datetime import datetime

from django.utils.crypto import salted_hmac

from guidance_core.judge import State, standing
from guidance_core.judge.profile import Profile
from profiles_app.models import Enrolment, Session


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

    enrolment: Enrolment
    # With the signal that the session was enrolled for, whatever the profile names now.
    profile: Profile
    # As they stood before the event. Work under another profile is no part of this experiment.
    tool_calls: int
    stops: int

    def measure(self, state: State) -> None:
        row, proof = self.enrolment, standing(self.profile, state).proof
        measures = {
            "tool_calls": row.tool_calls + state.tool_calls - self.tool_calls,
            "proven": None if proof == "none" else proof == "proven",
        }
        if state.stops > self.stops:
            measures |= {"stopped": True, "unbacked_claim": state.unbacked_claim}
        if changed := {name: new for name, new in measures.items() if new != getattr(row, name)}:
            Enrolment.objects.filter(pk=row.pk).update(**changed)


def arm_of(session: Session, profile: Profile, state: State, now: datetime) -> Arm | None:
    """The session must be locked. Costs no query under a profile with no hold-out."""
    if not profile.hold_out_percent:
        return None
    try:
        enrolment = Enrolment.objects.get(session=session, profile_id=profile.id)
    except Enrolment.DoesNotExist:
        enrolment = draw(session, profile, now)
        enrolment.save()
    enrolled = replace(profile, hold_out_signal=enrolment.signal)
    return Arm(enrolment, enrolled, state.tool_calls, state.stops)
