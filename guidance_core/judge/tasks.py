"""Where a task begins, and the record that it keeps: its profile, verdict and steps."""

from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

from guidance_core.findings import Ruling
from guidance_core.judge import checklist, evidence, project_checks, reasons, work
from guidance_core.judge.events import Prompt, Stop, ToolEnd, ToolStart
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Item, Need, Profile
from guidance_core.judge.proof import linking
from guidance_core.judge.prose import reports_fault, still_fails
from guidance_core.judge.shell import PathKind, Ran, Result, RunKind, Said
from guidance_core.judge.state import Evidence, JudgedItem, Record, Sight, State, Step, Task, digest

EDIT = "edit"
# A step's result for what the agent's own `condensate verify` said.
VERIFY_RESULTS = {
    Said.PROVEN: Result.PASSED.value,
    Said.UNPROVEN: Result.FAILED.value,
    Said.NEEDS_REVIEW: "needs review",
    Said.NOTHING_TO_PROVE: "nothing to prove",
    Said.NOT_PROVEN: Result.UNKNOWN.value,
    Said.EXIT_ZERO: Result.UNKNOWN.value,
}
# The first steps show the failure and the last ones the proof, so the middle is what goes.
FIRST_STEPS, MOST_STEPS = 10, 40
# Those around the latest send-backs stay too, since they show what the agent did when told.
_AROUND_SEND_BACK, _MOST_SEND_BACKS = range(-2, 3), 4
_MOST_ENDED = 4


def is_under(record: Record, profile: Profile) -> bool:
    """An edited checklist counts as another profile, so that it changes no finished task."""
    return record.profile == profile.id and record.terms in ("", _terms(profile.checklist))


@lru_cache(maxsize=64)
def _terms(items: tuple[Item, ...] | None) -> str:
    return "-" if items is None else digest(b"", *sorted(f"{one.id} {one.need}" for one in items))


def begin(state: State) -> None:
    """A new task, with nothing of the last."""
    _end_record(state)
    state.task = Task()
    _forget_evidence(state)
    state.watching, state.sight = {}, Sight(state.sight.root, state.sight.store)
    state.project.due, state.last_line = False, ""


def assign(state: State, profile: Profile, asked_at: float) -> None:
    """A new task, which takes along what was not finished when the change was asked for."""
    old, task = state.record, state.task
    has_work = task.worked_under == old.profile or task.inherits_work or state.evidence.edits > 0
    was_bound = has_work and old.proof == "unproven"
    if old.finished_at is not None and old.finished_at <= asked_at and not task.was_broken:
        _begin_at_finish(state, old.finished_at)
        # Else renewing an assignment would be a way out of a checklist that is not met.
        if old.proof == "unproven" and old.profile == profile.id:
            state.task.worked_under = task.worked_under
    elif not is_under(old, profile):
        _end_record(state)
        state.record.gap = old.gap
    state.task.follows_proof, state.task.inherits_work = False, was_bound
    state.terms = _terms(profile.checklist)
    take_verdict(state, profile)


def _begin_at_finish(state: State, finished_at: float) -> None:
    """A new task, with the work that came after the last one had finished."""
    old, task = state.record, state.task
    later = [step for step in old.steps if step[0] > finished_at]
    old.steps = old.steps[: len(old.steps) - len(later)]
    unfinished, calls, sight = _since_finish(state), state.open_calls, state.sight
    owes_check = state.project.due and not project_checks.all_pass(state)
    begin(state)
    state.project.due = owes_check or unfinished.source_edited
    state.evidence, state.record.steps = unfinished, later
    for call in calls.values():
        call["edits"], call["before_fix"] = unfinished.edits, evidence.without_fix(unfinished)
    state.open_calls, state.sight = calls, sight
    state.record.gap = state.missed_events
    if not task.brief_spent:
        state.task.brief_items, state.task.dropped_lines = task.brief_items, task.dropped_lines
        state.task.answered = task.answered if old.proof == "none" else {}


def at_user_message(moment: Moment, event: Prompt) -> None:
    state, record = moment.state, moment.state.record
    record.asked_since_finish = True
    if state.evidence != Evidence() and still_fails(event.text):
        _forget_evidence(state)
        moment.is_retry = True
        record.was_proven = state.task.follows_proof = False
        return
    items = checklist.items_in_force(moment.profile, state)
    is_over = record.was_proven or (record.stopped and not is_under(record, moment.profile))
    if state.task.follows_proof:
        items, is_over = items or moment.profile.checklist or (), is_over or not items
    asks_for_failure = any(item.need is Need.FAILING_RUN for item in items)
    if is_over and asks_for_failure and reports_fault(event.text):
        brief = state.task.brief_items
        begin(state)
        state.task.brief_items = brief


def track(moment: Moment) -> None:
    """Call this once the event is in the evidence."""
    state, profile = moment.state, moment.profile
    steps = _steps(moment)
    state.terms = _terms(profile.checklist)
    if not is_under(state.record, profile):
        # A default or a checklist has changed, or an assignment has run out. What was done stays.
        has_checklist = profile.checklist is not None
        is_asked = has_checklist and (moment.is_user_message or isinstance(moment.event, Stop))
        # A running task goes on under a new checklist. With none, its verdict could only go stale.
        if (steps or is_asked) and (state.record.stopped or not has_checklist):
            _end_record(state)
        if not state.record.stopped and (has_checklist or not _has_work(state)):
            state.record.profile, state.record.terms = profile.id, state.terms
    for step in steps:
        _add_step(state.record, step)
    if state.record.finished_at is not None and (moment.look or isinstance(moment.event, ToolEnd)):
        _track_since_finish(moment)
    is_idle = isinstance(moment.event, ToolStart) and bool(state.record.items)
    if is_under(state.record, profile) and not is_idle:
        _keep_proof_apart(moment)
        take_verdict(state, profile)


def _keep_proof_apart(moment: Moment) -> None:
    """What the user asks for after a proven task is other work, and cannot undo that proof."""
    state, record, task = moment.state, moment.state.record, moment.state.task
    if record.proof != "proven" or record.finished_at is None or not record.asked_since_finish:
        return
    if checklist.standing(moment.profile, state).proof != "proven":
        _begin_at_finish(state, record.finished_at)
        state.task.follows_proof = task.follows_proof or record.was_proven
        state.task.noted, state.task.worked_under = task.noted, task.worked_under


def at_stop(moment: Moment, *, sent_back: bool) -> None:
    state, record = moment.state, moment.state.record
    if is_under(record, moment.profile):
        take_verdict(state, moment.profile)
        record.stopped_at = moment.now
        record.was_proven |= _coverage(moment) == {True}
    record.stopped, record.told_at = True, moment.now
    if sent_back:
        record.sent_back_at = [*record.sent_back_at, moment.now][-_MOST_SEND_BACKS:]
    elif not _is_half_done(moment):
        record.finished_at, record.since_finish = moment.now, {}
        record.asked_since_finish = False
        state.task.was_broken = record.ruling == Ruling.BROKEN
        has_only_checks = bool(state.project.checks) and not _coverage(moment)
        state.task.brief_spent |= record.proof != "none" and not has_only_checks


def _coverage(moment: Moment) -> set[bool]:
    """Of the task's own items: the project's checks do not say where a task ends."""
    items = checklist.items_in_force(moment.profile, moment.state)
    return {checklist.is_covered(item, moment.state) for item in items}


def _is_half_done(moment: Moment) -> bool:
    state = moment.state
    known = state.evidence if state.record.finished_at is None else _since_finish(state)
    if known.reproduced_by and not evidence.verified(known):
        return True
    covered = _coverage(moment)
    return covered == {True, False} or (state.record.finished_at is None and not state.tool_calls)


def _track_since_finish(moment: Moment) -> None:
    """An agent often shows the next bug before it asks for a profile. That work is kept apart."""
    state = moment.state
    if not (
        moment.runs
        or moment.look
        or moment.verdicts
        or moment.edits
        or state.evidence.stashed
        or _is_stashed(state)
    ):
        return
    apart = State(evidence=_since_finish(state), in_step=state.in_step, folders=state.folders)
    apart.sight = state.sight
    work.track(replace(moment, state=apart, runs=(), verdicts=(), edits=()))
    state.record.since_finish = dict(vars(apart.evidence))


def _is_stashed(state: State) -> bool:
    return bool(state.record.since_finish.get("stashed"))


def _since_finish(state: State) -> Evidence:
    return Evidence(**state.record.since_finish)


def _forget_evidence(state: State) -> None:
    state.evidence, state.open_calls = Evidence(), {}
    state.record.finished_at, state.record.since_finish = None, {}


def _has_work(state: State) -> bool:
    record = state.record
    under_checklist = record.proof != "none" and state.task.worked_under == record.profile
    return bool(record.steps) or record.stopped or under_checklist


def _end_record(state: State) -> None:
    if _has_work(state):
        ended = replace(state.record, since_finish={})
        state.ended_tasks = [*state.ended_tasks, vars(ended)][-_MOST_ENDED:]
    state.record = Record()


def take_ended(state: State) -> list[Record]:
    """The tasks that have ended since the last call, oldest first."""
    ended, state.ended_tasks = state.ended_tasks, []
    return [Record(**stored) for stored in ended]


def take_verdict(state: State, profile: Profile) -> None:
    record, standing = state.record, checklist.standing(profile, state)
    record.profile, record.proof, record.missing = profile.id, standing.proof, standing.missing
    record.only_tests, record.terms = standing.only_tests, _terms(profile.checklist)
    record.ruling = standing.ruling
    if standing.ruling:
        state.task.was_broken = standing.ruling == Ruling.BROKEN
    items = reasons.judged_items(standing, state)
    if not (record.stopped and reasons.are_alike(items, record.items)):
        record.items = items


def needs_review(items: list[JudgedItem]) -> bool:
    """Whether a person's review is all that the task lacks."""
    lacks = [
        linking.Why.NEEDS_REVIEW in reason for _, _, covered, reason, _ in items if not covered
    ]
    return bool(lacks) and all(lacks)


def _steps(moment: Moment) -> list[Step]:
    now = moment.now
    kinds = [kind for kind in moment.edits if kind in (PathKind.SOURCE, PathKind.TEST)]
    runs, first = (*moment.runs, *moment.background_runs), moment.runs_before_edits
    steps = _run_steps(runs[:first], now)
    steps += [[now, EDIT, kind.value, 1] for kind in kinds]
    steps += _run_steps(runs[first:], now)
    steps += [[now, evidence.VERIFY, VERIFY_RESULTS[found.said]] for found in moment.verdicts]
    return steps


def _run_steps(runs: tuple[Ran, ...], now: float) -> list[Step]:
    steps = []
    for run in runs:
        if run.kind is not RunKind.SETUP:
            counts = run.report.counts
            numbers = [counts.passed, counts.failed, counts.skipped] if counts else []
            steps.append([now, run.kind.value, run.result.value, *numbers])
    return steps


def _add_step(record: Record, step: Step) -> None:
    steps = record.steps
    same_stretch = steps and step[1] == EDIT and steps[-1][1:3] == step[1:3]
    if same_stretch and all(
        not time or steps[-1][0] > time for time in (record.finished_at, record.told_at)
    ):
        steps[-1][3] += 1
        return
    if len(steps) >= MOST_STEPS:
        _leave_one_out(record)
    steps.append(step)


def _leave_one_out(record: Record) -> None:
    times = [step[0] for step in record.steps]
    kept = {bisect_right(times, at) + n for at in record.sent_back_at for n in _AROUND_SEND_BACK}
    place = min(set(range(FIRST_STEPS, len(times))) - kept)
    joined = [hole for hole in record.holes if times[place - 1] <= hole[0] <= times[place + 1]]
    hole = [max([times[place], *(at for at, _ in joined)]), 1 + sum(n for _, n in joined)]
    record.holes = sorted([*(one for one in record.holes if one not in joined), hole])
    del record.steps[place]
    record.steps_left_out += 1
