"""Keeping what `condensate verify` ran, on a session's current task and as its outcome."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.utils import timezone

from guidance_core.findings import ruling_of
from guidance_core.judge import record_verification
from guidance_core.judge.proof import linking
from profiles_app.db.storage import write_transaction
from profiles_app.effect import hold_out
from profiles_app.models import Session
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
        hold_out.take_verdict(session, state)
        # With nothing to prove, an earlier verdict on this code stays the outcome.
        return keep(session, found, now) and found["proof"] != "none"


def keep(session: Session, found: Mapping[str, Any], now: datetime) -> bool:
    """The session is locked, and its state has the verdict."""
    task = session.tasks.get(ended_at=None)
    kept = [*task.verifications, {**found, "verified_at": now.isoformat()}]
    task.verifications = kept[-_MOST_KEPT:]
    task.save(update_fields=["verifications"])
    # The judge may make less of it, when it knows of edits that were not verified.
    ruling = linking.ruling(session.state.evidence) or ruling_of(found)
    return tasks.take_outcome(session, task, ruling, now)
