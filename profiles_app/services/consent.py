"""Changes of profile: which apply at once, which wait for an operator, and the operator's answer.

Every write here happens under the session's lock, which is what makes a decision happen once.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from guidance_core import documents
from guidance_core.judge import assign_task, standing
from guidance_core.judge.profile import Profile
from guidance_core.lib.errors import Conflict
from ledger_app import writing
from profiles_app.db.storage import write_transaction
from profiles_app.models import (
    ASSIGNMENT_LIFETIME,
    MAX_REASON_LENGTH,
    PENDING_LIFETIME,
    Assignment,
    Caller,
    PendingChange,
    Session,
    Status,
    Trigger,
)
from profiles_app.services import catalog, keyboard, mirror, sessions, tasks, webhook


@dataclass(frozen=True)
class Difference:
    """What a change would do to a session as it is now."""

    # With the tier that the session has, which may be below the profile's own.
    old: Profile
    new: Profile
    assigned_until: datetime | None
    # "tier", "checklist", both, or neither.
    widens: tuple[str, ...]

    @property
    def fields(self) -> dict[str, dict[str, Any]]:
        old, new = documents.dump(self.old), documents.dump(self.new)
        return {key: {"old": old[key], "new": new[key]} for key in old if old[key] != new[key]}

    @property
    def fingerprint(self) -> str:
        """Changes with either profile or the assignment, and not as the agent works on."""
        until = self.assigned_until and self.assigned_until.timestamp()
        shown = [documents.dump(self.old), documents.dump(self.new), until]
        return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()


class Stale(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "The profile or the session's assignment has changed meanwhile, so nothing was "
            "applied. Look at the new difference, and confirm that."
        )


def difference(change: PendingChange) -> Difference:
    trigger = Trigger(change.trigger)
    return _compare(change.session, change.profile.definition, trigger, timezone.now())


def _compare(session: Session, new: Profile, trigger: Trigger, now: datetime) -> Difference:
    old = sessions.settle(session, now)
    widens = []
    if new.tier.rank > old.tier.rank:
        widens.append("tier")
    if trigger == Trigger.HEAD and new.id != old.id and standing(old, session.state).binding:
        widens.append("checklist")
    return Difference(old, new, session.assigned_until, tuple(widens))


def set_mode(
    caller: Caller, key: str, profile_name: str, reason: str = "", *, can_verify: bool = False
) -> PendingChange | None:
    """Return the change if it has to wait, or None if it was applied."""
    with write_transaction():
        new = catalog.find(profile_name)
        session = sessions.lock(caller, key)
        if can_verify:
            session.can_verify = True
            session.save(update_fields=["can_verify"])
        return request(session, new, Trigger.HEAD, reason, timezone.now())


def request(
    session: Session, new: Profile, trigger: Trigger, reason: str, now: datetime
) -> PendingChange | None:
    """As `set_mode`, for a session that is already locked."""
    proposed = _compare(session, new, trigger, now)
    if earlier := session.changes.filter(status=Status.PENDING).first():
        expired = earlier.expires_at <= now
        if proposed.widens and earlier.profile_id == new.id and not expired:
            return earlier
        earlier.status = Status.EXPIRED if expired else Status.REPLACED
        earlier.decided_at = min(now, earlier.expires_at)
        earlier.save()
    if not proposed.widens:
        _apply(session, new, trigger, now, reason)
        return None
    change = PendingChange.objects.create(
        session=session,
        profile_id=new.id,
        trigger=trigger,
        reason=_stored_reason(reason),
        fingerprint=proposed.fingerprint,
        requested_at=now,
        expires_at=now + PENDING_LIFETIME,
    )
    webhook.announce_on_commit(change)
    return change


def assign(session: Session, profile_name: str, operator: str, reason: str = "") -> None:
    """An operator's own change, which needs nobody's confirmation."""
    with write_transaction():
        session = sessions.lock(session.caller, session.key)
        now = timezone.now()
        sessions.settle(session, now)
        new = catalog.find(profile_name)
        keyboard.set_paused(session, False, now, by=operator)
        _close(session, operator, f"The profile was set to {new.id} by hand.")
        _apply(session, new, Trigger.OPERATOR, now, reason, operator)


def close_for(caller: Caller, operator: str) -> None:
    """A revoked caller's sessions send no more events, so their changes have no use."""
    with write_transaction():
        # Few changes wait. Asked for the caller's, SQLite would walk all of its sessions.
        waiting = PendingChange.objects.waiting().values_list("session__caller", "session__key")
        for key in sorted(key for owner, key in waiting if owner == caller.pk):
            _close(sessions.lock(caller, key), operator, "Its caller was revoked.")


def _close(session: Session, operator: str, reason: str) -> None:
    session.changes.waiting().update(
        status=Status.CLOSED, decided_by=operator, decided_at=timezone.now(), decision_reason=reason
    )


def last_decision(session: Session) -> PendingChange | None:
    # Chosen here and not in SQL, so that a list can prefetch the changes.
    decisions = (Status.CONFIRMED, Status.REJECTED)
    decided = (change for change in session.changes.all() if change.status in decisions)
    return max(decided, key=lambda change: change.pk, default=None)


def confirm(
    change: PendingChange, operator: str, *, fingerprint: str = "", reason: str = ""
) -> PendingChange:
    """Apply the difference that has this fingerprint; with none, the one first asked for."""
    with write_transaction():
        change = _lock_waiting(change)
        # Refuses a profile that was deleted while the change waited.
        catalog.find(change.profile_id)
        current = difference(change)
        if current.fingerprint != (fingerprint or change.fingerprint):
            raise Stale
        now = _decide(change, Status.CONFIRMED, operator, reason)
        _apply(
            change.session,
            current.new,
            Trigger.CONFIRMED,
            now,
            change.reason,
            operator,
            change.requested_at,
        )
    return change


def reject(change: PendingChange, operator: str, *, reason: str = "") -> PendingChange:
    with write_transaction():
        change = _lock_waiting(change)
        _decide(change, Status.REJECTED, operator, reason)
    return change


def _lock_waiting(change: PendingChange) -> PendingChange:
    session = sessions.lock(Caller.objects.get(sessions=change.session_id), change.session.key)
    change = PendingChange.objects.get(pk=change.pk)
    change.session = session
    if change.current_status != Status.PENDING:
        by = f" by {change.decided_by}" if change.decided_by else ""
        raise Conflict(f"This change no longer waits: it is {change.current_status}{by}.")
    return change


def _decide(change: PendingChange, status: Status, operator: str, reason: str) -> datetime:
    change.status, change.decided_by = status, operator
    change.decided_at, change.decision_reason = timezone.now(), _stored_reason(reason)
    change.save()
    change.session.has_unheard_decision = True
    change.session.save(update_fields=["has_unheard_decision"])
    return change.decided_at


def _apply(
    session: Session,
    new: Profile,
    trigger: Trigger,
    now: datetime,
    reason: str,
    operator: str = "",
    asked_at: datetime | None = None,
) -> None:
    old_id, reason = session.profile_id, _stored_reason(reason)
    earlier = tasks.load_state(session)
    state = assign_task(earlier, new, asked_at=(asked_at or now).timestamp())
    session.profile_id, session.tier = new.id, new.tier.value
    session.assigned_until = now + ASSIGNMENT_LIFETIME
    tasks.save(session, state, earlier.record, now)
    session.save()
    Assignment.objects.update_or_create(
        session=session,
        defaults={
            "profile_id": new.id,
            "tier": new.tier.value,
            "trigger": trigger,
            "reason": reason,
            "operator": operator,
            "assigned_at": now,
        },
    )
    about = {"trigger": trigger.value}
    if operator:
        about["confirmed_by" if trigger == Trigger.CONFIRMED else "operator"] = operator
    writing.append([sessions.change_row(session, now, reason, old_id, **about)])
    mirror.write_on_commit()


def _stored_reason(reason: str) -> str:
    return writing.storable(reason[:MAX_REASON_LENGTH])
