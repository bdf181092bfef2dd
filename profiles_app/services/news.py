"""What has befallen a session between two of its events, and who is told of it."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from guidance_core.findings import lacking
from guidance_core.judge import State
from guidance_core.judge.decisions import Decision, Kind
from guidance_core.judge.events import Event, Stop
from guidance_core.lib.text import one_line
from ledger_app import words
from ledger_app.models import Intervention
from profiles_app.db import statements
from profiles_app.models import Hearing, PendingChange, Proof, Session, Status
from profiles_app.services import sessions

_ENDINGS: dict[str, str] = {
    Status.CONFIRMED: "An operator confirmed {change}.",
    Status.REJECTED: "An operator rejected {change}.",
    Status.EXPIRED: "Nobody answered in time, so {change} no longer waits.",
    Status.CLOSED: "An operator closed the request for {change}.",
    Status.REPLACED: "The user named a profile, so your request for {change} no longer waits.",
}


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
    """How changes that waited have ended. The agent asked, so no tier withholds it."""

    changes: list[PendingChange]
    note: Decision
    # Without the operators' reasons: the ledger holds only fixed wording.
    recorded: Decision
    notice: str

    def mark_told(self) -> None:
        """The session is locked."""
        for change in self.changes:
            # An expiry that was told is final, also for a server whose clock is behind.
            change.status, change.hearing = change.current_status, Hearing.TOLD
            change.save(update_fields=["status", "hearing"])


def take_answer(session: Session, event: Event) -> Answer | None:
    """All that this event can tell the agent of. The session is settled, and left unsaved."""
    can_hear = event.carries_note and not (event.subagent or isinstance(event, Stop))
    if not (session.may_have_news and can_hear) or session.paused:
        return None
    ended = list(session.changes.filter(hearing=Hearing.DUE).order_by("pk"))
    waiting = ended.pop() if ended and ended[-1].current_status == Status.PENDING else None
    session.news_at = waiting.expires_at if waiting else None
    if not ended:
        return None
    endings = [_ending(change) for change in ended]
    told = " ".join(ending + _reason(one) for ending, one in zip(endings, ended, strict=True))
    footing = _what_holds(session, ended[-1], waiting)
    return Answer(
        ended,
        note=Decision(words.DECISION, Kind.NOTE, f"{told} {footing}"),
        recorded=Decision(words.DECISION, Kind.NOTE, " ".join([*endings, footing])),
        notice=told[0].lower() + told[1:],
    )


def put_back(session: Session) -> None:
    """The answer that was taken could not be delivered. The session is locked."""
    session.news_at = timezone.now()
    statements.update(session, ("news_at",))


def _ending(change: PendingChange) -> str:
    name = change.profile_id
    asked = f'a higher tier under "{name}"' if change.is_of_tier else f'the profile "{name}"'
    return _ENDINGS[change.current_status].format(change=f"the change to {asked}")


def _reason(change: PendingChange) -> str:
    reason = one_line(change.decision_reason)
    if reason and change.status != Status.CLOSED:
        return f' Their reason: "{reason}"'
    return reason and f" {reason}"


def _what_holds(session: Session, last: PendingChange, waiting: PendingChange | None) -> str:
    holds = f"Go on under {session.profile_id}, at the tier {session.tier}."
    if waiting:
        return f'{holds} The request for "{waiting.profile_id}" still waits.'
    if last.status == Status.REJECTED:
        return f"{holds} Do not ask again unless something is new."
    return holds
