"""One hook event's way through the judge and into the store."""

import logging
from collections.abc import Sequence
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
from guidance_core.judge.decisions import Decision, Verdict
from guidance_core.judge.events import Event, SessionStart, Stop
from guidance_core.judge.keyboard import OFF
from guidance_core.judge.profile import Profile, Tier
from ledger_app import follow_through, writing
from ledger_app.models import Intervention, Outcome
from profiles_app.db import statements
from profiles_app.db.storage import write_transaction
from profiles_app.effect import hold_out
from profiles_app.models import Caller, PendingChange, Session, Trigger
from profiles_app.services import catalog, consent, gaps, introductions, keyboard, sessions, tasks

logger = logging.getLogger("profiles_app.judging")
_rule_faults = logging.LoggerAdapter(logger, {"counted_as": "rule_faults"})

_JUDGED_FIELDS = (
    *("engine", "profile_id", "tier", "proof", "missing", "state_json", "last_heard_at", "paused"),
    *("introduced", "project", "branch", "commit", "project_profile", "scheduled"),
)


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


def record_event(
    caller: Caller,
    key: str,
    event: Event,
    *,
    engine: str,
    hook_event: str,
    never_continue: bool,
    client_missed: bool = False,
    introduction: Json | None = None,
    scheduled: Sequence[str] = (),
    may_answer: bool = False,
) -> Judged:
    requested, command = profile_line(event, catalog.CustomIds()), keyboard_command(event)
    judged, site = Judged(), settings.CONDENSATE_SITE
    with write_transaction():
        # Parallel tool calls arrive together; without the lock, each would earn the same note.
        session = sessions.lock(caller, key)
        before = {name: getattr(session, name) for name in _JUDGED_FIELDS}
        now = timezone.now()
        state = tasks.load_state(session)
        state.can_verify = bool(session.can_verify)
        gaps.account_for(session, state, now, client_missed=client_missed)
        is_nested = conversations.is_nested(state, event, site=site, now=now.timestamp())
        if is_nested or event.subagent:
            requested = command = introduction = None
        elif isinstance(event, Stop):
            keyboard.note_scheduled(session, scheduled)
        elif keyboard.is_scheduled(session, event):
            requested = command = None
            judged.notices.append("the agent scheduled these same words, so they changed nothing.")
        session.engine, session.last_heard_at = session.engine if is_nested else engine, now
        is_due = introduction is not None and introductions.is_due(session, state, event, site)
        if is_due:
            judged.notices += introductions.take(session, state, introduction or {})
        judged.is_introduced = session.introduced
        judged.is_answered = may_answer and bool(command or (requested and keyboard.is_bare(event)))
        if requested == OFF:
            keyboard.set_paused(session, True, now)
        elif requested is not None:
            state = _assign(session, state, event, requested, judged, now)
            # An assignment saves the row, so what was read is no longer what is stored.
            before = {}
        definition = sessions.settle(session, now)
        if judged.is_answered:
            # The agent never sees this prompt, so its turn and the notes that are due stand.
            verdict = Verdict(state)
        else:
            verdict = _judge(session, definition, state, event, now, never_continue=never_continue)
        tasks.save(session, verdict.state, state.record, now)
        sessions.update_proof(session, definition, verdict.state, now)
        if not is_nested:
            judged.notices += verdict.notices
        if command == "status":
            judged.notices += keyboard.status(session, definition, verdict.state)
        elif command == "wrong":
            judged.notices.append(keyboard.mark_wrong(session))
        elif session.paused and (requested or (isinstance(event, SessionStart) and not is_nested)):
            judged.notices.append(keyboard.paused_line(session))
        # What an agent is told must outlive a crash. Other events need not wait out a slow disk.
        is_told = is_due or bool(requested or command or verdict.decisions)
        _save_changes(session, before, wait_for_disk=is_told)
        _write_ledger(session, hook_event, verdict, now)
    for fault in verdict.faults:
        _rule_faults.error("The rule %s raised %s and was skipped.", fault.rule, fault.error)
    judged.decisions = verdict.decisions
    return judged


def _assign(
    session: Session, state: State, event: Event, name: str, judged: Judged, now: datetime
) -> State:
    """Act on a user's `profile:` line."""
    try:
        wanted = catalog.find(name)
    except catalog.UnknownProfile as error:
        judged.notices.append(str(error))
        return state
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
    return session.state


def _judge(
    session: Session,
    definition: Profile,
    state: State,
    event: Event,
    now: datetime,
    *,
    never_continue: bool,
) -> Verdict:
    ask = partial(judge, site=settings.CONDENSATE_SITE, now=now.timestamp())
    if session.paused:
        # Work is still followed, so that no proof goes stale and nothing counts as missed.
        silent = ask(replace(definition, tier=Tier.OBSERVE), state, event)
        silent.state.watching = {}
        return Verdict(silent.state, faults=silent.faults)
    arm = hold_out.arm_of(session, definition, state, now)
    profile, held_out = (arm.profile, arm.enrolment.held_out) if arm else (definition, False)
    verdict = ask(profile, state, event, never_continue=never_continue, held_out=held_out)
    if arm:
        arm.measure(verdict.state)
    # A person who read the verdict would step in, and spoil the measure of an unguided agent.
    is_unguided = profile.tier is Tier.OBSERVE or (held_out and not profile.hold_out_signal)
    if isinstance(event, Stop) and (is_unguided or not session.introduced):
        verdict.notices = []
    return verdict


def _save_changes(session: Session, before: dict[str, object], *, wait_for_disk: bool) -> None:
    """Most events change only two columns, and so leave every index and foreign key alone."""
    changed = tuple(name for name in _JUDGED_FIELDS if getattr(session, name) != before.get(name))
    if changed:
        statements.update(session, changed, wait_for_disk=wait_for_disk)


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
    return Intervention(
        time=now,
        caller=session.caller.name,
        session=session.key,
        engine=session.engine,
        profile=session.profile_id,
        hook_event=hook_event,
        signal=decision.signal,
        kind=decision.kind.value,
        outcome=Outcome.SUPPRESSED if decision.suppressed else Outcome.EMITTED,
        reason=decision.suppressed.value if decision.suppressed else "",
        text=decision.text,
    )
