"""What has befallen a session between two of its events, and who is told of it."""

from dataclasses import dataclass
from datetime import datetime

from guidance_core.findings import lacking
from guidance_core.judge import State
from guidance_core.judge.decisions import Decision, Kind
from guidance_core.judge.events import Event, Stop
from guidance_core.lib.text import one_line
from ledger_app import words
from ledger_app.models import Intervention
from profiles_app.models import PendingChange, Proof, Session, Status
from profiles_app.services import consent, sessions


@dataclass(frozen=True)
class Footing:
    """What a session's last event was judged under, and how the session stood."""

    profile: str
    tier: str
    terms: str
    was_assigned: bool
    is_running: bool
    missing: list[str]

    @classmethod
    def of(cls, session: Session, state: State) -> "Footing":
        last_heard_at = session.last_heard_at
        is_open = state.in_turn or state.record.proof == Proof.UNPROVEN
        return cls(
            session.profile_id,
            session.tier,
            state.terms,
            was_assigned=last_heard_at is not None and session.is_assigned(last_heard_at),
            is_running=last_heard_at is not None and is_open,
            missing=lacking(state.record.missing),
        )

    def rows(self, session: Session, state: State, now: datetime) -> list[Intervention]:
        """The row for a change that no assignment made, so that nobody is released unseen."""
        if not self.is_running:
            return []
        if self.profile != session.profile_id:
            trigger = words.EXPIRED if self.was_assigned else words.DEFAULT_CHANGED
        elif self.tier != session.tier or self.terms not in ("", state.terms):
            trigger = words.PROFILE_EDITED
        else:
            return []
        lack = f"It was unproven, with {', '.join(self.missing)} missing." if self.missing else ""
        return [sessions.change_row(session, now, lack, self.profile, trigger=trigger)]


@dataclass(frozen=True)
class Answer:
    """An operator's decision on a change. It is a person's word, so no tier withholds it."""

    note: Decision
    # Without the operator's reason: the ledger holds only fixed wording.
    recorded: Decision
    notice: str


def take_answer(session: Session, event: Event) -> Answer | None:
    """The decision that this event can tell the agent of. The session is left unsaved."""
    can_hear = event.carries_note and not (event.subagent or isinstance(event, Stop))
    if not (session.has_unheard_decision and can_hear) or session.paused:
        return None
    session.has_unheard_decision = False
    change = consent.last_decision(session)
    if change is None or _is_overtaken(change, session):
        return None
    is_rejected = change.status == Status.REJECTED
    what = f'{change.status} the change to the profile "{change.profile_id}".'
    reason = f" Their reason: {one_line(change.decision_reason)}" if change.decision_reason else ""
    advice = f" Go on under {session.profile_id}, and do not ask again unless something is new."
    text = f"An operator {what}{advice if is_rejected else ''}"
    note, recorded = (Decision(words.DECISION, Kind.NOTE, told) for told in (text + reason, text))
    return Answer(note, recorded, notice=f"an operator {what}{reason}")


def _is_overtaken(change: PendingChange, session: Session) -> bool:
    """A later assignment has undone what was confirmed, or brought about what was rejected."""
    is_in_force = change.profile_id == session.profile_id
    if change.status != Status.REJECTED:
        return not is_in_force
    return is_in_force and session.tier == change.profile.definition.tier.value
