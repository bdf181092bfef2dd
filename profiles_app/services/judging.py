"""One hook event's way through the judge and into the store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from guidance_core.judge import conversations, judge, profile_line, start_task
from guidance_core.judge.decisions import Decision, Verdict
from guidance_core.judge.events import Event
from ledger_app import follow_through, writing
from ledger_app.models import Intervention, Outcome
from profiles_app.db import statements
from profiles_app.db.storage import write_transaction
from profiles_app.effect import hold_out
from profiles_app.models import Caller, PendingChange, Session, Trigger
from profiles_app.services import catalog, consent, gaps, sessions, tasks

logger = logging.getLogger("profiles_app.judging")
_rule_faults = logging.LoggerAdapter(logger, {"counted_as": "rule_faults"})

_JUDGED_FIELDS = ("engine", "profile_id", "tier", "proof", "missing", "state_json", "last_heard_at")


@dataclass(frozen=True)
class Judged:
    decisions: Sequence[Decision]
    # Why a `profile:` line did not apply: it has to wait, or it names no profile.
    waiting: PendingChange | None = None
    refusal: str = ""


def record_event(
    caller: Caller,
    key: str,
    event: Event,
    *,
    engine: str,
    hook_event: str,
    never_continue: bool,
    client_missed: bool = False,
) -> Judged:
    requested = profile_line(event)
    waiting, refusal, site = None, "", settings.CONDENSATE_SITE
    with write_transaction():
        # Parallel tool calls arrive together; without the lock, each would earn the same note.
        session = sessions.lock(caller, key)
        before = {field: getattr(session, field) for field in _JUDGED_FIELDS}
        now = timezone.now()
        state = tasks.load_state(session)
        state.can_verify = bool(session.can_verify)
        gaps.account_for(session, state, now, client_missed=client_missed)
        if conversations.is_nested(state, event, site=site, now=now.timestamp()):
            requested, engine = None, session.engine
        session.engine, session.last_heard_at = engine, now
        if requested is not None:
            try:
                wanted = catalog.find(requested)
                # First, so that an earlier conversation's task is put aside as it stood.
                conversations.hand_over(state, event, site=site)
                fresh = start_task(state)
                fresh.record.profile = state.record.profile or wanted.id
                tasks.save(session, fresh, state.record, now)
                waiting = consent.request(session, wanted, Trigger.USER, "", now)
                state = session.state
            except catalog.UnknownProfile as error:
                refusal = str(error)
            # An assignment saves the row, so what was read is no longer what is stored.
            before = {}
        definition = sessions.settle(session, now)
        arm = hold_out.arm_of(session, definition, state, now)
        verdict = judge(
            arm.profile if arm else definition,
            state,
            event,
            site=site,
            now=now.timestamp(),
            never_continue=never_continue,
            held_out=arm is not None and arm.enrolment.held_out,
        )
        tasks.save(session, verdict.state, state.record, now)
        sessions.update_proof(session, definition, verdict.state, now)
        # What an agent is told must outlive a crash. Other events need not wait out a slow disk.
        is_told = requested is not None or bool(verdict.decisions)
        _save_changes(session, before, wait_for_disk=is_told)
        _write_ledger(session, hook_event, verdict, now)
        if arm:
            arm.measure(verdict.state)
    for fault in verdict.faults:
        _rule_faults.error("The rule %s raised %s and was skipped.", fault.rule, fault.error)
    return Judged(verdict.decisions, waiting, refusal)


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
