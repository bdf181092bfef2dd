"""What a person asks for at the agent's keyboard, and the answers. The session is locked."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from guidance_core.engines.base import without_paste_tags
from guidance_core.judge import State, standing, verdict_line
from guidance_core.judge.decisions import Kind
from guidance_core.judge.events import Event, Prompt
from guidance_core.judge.keyboard import OFF, requested_command, requested_profile, without_request
from guidance_core.judge.profile import Profile
from guidance_core.judge.state import digest
from ledger_app import words, writing
from ledger_app.models import Intervention, Outcome, WrongMark
from profiles_app.models import Proof, Session
from profiles_app.services import sessions

_MOST_SCHEDULED = 100


def note_scheduled(session: Session, prompts: Sequence[str]) -> None:
    """Only a person may pause guidance or call it wrong."""
    texts = map(without_paste_tags, prompts[:_MOST_SCHEDULED])
    barred = (t for t in texts if requested_profile(t) == OFF or requested_command(t) == "wrong")
    session.scheduled = " ".join(map(_mark, barred))


def is_scheduled(session: Session, event: Event) -> bool:
    return isinstance(event, Prompt) and _mark(event.text) in session.scheduled


def _mark(prompt: str) -> str:
    # An engine may list only the start of a long one.
    return digest(settings.CONDENSATE_SITE.digest_key, prompt.strip()[:200])


def is_bare(event: Event) -> bool:
    """Whether the prompt is `/condensate` with no brief."""
    typed = event.text.strip() if isinstance(event, Prompt) else ""
    return typed.startswith("/") and not without_request(typed).strip()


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
    """In step with the session's `proof`, which outlasts an assignment or a checklist."""
    now = standing(definition, state)
    if (session.proof, session.missing) == (now.proof, now.missing):
        return verdict_line(definition, state)
    proof = "nothing to prove" if session.proof == Proof.NONE else session.proof
    if session.has_run_out(timezone.now()):
        return f"{proof} when its assignment ran out."
    return f"{proof} before its profile changed."


def status(session: Session, definition: Profile, state: State) -> list[str]:
    lines = [f"profile {definition.id}, tier {definition.tier.value}."]
    lines.append(verdict(session, definition, state))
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
