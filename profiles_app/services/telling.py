"""The ledger's rows for what an event told the agent, or would have. The session is locked."""

from dataclasses import replace
from datetime import datetime

from guidance_core.judge.decisions import Decision, Kind, Suppressed, Verdict
from ledger_app import follow_through, writing
from ledger_app.models import Intervention, Outcome
from profiles_app.models import Session
from profiles_app.services import gaps, news, sessions


def write(
    session: Session,
    hook_event: str,
    verdict: Verdict,
    answer: news.Answer | None,
    earlier: list[Intervention],
    now: datetime,
) -> None:
    if answer:
        answer.mark_told()
    writing.append(
        [*earlier, _row(session, hook_event, answer.recorded, now)] if answer else earlier
    )
    # First, since a follow-up is about an earlier row and this event may repeat its signal.
    for follow_up in verdict.follow_ups:
        follow_through.settle(
            session.caller.name, session.key, follow_up.signal, followed=follow_up.followed
        )
    rows = [_row(session, hook_event, decision, now) for decision in verdict.decisions]
    writing.append(rows)
    follow_through.watch(
        [row for row, decision in zip(rows, verdict.decisions, strict=True) if decision.watched]
    )


def withhold(session: Session, verdict: Verdict, answer: news.Answer | None) -> None:
    """The client has gone. The state says that the agent was told, so it has a gap."""
    if answer:
        news.put_back(session)
    for place, decision in enumerate(verdict.decisions):
        if decision.kind is not Kind.RECORD and not decision.suppressed:
            verdict.decisions[place] = replace(decision, suppressed=Suppressed.UNDELIVERABLE)
            gaps.note_drop(session.caller.token_hash or "", session.key)


def _row(session: Session, hook_event: str, decision: Decision, now: datetime) -> Intervention:
    return sessions.ledger_row(
        session,
        now,
        hook_event=hook_event,
        signal=decision.signal,
        kind=decision.kind.value,
        outcome=Outcome.SUPPRESSED if decision.suppressed else Outcome.EMITTED,
        reason=decision.suppressed.value if decision.suppressed else "",
        text=decision.text,
    )
