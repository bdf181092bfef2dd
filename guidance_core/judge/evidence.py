"""How runs and edits add up to proof."""

from dataclasses import dataclass

from guidance_core.judge.shell import Edited, PathKind, Ran, Result, RunKind
from guidance_core.judge.state import Evidence, State, remember

_STATIC_CHECKS = (RunKind.BUILD, RunKind.LINT, RunKind.TYPES)


@dataclass(frozen=True)
class Timing:
    """Where a run's start falls among the edits."""

    before_fix: bool
    after_last_edit: bool


def without_fix(evidence: Evidence) -> bool:
    return not evidence.source_edited or evidence.stashed or evidence.reverted


def record_edit(state: State, edit: Edited) -> None:
    state.repeats.clear()
    if edit.kind in (PathKind.SCRATCH, PathKind.DOCS):
        return
    evidence = state.evidence
    if edit.kind is PathKind.SOURCE:
        if not evidence.source_edited:
            evidence.began_unseen = not state.in_step
        evidence.source_edited = True
        evidence.stashed = evidence.reverted = False
    _outdate_runs(evidence)
    state.task.checklist_sent = {
        missing: message
        for missing, message in state.task.checklist_sent.items()
        if message == state.user_messages
    }


def record_set_aside(state: State, *, stashed: bool) -> None:
    state.repeats.clear()
    evidence = state.evidence
    if not evidence.source_edited:
        return
    if stashed:
        # The edits come back as they were, so the runs that saw them still count.
        evidence.stashed = True
    else:
        evidence.reverted = True
        _outdate_runs(evidence)


def record_restore(state: State) -> None:
    state.repeats.clear()
    state.evidence.stashed = False


def record_run(evidence: Evidence, run: Ran, run_id: str, timing: Timing) -> None:
    if run.kind is RunKind.SETUP:
        evidence.set_up_since_failure = True
    if run.rewrote and failing(evidence, RunKind.LINT):
        record_unknown(evidence, RunKind.LINT)
    if run.result is Result.VOID:
        return
    evidence.ran = True
    if run.result is Result.FAILED:
        remember(evidence.failed_runs, run_id, True)
        evidence.set_up_since_failure = False
        if timing.before_fix:
            evidence.reproduced_by[run.kind] = True
    if evidence.stashed or not timing.after_last_edit:
        return
    # With nothing changed since, a run whose result is hidden does not undo a failure.
    still_failing = failing(evidence, run.kind) and not evidence.set_up_since_failure
    if not (run.result is Result.UNKNOWN and run.masked and still_failing):
        record_latest(evidence, run)
    if run.result is Result.PASSED:
        _record_pass(evidence, run, run_id)
    elif run.result is Result.FAILED:
        evidence.passes.pop(run_id, None)
        if not evidence.source_edited:
            evidence.passes.clear()


def record_latest(evidence: Evidence, run: Ran) -> None:
    evidence.latest[run.kind] = run.result
    if not run.narrowed:
        evidence.latest_whole_suite[run.kind] = run.result


def record_unknown(evidence: Evidence, kind: RunKind) -> None:
    """The agent may know better than the judge how checks of this kind now stand."""
    evidence.latest[kind] = evidence.latest_whole_suite[kind] = Result.UNKNOWN


def record_gap(evidence: Evidence) -> None:
    """Runs may have gone unseen, so a failure may have been shown, or mended."""
    evidence.began_unseen = True
    for kind in RunKind:
        if failing(evidence, kind):
            record_unknown(evidence, kind)


def verified(evidence: Evidence) -> bool:
    return not evidence.stashed and any(
        kind not in _STATIC_CHECKS or kind in evidence.reproduced_by
        for kind in evidence.passes.values()
    )


def failing(evidence: Evidence, kind: RunKind) -> bool:
    """Whether runs of this kind stand at a failure. A narrower pass leaves the suite failing."""
    return Result.FAILED in (evidence.latest.get(kind), evidence.latest_whole_suite.get(kind))


def _record_pass(evidence: Evidence, run: Ran, run_id: str) -> None:
    # Until source has changed, a pass shows a fix only if it is the run that failed, or a check
    # after an edit to the tests, where the bug may have been.
    fixed_a_test = evidence.edits > 0 and run.kind is not RunKind.PROGRAM
    if evidence.source_edited or fixed_a_test or run_id in evidence.failed_runs:
        remember(evidence.passes, run_id, run.kind)
        evidence.reverted = False


def _outdate_runs(evidence: Evidence) -> None:
    evidence.edits += 1
    evidence.passes.clear()
    evidence.latest.clear()
    evidence.latest_whole_suite.clear()
