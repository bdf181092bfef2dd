"""One hook event's way through the judge and into the store.

The event is judged with no lock, against the session's row as it was read. The result is saved only
if the row still has that version, and else the event is judged again. So parallel tool calls all
count, and only one of them earns a note.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from guidance_core.judge import judge
from guidance_core.judge.decisions import Verdict
from guidance_core.judge.events import SessionStart, Stop
from guidance_core.judge.profile import Profile, Tier
from ledger_app.models import Intervention
from profiles_app.db import statements
from profiles_app.db.storage import on_behalf_of, write_transaction
from profiles_app.effect import hold_out
from profiles_app.models import Caller, Session
from profiles_app.services import (
    gaps,
    keyboard,
    news,
    opening,
    sessions,
    tasks,
    telling,
    verifications,
)
from profiles_app.services.incoming import Incoming, Outgoing

_rule_faults = logging.LoggerAdapter(logging.getLogger(__name__), {"counted_as": "rule_faults"})

_JUDGED_FIELDS = (
    *("version", "state_json", "last_heard_at", "activity"),
    *("engine", "profile_id", "tier", "news_at"),
)
# An attempt fails only because another event of the session has been saved.
_MOST_ATTEMPTS = 200


class Crowded(Exception):
    """Other events of the session kept getting there first."""


@dataclass
class _Judged:
    """All that is to be stored of an event. The session has its share, unsaved."""

    session: Session
    now: datetime
    changed: tuple[str, ...]
    profile: Profile
    verdict: Verdict
    task_writes: list[Callable[[], object]]
    rows: list[Intervention]
    answer: news.Answer | None
    arm: hold_out.Arm | None
    has_moved: bool


def record_event(caller: Caller, key: str, incoming: Incoming) -> Outgoing:
    sessions.check_key(key)
    with on_behalf_of((caller.pk, key)):
        opened = opening.open_for(sessions.read(caller, key), incoming)
        if opened.has_line:
            # The loss belongs to the task that the line has ended.
            incoming = replace(incoming, client_missed=False)
        for _ in range(_MOST_ATTEMPTS):
            judged = _judge(opened, incoming)
            if _store(judged, incoming, is_opening=opened.has_line or opened.took_introduction):
                return _say(judged, opened, incoming)
            opened.session = sessions.read(caller, key)
    raise Crowded


def _judge(opened: opening.Opened, incoming: Incoming) -> _Judged:
    """It writes nothing."""
    session, event, now = opened.session, incoming.event, timezone.now()
    before, state = dict(vars(session)), tasks.load_state(session)
    gaps.account_for(session, state, now, client_missed=incoming.client_missed)
    footing, record = news.Footing.of(session, state), replace(state.record)
    profile = sessions.settle(session, now)
    arm = hold_out.arm_of(session, profile, state, now)
    verdict = judge(
        arm.profile if arm else profile,
        state,
        event,
        site=settings.CONDENSATE_SITE,
        now=now.timestamp(),
        never_continue=incoming.never_continue,
        held_out=bool(arm and arm.enrolment.held_out),
        in_place=True,
        paused=session.paused,
        may_answer=incoming.may_answer,
    )
    session.version, session.last_heard_at = session.version + 1, now
    session.engine = session.engine if verdict.is_nested else incoming.engine
    task_writes = tasks.stage(session, state, record, now)
    tried = event.verification if isinstance(event, Stop) and not verdict.is_nested else None
    if tried and tried.found:
        task_writes.append(partial(verifications.keep, session, tried.found, now))
    can_hear = not (verdict.is_nested or verdict.is_answered)
    answer = news.take_answer(session, event) if can_hear else None
    return _Judged(
        session,
        now,
        # Most events change only three columns, and so leave the foreign keys alone.
        tuple(name for name in _JUDGED_FIELDS if getattr(session, name) != before[name]),
        profile,
        verdict,
        task_writes,
        rows=[] if opened.took_introduction else footing.rows(session, state, now),
        answer=answer,
        arm=None if verdict.is_answered else arm,
        has_moved=hold_out.may_have_moved(session, before, has_line=opened.has_line),
    )


def _store(judged: _Judged, incoming: Incoming, *, is_opening: bool) -> bool:
    """False if the session has changed meanwhile. Then nothing of the event is saved."""
    session, verdict, now = judged.session, judged.verdict, judged.now
    # What an agent is told must outlive a crash. Other events need not wait out a slow disk.
    is_told = any((is_opening, verdict.command, verdict.decisions, judged.rows, judged.answer))
    has_more = any((is_told, judged.task_writes, judged.arm, judged.has_moved, verdict.follow_ups))
    with write_transaction(one_statement=not has_more):
        read = session.version - 1
        if not statements.update(session, judged.changed, wait_for_disk=is_told, version=read):
            return False
        for write in judged.task_writes:
            write()
        if judged.has_moved:
            hold_out.leave_others(session)
        if judged.arm:
            judged.arm.measure(
                verdict.state, incoming.event, now, never_continue=incoming.never_continue
            )
        if verdict.command == "wrong":
            verdict.notices.append(keyboard.mark_wrong(session))
        # Asked only now, since it is the wait for the lock that makes a client give up.
        speaks = bool(judged.answer or verdict.decisions)
        if speaks and incoming.is_abandoned():
            telling.withhold(session, verdict, judged.answer)
            judged.answer, speaks = None, False
        telling.write(session, incoming.hook_event, verdict, judged.answer, judged.rows, now)
        if speaks and incoming.is_abandoned():
            # It left while the rows were being written. The next attempt withholds them.
            transaction.set_rollback(True)
            return False
    for fault in verdict.faults:
        _rule_faults.error("The rule %s raised %s and was skipped.", fault.rule, fault.error)
    return True


def _say(judged: _Judged, opened: opening.Opened, incoming: Incoming) -> Outgoing:
    session, verdict, answer = judged.session, judged.verdict, judged.answer
    notices = list(opened.notices)
    # A person who read the verdict would step in, and spoil the measure of an unguided agent.
    is_unguided = judged.profile.tier is Tier.OBSERVE or (judged.arm and judged.arm.is_unguided)
    if not isinstance(incoming.event, Stop) or (session.introduced and not is_unguided):
        notices += verdict.notices
    if answer:
        notices.append(answer.notice)
    is_start = isinstance(incoming.event, SessionStart) and not verdict.is_nested
    if verdict.command == "status":
        notices += keyboard.status(session, judged.profile, verdict.state)
    elif not verdict.command and session.paused and (opened.has_line or is_start):
        notices.append(keyboard.paused_line(session))
    return Outgoing(
        [answer.note, *verdict.decisions] if answer else verdict.decisions,
        opened.waiting,
        notices,
        is_answered=verdict.is_answered,
        is_introduced=session.introduced,
        to_verify=verdict.to_verify,
    )
