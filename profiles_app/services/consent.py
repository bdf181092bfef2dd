"""Changes of profile: which apply at once, which wait for an operator, and the operator's answer.

A request waits if it raises the session's tier, or if the agent asks to leave work that binds it
(`Standing.binding`). A session has one waiting change at most, and every other status is final.

    What happens to a waiting change        Status      Session        Its hearing
    --------------------------------------  ----------  -------------  --------------------------
    the same party asks for it again        pending     as it was      due, once it has ended
    an operator confirms                    confirmed   as was asked   due
    an operator rejects                     rejected    as it was      due
    24 hours pass                           expired     as it was      due
    an operator assigns, or gives the tier  closed      as they chose  due
    an operator revokes the caller          closed      as it was      due
    the user's line replaces the agent's    replaced    by that line   due
    any other request replaces it           replaced    by that one    moot: the asker knows

    What happens to a hearing that is due                              Its hearing
    -----------------------------------------------------------------  --------------------------
    the main agent's event can carry a note, and no pause holds        told (`news.take_answer`)
    a request that applies at once undoes the decision                 moot

Every write here happens under the session's lock, which is what makes a decision happen once.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q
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
    Hearing,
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
        is_repeat = (earlier.profile_id, earlier.trigger) == (new.id, trigger)
        if earlier.expires_at <= now:
            _end(session, earlier, Status.EXPIRED, earlier.expires_at)
        elif is_repeat and proposed.widens:
            earlier.reason = _stored_reason(reason) or earlier.reason
            earlier.save(update_fields=["reason"])
            return earlier
        else:
            if (earlier.trigger, trigger) != (Trigger.HEAD, Trigger.USER):
                earlier.hearing = Hearing.MOOT
            _end(session, earlier, Status.REPLACED, now)
    if not proposed.widens:
        undone = Q(status=Status.CONFIRMED) & ~Q(profile=new.id)
        undone |= Q(status=Status.REJECTED, profile=new.id, is_of_tier=False)
        session.changes.filter(undone, hearing=Hearing.DUE).update(hearing=Hearing.MOOT)
        _apply(session, new, trigger, now, reason)
        return None
    change = PendingChange.objects.create(
        session=session,
        profile_id=new.id,
        trigger=trigger,
        reason=_stored_reason(reason),
        is_of_tier=proposed.old.id == new.id,
        fingerprint=proposed.fingerprint,
        requested_at=now,
        expires_at=now + PENDING_LIFETIME,
    )
    _expect_news(session, change.expires_at)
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


def raise_tier(session: Session, profile: Profile, operator: str) -> bool:
    """Give a session its profile's own tier. Unlike an assignment, this leaves its task alone."""
    with write_transaction():
        session, now = sessions.lock(session.caller, session.key), timezone.now()
        old = sessions.settle(session, now)
        if old.id != profile.id or old.tier.rank >= profile.tier.rank:
            return False
        session.tier = profile.tier.value
        session.save(update_fields=["profile", "tier"])
        reason = f"The tier was raised from {old.tier} to {profile.tier} by hand."
        if session.changes.waiting().filter(profile=profile.id).exists():
            _close(session, operator, reason)
        about = {"trigger": Trigger.OPERATOR.value, "operator": operator}
        writing.append([sessions.change_row(session, now, reason, old.id, **about)])
        mirror.write_on_commit()
    return True


def close_for(caller: Caller, operator: str) -> None:
    """A revoked caller's sessions send no more events, so their changes have no use."""
    with write_transaction():
        # Few changes wait. Asked for the caller's, SQLite would walk all of its sessions.
        waiting = PendingChange.objects.waiting().values_list("session__caller", "session__key")
        for key in sorted(key for owner, key in waiting if owner == caller.pk):
            _close(sessions.lock(caller, key), operator, "Its caller was revoked.")


def _close(session: Session, operator: str, reason: str) -> None:
    if change := session.changes.waiting().first():
        _end(session, change, Status.CLOSED, timezone.now(), operator, reason)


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
        now = timezone.now()
        _end(change.session, change, Status.CONFIRMED, now, operator, reason)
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
        _end(change.session, change, Status.REJECTED, timezone.now(), operator, reason)
    return change


def _lock_waiting(change: PendingChange) -> PendingChange:
    session = sessions.lock(Caller.objects.get(sessions=change.session_id), change.session.key)
    change = PendingChange.objects.get(pk=change.pk)
    change.session = session
    if change.current_status != Status.PENDING:
        by = f" by {change.decided_by}" if change.decided_by else ""
        raise Conflict(f"This change no longer waits: it is {change.current_status}{by}.")
    return change


def _end(
    session: Session,
    change: PendingChange,
    status: Status,
    at: datetime,
    operator: str = "",
    reason: str = "",
) -> None:
    change.status, change.decided_by = status, operator
    change.decided_at, change.decision_reason = at, _stored_reason(reason)
    change.save()
    if change.hearing == Hearing.DUE:
        # Not `at`: the next event may go to a server whose clock is behind.
        _expect_news(session, change.requested_at)


def _expect_news(session: Session, at: datetime) -> None:
    session.news_at = min(at, session.news_at or at)
    session.save(update_fields=["news_at"])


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
