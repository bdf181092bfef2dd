"""Keeping a session's task rows in step with the judge's record of them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from guidance_core.judge import State, reasons, standing, tasks
from guidance_core.judge.state import Record
from guidance_core.lib.text import storable
from profiles_app.models import Profile, Proof, Session, Task


def load_state(session: Session) -> State:
    """The session's state. One that was stored before there were tasks gets its task's verdict."""
    state = session.state
    if not state.record.profile and (session.state_json or session.assigned_until):
        row = session.tasks.filter(ended_at=None).first() or _first_task(session)
        record = state.record
        record.profile, record.proof, record.missing = row.profile, row.proof, row.missing
        record.stopped, record.was_proven = state.stops > 0, row.proof == "proven"
        state.in_turn = row.proof != "proven"
        if session.last_heard_at:
            state.accounted_until = session.last_heard_at.timestamp()
            if record.stopped and record.was_proven:
                record.finished_at = state.accounted_until
    if session.has_unheard_decision and session.last_heard_at:
        # Edits after an operator's decision are a step of their own.
        state.record.told_at = session.last_heard_at.timestamp()
    return state


def save(session: Session, state: State, before: Record, now: datetime) -> None:
    """Put the state on the locked session, unsaved, and write what has changed of its tasks."""
    for write in stage(session, state, before, now):
        write()


def stage(
    session: Session, state: State, before: Record, now: datetime
) -> list[Callable[[], None]]:
    """Put the state on the session, unsaved. Returns the writes to make once it is locked.

    A task's row is written when it begins or ends, when it gains or loses a checklist, and at a
    stop that changes its verdict.
    """
    record, ended = state.record, tasks.take_ended(state)
    has_checklist, had_checklist = record.proof != Proof.NONE, before.proof != Proof.NONE
    has_moved = record.profile != before.profile
    if has_moved and had_checklist and not (has_checklist or ended) and session.has_run_out(now):
        # The session keeps this task's proof, so its row stays, though no step was made in it.
        ended = [replace(before, steps=[])]
    started_at = session.started_at
    writes: list[Callable[[], None]] = []
    for finished in ended:
        writes.append(partial(_write, session, _fields(finished) | {"ended_at": now}, started_at))
        started_at = now
    is_new = bool(ended) or has_moved or has_checklist != had_checklist
    if is_new or (record.stopped and (not before.stopped or _verdict(record) != _verdict(before))):
        writes.append(partial(_write, session, _verdict(record), started_at))
    if session.has_unheard_decision:
        record.told_at = now.timestamp()
    session.state = state
    return writes


def set_verification(session: Session, found: dict[str, Any]) -> None:
    """On the locked session's open task."""
    task = latest(session)
    task.verification = found
    task.save(update_fields=["verification"] if task.pk else None)


def of_session(session: Session) -> list[Task]:
    """Oldest first, with the open task as it stands now."""
    return as_they_stand(session, list(session.tasks.order_by("pk")))


def latest(session: Session) -> Task:
    return as_they_stand(session, list(session.tasks.order_by("-pk")[:1]))[0]


def as_they_stand(session: Session, rows: list[Task]) -> list[Task]:
    """Some of the session's rows, oldest first. Give none only if it has none."""
    rows = rows or [_first_task(session)]
    record = session.state.record
    if record.profile and rows[-1].ended_at is None:
        vars(rows[-1]).update(_fields(record))
    return rows


def checklist(session: Session, state: State, latest: Task) -> list[reasons.Finding]:
    """Of a session from `with_task_profile`. Its stored proof can outlast the task it is from."""
    task, profile = latest, Profile.definition_of(vars(session)["task_profile"])
    if latest.profile != profile.id:
        task = session.tasks.exclude(proof=Proof.NONE).order_by("pk").last() or latest
    # For a last event that was judged by a server that kept no items.
    afresh = reasons.judged_items(standing(profile, state), state)
    return reasons.findings(
        session.proof, session.missing, state.items_since_stop, task.items or (), afresh
    )


def _first_task(session: Session) -> Task:
    """For a session that an older server, or the profiles' mirror, has made."""
    return Task(
        session=session,
        profile=session.profile_id,
        proof=session.proof,
        missing=session.missing,
        started_at=session.started_at,
    )


def _write(session: Session, fields: dict[str, Any], started_at: datetime) -> None:
    if not Task.objects.filter(session=session, ended_at=None).update(**fields):
        Task.objects.create(session=session, started_at=started_at, **fields)


def _verdict(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in ("profile", "proof", "missing", "only_tests")}


def _fields(record: Record) -> dict[str, Any]:
    story = {
        name: getattr(record, name) for name in ("gap", "gap_times", "steps", "steps_left_out")
    }
    story["items"] = [[*item[:4], storable(item[4])] for item in record.items]
    story["stopped_at"] = record.stopped_at and datetime.fromtimestamp(record.stopped_at, UTC)
    return _verdict(record) | story
