"""A session's task rows, which are the stored form of the judge's record of each task."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from guidance_core.findings import Ruling
from guidance_core.judge import State, tasks
from guidance_core.judge.state import Record
from guidance_core.lib.text import storable
from profiles_app.db import statements
from profiles_app.models import Proof, Session, Task

_VERDICT = ("profile", "proof", "missing", "only_tests", "skipped", "ruling")


def load_state(session: Session) -> State:
    state = session.state
    state.can_verify = bool(session.can_verify)
    if session.may_have_news and session.last_heard_at:
        # Edits after an operator's decision are a step of their own.
        state.record.told_at = session.last_heard_at.timestamp()
    return state


def save(session: Session, state: State, before: Record, now: datetime) -> None:
    """Put the state on the locked session, unsaved, and write what has changed of its tasks."""
    for write in stage(session, state, before, now):
        write()


def stage(
    session: Session, state: State, before: Record, now: datetime
) -> list[Callable[[], object]]:
    """Put the state on the session, unsaved. Returns the writes to make once it is locked.

    A task's row is written when it begins or ends, and when its verdict changes.
    """
    record, ended = state.record, tasks.take_ended(state)
    has_lost_checklist = record.proof == Proof.NONE and before.proof != Proof.NONE
    has_moved = record.profile != before.profile
    if has_moved and has_lost_checklist and not ended and session.has_run_out(now):
        # The session keeps this task's verdict, so its row stays, though no step was made in it.
        ended = [replace(before, steps=[])]
    if session.may_have_news:
        record.told_at = now.timestamp()
    session.state = state
    if not ended and _verdict(record) == _verdict(before):
        return []
    return [partial(_write, session, ended, record, now)]


def _write(session: Session, ended: list[Record], record: Record, now: datetime) -> None:
    task = statements.find(Task, session_id=session.pk, ended_at=None)
    assert task is not None
    for finished in ended:
        vars(task).update(_fields(finished), ended_at=now)
        task.save()
        task = Task(session=session, started_at=now)
    was = task.ruling, task.proof
    vars(task).update(_verdict(record))
    if task.pk:
        statements.update(task, (*_VERDICT, "needs_review"))
        if task.verifications and was != (task.ruling, task.proof) and (was[0] or task.ruling):
            # An outcome is of one tree: it goes with an edit, and is back if that is undone.
            take_outcome(session, task, task.ruling, now)
    else:
        task.save()
    if task.pk != session.task_id and not _is_outlasted(task, session, now):
        session.task = task
        statements.update(session, ("task_id",))


def take_outcome(session: Session, task: Task, ruling: str, now: datetime) -> bool:
    """Returns whether the ruling is now the locked session's outcome. A posted one stands."""
    if session.outcome_source == "posted":
        return False
    outcomes: dict[str, bool] = {Ruling.PROVEN: True, Ruling.BROKEN: False}
    # At a stop nobody has asked for proof, unless the task's checklist has.
    is_at_stop = bool(task.verifications[-1].get("at_stop"))
    outcomes[Ruling.UNSHOWN] = is_at_stop and task.proof != Proof.UNPROVEN
    success = outcomes.get(ruling)
    if success is not None or session.success is not None:
        # An earlier verdict was on other code, so it goes even when this one gives no outcome.
        # The time still moves, since Effect finds by it what to count again.
        session.success, session.outcome_at, session.verified_at = success, now, now
        session.save(update_fields=["success", "outcome_at", "verified_at"])
    return success is not None


def _is_outlasted(task: Task, session: Session, now: datetime) -> bool:
    """Work under an assignment keeps its verdict when the assignment runs out."""
    if task.proof != Proof.NONE or not session.has_run_out(now):
        return False
    return Task.objects.filter(pk=session.task_id or 0).exclude(proof=Proof.NONE).exists()


def of_session(session: Session) -> list[Task]:
    """Oldest first, with the open task as it stands now."""
    return as_they_stand(session, list(session.tasks.order_by("pk")))


def latest(session: Session) -> Task:
    return as_they_stand(session, list(session.tasks.order_by("-pk")[:1]))[0]


def shown(session: Session) -> Task:
    """The task whose verdict is the session's, with its checklist."""
    return as_they_stand(session, [session.task])[0]


def as_they_stand(session: Session, rows: list[Task]) -> list[Task]:
    """Some of the session's rows, oldest first."""
    record = session.state.record
    if record.profile and rows and rows[-1].ended_at is None:
        vars(rows[-1]).update(_fields(record))
    return rows


def _verdict(record: Record) -> dict[str, Any]:
    verdict = {name: getattr(record, name) for name in _VERDICT}
    return verdict | {"needs_review": tasks.needs_review(record.items)}


def _fields(record: Record) -> dict[str, Any]:
    story = {
        name: getattr(record, name)
        for name in ("gap", "gap_times", "steps", "steps_left_out", "holes")
    }
    story["items"] = [[*item[:4], storable(item[4])] for item in record.items]
    story["stopped_at"] = record.stopped_at and datetime.fromtimestamp(record.stopped_at, UTC)
    return _verdict(record) | story
