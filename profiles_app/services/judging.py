"""One hook event's way through the judge and into the store.

The event is judged with no lock, against the session's row as it was read. The result is saved only
if the row is still the same, and else the event is judged again. So parallel tool calls all count,
and only one of them earns a note.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from django.conf import settings
from django.utils import timezone

from guidance_core.engines.fields import Json
from guidance_core.judge import (
    State,
    conversations,
    judge,
    keyboard_command,
    profile_line,
    start_task,
)
from guidance_core.judge.decisions import Decision, Kind, Suppressed, Verdict
from guidance_core.judge.events import Event, SessionStart, Stop
from guidance_core.judge.keyboard import OFF
from guidance_core.judge.profile import Profile, Tier
from ledger_app import follow_through, writing
from ledger_app.models import Intervention, Outcome
from profiles_app.db import statements
from profiles_app.db.storage import on_behalf_of, write_transaction
from profiles_app.effect import hold_out
from profiles_app.models import Caller, PendingChange, Session, Trigger
from profiles_app.services import (
    catalog,
    consent,
    gaps,
    introductions,
    keyboard,
    news,
    sessions,
    tasks,
)
from profiles_app.services.budget import OverBudget
from profiles_app.services.reading import Source

logger = logging.getLogger(__name__)
_rule_faults = logging.LoggerAdapter(logger, {"counted_as": "rule_faults"})

_JUDGED_FIELDS = (
    *("engine", "profile_id", "tier", "proof", "missing", "state_json", "last_heard_at", "paused"),
    *("introduced", "project", "branch", "commit", "project_profile", "scheduled"),
    *("has_unheard_decision", "skipped", "activity"),
)
# Whoever writes to a session in a way that bears on a verdict changes one of these.
_GUARDED_FIELDS = (
    *("state_json", "last_heard_at", "profile_id", "tier", "assigned_until", "paused"),
    *("can_verify", "has_unheard_decision"),
)
# An attempt fails only because another event of the session has been saved.
_MOST_ATTEMPTS = 200


@dataclass(frozen=True, kw_only=True)
class Incoming:
    event: Event
    source: Source
    # Whether its client has stopped waiting.
    is_abandoned: Callable[[], bool]
    engine: str
    hook_event: str
    never_continue: bool
    client_missed: bool
    introduction: Json | None
    scheduled: Sequence[str]
    may_answer: bool


@dataclass
class Judged:
    decisions: Sequence[Decision] = ()
    # The change that a `profile:` line asked for, if it has to wait.
    waiting: PendingChange | None = None
    # For the person, and never the model.
    notices: list[str] = field(default_factory=list)
    # The prompt was for us alone, and the notices are its answer.
    is_answered: bool = False
    is_introduced: bool = False


def record_event(caller: Caller, key: str, incoming: Incoming) -> Judged:
    sessions.check_key(key)
    requested, earlier = profile_line(incoming.event, catalog.CustomIds()), Judged()
    with on_behalf_of((caller.pk, key)):
        if requested is not None:
            incoming = _obey_line(caller, key, incoming, requested, earlier)
        for _ in range(_MOST_ATTEMPTS):
            judged = replace(earlier, notices=list(earlier.notices))
            if _attempt(_read(caller, key), incoming, requested, judged):
                return judged
    raise OverBudget


def _read(caller: Caller, key: str) -> Session:
    session = statements.find(Session, caller_id=caller.pk, key=key)
    if session is None:
        with write_transaction():
            return sessions.lock(caller, key)
    session.caller = caller
    return session


@dataclass
class _Opened:
    """A session's state, with all that precedes the judging of an event."""

    state: State
    is_nested: bool
    # Whether the event's words are the user's own.
    is_heeded: bool
    takes_introduction: bool = False
    notices: list[str] = field(default_factory=list)


def _open(session: Session, incoming: Incoming, now: datetime) -> _Opened:
    """It writes nothing."""
    event, site = incoming.event, settings.CONDENSATE_SITE
    state = tasks.load_state(session)
    state.can_verify = bool(session.can_verify)
    gaps.account_for(session, state, now, client_missed=incoming.client_missed)
    is_nested = conversations.is_nested(state, event, site=site, now=now.timestamp())
    opened = _Opened(state, is_nested, is_heeded=not (is_nested or event.subagent))
    session.engine, session.last_heard_at = session.engine if is_nested else incoming.engine, now
    if not opened.is_heeded:
        return opened
    if isinstance(event, Stop):
        keyboard.note_scheduled(session, incoming.scheduled)
    elif keyboard.is_scheduled(session, event):
        opened.is_heeded = False
        opened.notices.append("the agent scheduled these same words, so they changed nothing.")
    if incoming.introduction is not None and introductions.is_due(session, state, event, site):
        opened.takes_introduction = True
        opened.notices += introductions.take(session, state, incoming.introduction)
    return opened


def _obey_line(
    caller: Caller, key: str, incoming: Incoming, requested: str, judged: Judged
) -> Incoming:
    """Act on a user's `profile:` line. Returns what is left of the event to record."""
    with write_transaction():
        session, now = sessions.lock(caller, key), timezone.now()
        opened = _open(session, incoming, now)
        if not opened.is_heeded:
            return incoming
        if requested == OFF:
            keyboard.set_paused(session, True, now)
            statements.update(session, ("paused",))
            return incoming
        try:
            wanted = catalog.find(requested)
        except catalog.UnknownProfile as error:
            judged.notices.append(str(error))
            return incoming
        judged.notices += opened.notices
        judged.is_answered = incoming.may_answer and keyboard.is_bare(incoming.event)
        _assign(session, opened.state, incoming.event, wanted, judged, now)
        statements.update(session, _JUDGED_FIELDS)
    return replace(incoming, introduction=None, client_missed=False)


def _attempt(session: Session, incoming: Incoming, requested: str | None, judged: Judged) -> bool:
    """False if the session has changed meanwhile. Then nothing of the event is saved."""
    event, now, before = incoming.event, timezone.now(), dict(vars(session))
    opened = _open(session, incoming, now)
    requested, command = (requested, keyboard_command(event)) if opened.is_heeded else (None, None)
    judged.notices[:0] = opened.notices
    judged.is_introduced = session.introduced
    is_for_us = bool(command or (requested and keyboard.is_bare(event)))
    judged.is_answered = incoming.may_answer and is_for_us
    footing = news.Footing.of(session, opened.state, before["last_heard_at"])
    definition = sessions.settle(session, now)
    record = replace(opened.state.record, missing=list(opened.state.record.missing))
    if judged.is_answered:
        # The agent never sees this prompt, so its turn and the notes that are due stand.
        verdict, arm = Verdict(opened.state), None
    else:
        arm = hold_out.arm_of(session, definition, opened.state, now)
        verdict = _judge(session, definition, arm, opened.state, incoming, now)
    task_writes = tasks.stage(session, verdict.state, record, now)
    sessions.update_proof(session, definition, verdict.state, now)
    rows = [] if opened.takes_introduction else footing.rows(session, verdict.state, now)
    answer = None
    if not opened.is_nested:
        judged.notices += verdict.notices
        if not judged.is_answered:
            answer = news.take_answer(session, event)
    # What an agent is told must outlive a crash. Other events need not wait out a slow disk.
    is_told = any((opened.takes_introduction, requested, command, verdict.decisions, rows, answer))
    has_moved = hold_out.may_have_moved(session, before, has_line=bool(requested))
    is_quiet = not (is_told or task_writes or arm or has_moved or verdict.follow_ups)
    with write_transaction(one_statement=is_quiet):
        if not _save_changes(session, before, wait_for_disk=is_told):
            return False
        for write in task_writes:
            write()
        if has_moved:
            hold_out.leave_others(session)
        if arm:
            arm.measure(verdict.state, event, now, never_continue=incoming.never_continue)
        if answer and incoming.is_abandoned():
            # Asked only now, since it is the wait for the lock that makes a client give up.
            answer, session.has_unheard_decision = None, True
            statements.update(session, ("has_unheard_decision",))
        if answer:
            judged.notices.append(answer.notice)
            rows.append(_row(session, incoming.hook_event, answer.recorded, now))
        if command == "wrong":
            judged.notices.append(keyboard.mark_wrong(session))
        if verdict.decisions and incoming.is_abandoned():
            _withhold(session, verdict)
        writing.append(rows)
        _write_ledger(session, incoming.hook_event, verdict, now)
    is_start = isinstance(event, SessionStart) and not opened.is_nested
    if command == "status":
        judged.notices += keyboard.status(session, definition, verdict.state)
    elif not command and session.paused and (requested or is_start):
        judged.notices.append(keyboard.paused_line(session))
    for fault in verdict.faults:
        _rule_faults.error("The rule %s raised %s and was skipped.", fault.rule, fault.error)
    judged.decisions = [answer.note, *verdict.decisions] if answer else verdict.decisions
    return True


def _withhold(session: Session, verdict: Verdict) -> None:
    """The client has gone. The state says that the agent was told, so it has a gap."""
    for place, decision in enumerate(verdict.decisions):
        if decision.kind is not Kind.RECORD and not decision.suppressed:
            verdict.decisions[place] = replace(decision, suppressed=Suppressed.UNDELIVERABLE)
            gaps.note_drop(session.caller.token_hash or "", session.key)


def _assign(
    session: Session, state: State, event: Event, wanted: Profile, judged: Judged, now: datetime
) -> None:
    # First, so that an earlier conversation's task is put aside as it stood.
    conversations.hand_over(state, event, site=settings.CONDENSATE_SITE)
    fresh = start_task(state)
    fresh.record.profile = state.record.profile or wanted.id
    tasks.save(session, fresh, state.record, now)
    was_paused = session.paused
    keyboard.set_paused(session, False, now)
    judged.waiting = consent.request(session, wanted, Trigger.USER, "", now)
    if was_paused:
        judged.notices.append(f"guidance is back on, under {session.profile_id}.")
    elif judged.is_answered and not judged.waiting:
        judged.notices.append(f"the profile is now {wanted.id}.")


def _judge(
    session: Session,
    definition: Profile,
    arm: hold_out.Arm | None,
    state: State,
    incoming: Incoming,
    now: datetime,
) -> Verdict:
    event, source = incoming.event, incoming.source
    ask = partial(judge, site=settings.CONDENSATE_SITE, now=now.timestamp(), in_place=True)
    if session.paused:
        # Work is still followed, so that no proof goes stale and nothing counts as missed.
        silent = source.judge(event, partial(ask, replace(definition, tier=Tier.OBSERVE), state))
        silent.state.watching = {}
        return Verdict(silent.state, faults=silent.faults)
    profile, held_out = (arm.profile, arm.enrolment.held_out) if arm else (definition, False)
    ask = partial(ask, profile, state, never_continue=incoming.never_continue, held_out=held_out)
    verdict = source.judge(event, ask)
    # A person who read the verdict would step in, and spoil the measure of an unguided agent.
    is_unguided = profile.tier is Tier.OBSERVE or (held_out and not profile.hold_out_signal)
    if isinstance(event, Stop) and (is_unguided or not session.introduced):
        verdict.notices = []
    return verdict


def _save_changes(session: Session, before: dict[str, object], *, wait_for_disk: bool) -> bool:
    """Most events change only two columns, and so leave every index and foreign key alone."""
    changed = tuple(name for name in _JUDGED_FIELDS if getattr(session, name) != before[name])
    read = {name: before[name] for name in _GUARDED_FIELDS}
    names = changed or ("last_heard_at",)
    return statements.update(session, names, wait_for_disk=wait_for_disk, if_still=read)


def _write_ledger(session: Session, hook_event: str, verdict: Verdict, now: datetime) -> None:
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
