"""What changes a session's profile before its event is judged: an introduction, a `profile:` line.

Both are rare, so they take the session's lock.
"""

from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from guidance_core.judge import State, conversations, is_heeded, profile_line, start_task
from guidance_core.judge.events import Prompt
from guidance_core.judge.keyboard import OFF, is_bare
from profiles_app.db.storage import write_transaction
from profiles_app.models import PendingChange, Session, Trigger
from profiles_app.services import catalog, consent, gaps, introductions, keyboard, sessions, tasks
from profiles_app.services.incoming import Incoming


@dataclass
class Opened:
    session: Session
    has_line: bool = False
    took_introduction: bool = False
    waiting: PendingChange | None = None
    notices: list[str] = field(default_factory=list)


def open_for(session: Session, incoming: Incoming) -> Opened:
    event, site = incoming.event, settings.CONDENSATE_SITE
    requested = profile_line(event, catalog.CustomIds())
    if requested is None and not _is_introduction_due(session, incoming):
        return Opened(session)
    with write_transaction():
        session, now = sessions.lock(session.caller, session.key), timezone.now()
        opened, state = Opened(session), session.state
        if not is_heeded(state, event, site=site, now=now.timestamp()):
            return opened
        gaps.account_for(session, state, now, client_missed=incoming.client_missed)
        session.engine = incoming.engine
        if incoming.introduction is not None and _is_introduction_due(session, incoming):
            opened.took_introduction = True
            opened.notices += introductions.take(session, state, incoming.introduction)
            session.state = state
        if requested is not None and isinstance(event, Prompt):
            opened.has_line = True
            _obey(opened, state, event, requested, now, may_answer=incoming.may_answer)
        session.save()
    return opened


def _is_introduction_due(session: Session, incoming: Incoming) -> bool:
    return incoming.introduction is not None and introductions.is_due(
        session, session.state, incoming.event, settings.CONDENSATE_SITE
    )


def _obey(
    opened: Opened, state: State, event: Prompt, name: str, now: datetime, *, may_answer: bool
) -> None:
    session, was_paused = opened.session, opened.session.paused
    if name == OFF:
        keyboard.set_paused(session, True, now)
        return
    try:
        wanted = catalog.find(name)
    except catalog.UnknownProfile as error:
        opened.notices.append(str(error))
        return
    # First, so that an earlier conversation's task is put aside as it stood.
    conversations.hand_over(state, event, site=settings.CONDENSATE_SITE)
    fresh = start_task(state)
    fresh.record.profile = state.record.profile or wanted.id
    tasks.save(session, fresh, state.record, now)
    session.last_heard_at = now
    keyboard.set_paused(session, False, now)
    opened.waiting = consent.request(session, wanted, Trigger.USER, "", now)
    if was_paused:
        opened.notices.append(f"guidance is back on, under {session.profile_id}.")
    elif may_answer and is_bare(event.text) and not opened.waiting:
        opened.notices.append(f"the profile is now {wanted.id}.")
