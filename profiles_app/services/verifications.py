"""Keeping what `condensate verify` ran, on a session's current task and as its outcome."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.utils import timezone

from guidance_core.findings import Ruling, ruling_of
from guidance_core.judge import record_verification
from profiles_app.db.storage import write_transaction
from profiles_app.models import Proof, Session
from profiles_app.services import sessions, tasks

_MOST_KEPT = 20


def record(session: Session, found: dict[str, Any]) -> bool:
    """One that was posted by itself. Returns whether it is now the session's outcome."""
    with write_transaction():
        session, now = sessions.lock(session.caller, session.key), timezone.now()
        state = tasks.load_state(session)
        before = replace(state.record)
        record_verification(state, sessions.settle(session, now), found)
        tasks.save(session, state, before, now)
        session.save()
        return keep(session, found, now)


def keep(session: Session, found: Mapping[str, Any], now: datetime) -> bool:
    """The session is locked, and its state has the verdict. A posted outcome stands."""
    task = session.tasks.get(ended_at=None)
    kept = [*task.verifications, {**found, "verified_at": now.isoformat()}]
    task.verifications = kept[-_MOST_KEPT:]
    task.save(update_fields=["verifications"])
    if session.outcome_source == "posted":
        return False
    success = {Ruling.PROVEN: True, Ruling.BROKEN: False}.get(ruling := ruling_of(found))
    if ruling is Ruling.UNSHOWN:
        # At a stop nobody has asked for proof, unless the task's checklist has.
        success = bool(found.get("at_stop")) and task.proof != Proof.UNPROVEN
    if success is not None or session.success is not None:
        # An earlier verdict was on other code, so it goes even when this one gives no outcome.
        # The time still moves, since Effect finds by it what to count again.
        session.success, session.outcome_at, session.verified_at = success, now, now
        session.save(update_fields=["success", "outcome_at", "verified_at"])
    return success is not None
