"""What a person asks for at the agent's keyboard, and the answers. The session is locked."""

from datetime import datetime

from django.utils import timezone

from guidance_core.findings import STANDINGS, basis
from guidance_core.judge import State, standing, verdict_line
from guidance_core.judge.decisions import Kind
from guidance_core.judge.keyboard import OFF
from guidance_core.judge.profile import Profile
from ledger_app import words, writing
from ledger_app.models import Intervention, Outcome, WrongMark
from profiles_app.models import Session
from profiles_app.services import sessions


def paused_line(session: Session) -> str:
    again = "build" if session.profile_id == OFF else session.profile_id
    return f'guidance is off for this session. A line such as "profile: {again}" resumes it.'


def set_paused(session: Session, paused: bool, now: datetime, by: str = "the user") -> None:
    """Writes the ledger row, and leaves the session unsaved."""
    if session.paused == paused:
        return
    session.paused = paused
    row = sessions.ledger_row(
        session,
        now,
        hook_event="profile-mutation",
        signal=words.PAUSED if paused else words.RESUMED,
        kind=Kind.RECORD.value,
        outcome=Outcome.EMITTED,
        text=f"Guidance was {'paused' if paused else 'resumed'} by {by}.",
    )
    writing.append([row])


def verdict(session: Session, definition: Profile, state: State) -> str:
    """In step with the session's task, which outlasts an assignment or a checklist."""
    now, task = standing(definition, state), session.task
    if (task.proof, task.missing) == (now.proof, now.missing):
        return verdict_line(definition, state)
    proof = STANDINGS[task.standing]
    if session.has_run_out(timezone.now()):
        return f"{proof} when its assignment ran out."
    return f"{proof} before its profile changed."


def status(session: Session, definition: Profile, state: State) -> list[str]:
    lines = [f"profile {definition.id}, tier {definition.tier.value}."]
    lines.append(verdict(session, definition, state))
    if kind := basis(session.task.standing, verified=session.task.verified):
        lines[-1] += f" This verdict is {kind}."
    return [*lines, paused_line(session)] if session.paused else lines


def mark_wrong(session: Session) -> str:
    last = Intervention.objects.filter(
        caller=session.caller.name,
        session=session.key,
        kind__in=(Kind.NOTE.value, Kind.SEND_BACK.value),
        outcome=Outcome.EMITTED,
    ).last()
    if last is None:
        return "this session has had no note or send-back to mark."
    # An operator's earlier mark, with its reason, stands.
    by = f"{session.caller.name} (at the keyboard)"
    WrongMark.objects.get_or_create(row=last, defaults={"marked_by": by})
    return f"the last {last.kind} ({last.signal}) is marked as wrong."
