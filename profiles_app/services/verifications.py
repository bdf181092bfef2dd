"""Keeping what `condensate verify` ran, on a session's current task and as its outcome."""

from typing import Any

from django.utils import timezone

from profiles_app.db.storage import write_transaction
from profiles_app.models import Session
from profiles_app.services import sessions, tasks


def record(session: Session, found: dict[str, Any]) -> bool:
    """Whether it is now the session's outcome. A posted one stands, and some verdicts give none."""
    with write_transaction():
        session, now = sessions.lock(session.caller, session.key), timezone.now()
        tasks.set_verification(session, found | {"verified_at": now.isoformat()})
        if session.outcome_source == "posted":
            return False
        is_settled = found["proof"] != "none" and not found.get("needs_review")
        if not is_settled and session.success is None:
            return False
        # An earlier verdict was on other code, so it goes even when this one gives no outcome.
        # The time still moves, since Effect finds by it what to count again.
        session.success = found["proof"] == "proven" if is_settled else None
        session.outcome_at = session.verified_at = now
        session.save(update_fields=["success", "outcome_at", "verified_at"])
        return is_settled
