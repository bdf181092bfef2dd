"""Locking a session, and working out the profile and tier that it has now."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.db import IntegrityError
from django.db.models import Case, CharField, F, QuerySet, Value, When
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from guidance_core.judge.builtin import DEFAULT_PROFILE_ID
from guidance_core.judge.decisions import Kind
from guidance_core.judge.profile import Profile, Tier
from guidance_core.lib.errors import Refused
from ledger_app.models import Intervention, Outcome
from ledger_app.writing import storable
from profiles_app import models
from profiles_app.db import statements
from profiles_app.db.storage import write_transaction
from profiles_app.models import MAX_KEY_LENGTH, Caller, Session

# No engine says that a session is over, and one long test run sends no event meanwhile.
RUNNING_FOR = timedelta(minutes=30)


def check_key(key: str) -> None:
    if not key.strip():
        raise Refused("The session's name is empty.")
    if len(key) > MAX_KEY_LENGTH:
        raise Refused(
            f"The session's name has {len(key)} characters; the most is {MAX_KEY_LENGTH}."
        )
    if storable(key) != key:
        raise Refused("The session's name holds a NUL or a lone surrogate.")


def read(caller: Caller, key: str) -> Session:
    """The caller's session, made if it is new."""
    session = statements.find(Session, caller_id=caller.pk, key=key)
    if session is None:
        with write_transaction():
            return lock(caller, key)
    session.caller = caller
    return session


def lock(caller: Caller, key: str) -> Session:
    """As `read`, and locked until the transaction ends. An event under way is judged again."""
    check_key(key)
    session = statements.find(Session, lock=True, caller_id=caller.pk, key=key)
    if session is None:
        fallback = models.Profile.definition_of(caller.fallback_profile_id)
        try:
            return Session.objects.create(
                caller=caller, key=key, profile_id=fallback.id, tier=fallback.tier.value
            )
        except IntegrityError:
            # Another first event of this session got there first.
            session = Session.objects.select_for_update().get(caller_id=caller.pk, key=key)
    session.caller, session.version = caller, session.version + 1
    statements.update(session, ("version",))
    return session


def settle(session: Session, now: datetime) -> Profile:
    """Bring the session's profile and tier up to date, unsaved, and return what it is judged under.

    Only an operator raises a tier, so whatever else has changed can only lower it here.
    """
    if not session.is_assigned(now):
        session.profile_id = session.fallback_profile_id
    definition = models.Profile.definition_of(session.profile_id)
    tier = min(Tier(session.tier), definition.tier, key=lambda tier: tier.rank)
    session.tier = tier.value
    return replace(definition, tier=tier)


def profile_in_force(now: datetime) -> Case:
    """The profile id that `settle` would give, as an expression for a query over sessions."""
    return Case(
        When(assigned_until__gt=now, then=F("profile_id")),
        default=Coalesce(
            "caller__default_profile_id",
            NullIf("project_profile", Value("")),
            Value(DEFAULT_PROFILE_ID),
        ),
        output_field=CharField(),
    )


def running(now: datetime) -> QuerySet[Session]:
    # In the terms of the index `sessions_by_heard`.
    heard = Session.objects.alias(heard=Coalesce("last_heard_at", "started_at"))
    return heard.filter(heard__gte=now - RUNNING_FOR, last_heard_at__isnull=False)


def ledger_row(session: Session, now: datetime, **fields: Any) -> Intervention:
    """Unsaved, under the profile that the session has now."""
    return Intervention(
        time=now,
        caller=session.caller.name,
        session=session.key,
        engine=session.engine,
        profile=session.profile_id,
        **fields,
    )


def change_row(
    session: Session, now: datetime, text: str, old_id: str, **about: str
) -> Intervention:
    """Unsaved, for a change from `old_id` to the profile that the session has now."""
    return ledger_row(
        session,
        now,
        hook_event="profile-mutation",
        signal="mode_change",
        kind=Kind.RECORD.value,
        outcome=Outcome.EMITTED,
        text=text,
        mode_change={"old_profile_id": old_id, "new_profile_id": session.profile_id, **about},
    )


def record_outcome(session: Session, *, success: bool) -> None:
    with write_transaction():
        Session.objects.filter(pk=session.pk).update(success=success, outcome_at=timezone.now())
