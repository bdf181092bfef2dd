"""How runs and edits add up to proof."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from guidance_core.findings import Finding, Ruling, ruling_of
from guidance_core.judge.proof import linking, marks
from guidance_core.judge.proof.records import SeenRun, SeenTest
from guidance_core.judge.shell import PathKind, Ran, Result, RunKind, Said, Verified
from guidance_core.judge.state import Evidence, State, remember

_MOST_RUNS, _MOST_TESTS, _MOST_SHELVED = 8, 40, 2
_RESULTS = ("passes", "current", "latest", "latest_whole_suite", "found")
# Stands for `condensate verify` among the kinds and ids of runs.
VERIFY = "verify"


@dataclass(frozen=True)
class Timing:
    """Where a run's start falls among the edits."""

    before_fix: bool
    after_last_edit: bool


def without_fix(evidence: Evidence) -> bool:
    return not evidence.source_edited or evidence.stashed or evidence.reverted


def record_edit(state: State, kind: PathKind) -> None:
    state.changes += 1
    evidence = state.evidence
    if kind is PathKind.SCRATCH:
        for failure in evidence.failures.values():
            failure["scratch_edited"] = True
    if kind in (PathKind.SCRATCH, PathKind.DOCS):
        return
    if kind is PathKind.TEST:
        record_test_edit(evidence)
    else:
        if not evidence.source_edited:
            evidence.began_unseen |= not state.in_step
        evidence.source_edited = state.project.due = True
        evidence.stashed = evidence.reverted = False
    _outdate_runs(state)


def record_test_edit(evidence: Evidence) -> None:
    evidence.tests_edited = True
    for failure in evidence.failures.values():
        failure["tests_edited"] = True


def record_move(state: State) -> None:
    """A checkout or a merge. What passed is no longer proof, but the agent may still report it."""
    state.changes += 1
    evidence = state.evidence
    evidence.old_code_seen |= evidence.source_edited
    evidence.moved = evidence.moved or bool(evidence.passes)
    reported = dict(evidence.latest), dict(evidence.latest_whole_suite)
    _leave_tree(state)
    evidence.latest, evidence.latest_whole_suite = reported


def record_set_aside(state: State, *, stashed: bool) -> None:
    state.changes += 1
    evidence = state.evidence
    if not stashed:
        evidence.weakened.clear()
    if not evidence.source_edited:
        return
    if stashed:
        # The edits come back as they were, so the runs that saw them still count.
        evidence.stashed = True
    else:
        evidence.reverted = True
        _outdate_runs(state)


def record_restore(state: State) -> None:
    state.changes += 1
    state.evidence.stashed = False


def record_run(
    evidence: Evidence, run: Ran, seen: SeenRun, tests: dict[str, SeenTest], timing: Timing
) -> None:
    if run.kind is RunKind.SETUP:
        evidence.set_up_since_failure = True
    if run.rewrote and failing(evidence, RunKind.LINT):
        record_unknown(evidence, RunKind.LINT)
    if run.result is not Result.VOID or run.kind is RunKind.SETUP:
        _drop_setup_faults(evidence, run, seen)
    if run.result is Result.VOID:
        if seen.get("counts", (0, 0, 0, 0))[2] and timing.after_last_edit:
            # Every test was skipped.
            remember(evidence.current, seen["id"], seen, _MOST_RUNS)
        return
    evidence.ran = True
    evidence.only_plumbing_changed = False
    seen["before_fix"] = timing.before_fix
    evidence.old_code_seen |= (
        timing.before_fix and evidence.source_edited and run.result is not Result.PASSED
    )
    if run.result is Result.FAILED and run.own_code:
        _record_failure(evidence, run, seen, tests)
    elif seen["passed"] and timing.before_fix and seen["kind"] == RunKind.TEST:
        evidence.passed_before = marks.add(evidence.passed_before, seen.get("scope", seen["id"]))
    if evidence.stashed or not timing.after_last_edit:
        return
    evidence.moved_on &= run.kind is not RunKind.TEST
    # With nothing changed since, a run whose result is hidden does not undo a failure.
    still_failing = failing(evidence, run.kind) and not evidence.set_up_since_failure
    if not (run.result is Result.UNKNOWN and run.masked and still_failing):
        record_latest(evidence, run)
    if run.kind in (RunKind.TEST, RunKind.PROGRAM) and run.own_code:
        evidence.tried_as_written = run.result is not Result.FAILED
    if run.result is Result.PASSED and run.own_code:
        _record_pass(evidence, run, seen)
    elif run.result is Result.FAILED and run.own_code:
        evidence.passes.pop(seen["id"], None)
        if not evidence.source_edited:
            evidence.passes.clear()
            evidence.current.clear()
        _record_current(evidence, seen)


def record_verdict(evidence: Evidence, found: Verified, timing: Timing) -> None:
    evidence.ran = True
    if evidence.stashed or not timing.after_last_edit:
        return
    # Tests may still fail beside a proven fix, and all may pass beside an unproven one.
    record_unknown(evidence, RunKind.TEST)
    match found.said:
        case Said.PROVEN:
            _record_proof(evidence, found)
        case Said.UNPROVEN:
            evidence.verdict = "unproven"
        case Said.NEEDS_REVIEW:
            evidence.verdict = "needs-review-in-part" if found.narrowed else "needs-review"
        case Said.NOT_PROVEN if evidence.verdict != "unproven" and not needs_review(evidence):
            evidence.verdict = "not-proven"
        case Said.NOTHING_TO_PROVE if not evidence.verdict:
            # After a commit, it has nothing to compare, and the verdict on the change stands.
            evidence.verdict = "nothing-to-prove"


def record_found(evidence: Evidence, found: Mapping[str, Any]) -> None:
    """What `verify` found, by its own account and not by what an agent's shell showed of it."""
    ruling = ruling_of(found)
    if ruling is Ruling.NOTHING_TO_PROVE and evidence.found:
        # After a commit, it has nothing to compare, and the verdict on this code stands.
        return
    if ruling is Ruling.UNSHOWN and evidence.unseen_edits:
        # The fix may be in what no look has shown, and so in the base too.
        ruling = Ruling.UNSETTLED
    evidence.found, evidence.moved_on = {**found, "ruling": ruling}, False
    if ruling is Ruling.UNSETTLED:
        return
    evidence.ran, evidence.verdict = True, ""
    has_failures = any(found.get(kind) for kind in (Finding.BROKEN, Finding.STILL_FAILING))
    if found.get(Finding.BROKEN) or not has_failures:
        result = Result.FAILED if has_failures else Result.PASSED
        evidence.latest[RunKind.TEST] = evidence.latest_whole_suite[RunKind.TEST] = result
    else:
        evidence.latest.setdefault(RunKind.TEST, Result.UNKNOWN)
    evidence.old_code_seen |= has_failures
    if not has_failures:
        remember(evidence.passes, VERIFY, RunKind.TEST)
    if found.get(Finding.FIXED) or found.get(Finding.CHANGED):
        evidence.reproduced_by[VERIFY] = True
    if ruling is Ruling.PROVEN:
        _record_proof(evidence, Verified(Said.PROVEN, bool(found.get("refactor")), False))
    elif ruling is Ruling.NEEDS_REVIEW:
        evidence.verdict = "needs-review"


def reproduced(evidence: Evidence) -> bool:
    """A test that `verify` saw pass without the fix has not shown the bug."""
    is_refuted = linking.ruling(evidence) == Ruling.UNSHOWN and not (
        evidence.found.get(Finding.STILL_FAILING) or linking.by_script(evidence)
    )
    return bool(evidence.reproduced_by) and not is_refuted


def needs_review(evidence: Evidence) -> bool:
    return evidence.verdict.startswith("needs-review")


def awaits_a_person(evidence: Evidence) -> bool:
    """Whether it may be that no run of the agent's could settle the fix."""
    if not evidence.verdict:
        return False
    lack = linking.shortfall(evidence)
    return lack is not None and lack.why in (linking.Why.NEEDS_REVIEW, linking.Why.NOT_PROVEN)


def _record_proof(evidence: Evidence, found: Verified) -> None:
    remember(evidence.passes, VERIFY, RunKind.TEST)
    if not found.refactor:
        evidence.verdict = "proven-in-part" if found.narrowed else "proven"
        evidence.reproduced_by[VERIFY] = True
        remember(evidence.failed_runs, VERIFY, True)
    elif not (evidence.verdict.startswith("proven") or found.narrowed):
        # It shows only that nothing broke, so the runs must still answer what failed.
        evidence.verdict = ""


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
    record_unseen_run(evidence)


def record_unseen_run(evidence: Evidence) -> None:
    record_unknown(evidence, RunKind.PROGRAM)
    evidence.current = {key: run for key, run in evidence.current.items() if run["passed"]}
    for kind in RunKind:
        if failing(evidence, kind):
            record_unknown(evidence, kind)


def verified(evidence: Evidence) -> bool:
    return linking.shortfall(evidence) is None


def failing(evidence: Evidence, kind: RunKind) -> bool:
    """Whether runs of this kind stand at a failure. A narrower pass leaves the suite failing."""
    return Result.FAILED in (evidence.latest.get(kind), evidence.latest_whole_suite.get(kind))


def _record_failure(
    evidence: Evidence, run: Ran, seen: SeenRun, tests: dict[str, SeenTest]
) -> None:
    remember(evidence.failed_runs, seen["id"], True)
    evidence.set_up_since_failure = False
    if seen["before_fix"]:
        evidence.reproduced_by[run.kind] = True
        if evidence.stashed or evidence.reverted:
            seen["set_aside"] = True
    if not seen.get("setup"):
        for key, test in tests.items():
            remember(evidence.tests, key, test, _MOST_TESTS)
    failures = evidence.failures
    # Without the fix, what fails before and after a test is written are two facts.
    key = f"{seen['id']}{evidence.edits if seen['before_fix'] else ''}"
    if key not in failures and len(failures) >= _MOST_RUNS:
        # Tests that failed without the fix are the last to be forgotten.
        del failures[min(failures, key=lambda k: _worth(failures[k]))]
    remember(failures, key, seen.copy(), _MOST_RUNS)


def _worth(run: SeenRun) -> tuple[bool, bool]:
    return run["before_fix"], run["kind"] == RunKind.TEST


def _drop_setup_faults(evidence: Evidence, run: Ran, seen: SeenRun) -> None:
    """A failure that something other than an edit mended was not the bug."""
    if seen.get("setup") or run.rewrote:
        return
    sets_up = run.kind is RunKind.SETUP or not run.own_code
    untouched = not evidence.source_edited and run.result is not Result.UNKNOWN
    installed = evidence.set_up_since_failure and not evidence.edits and seen["passed"]
    dropped = [
        key
        for key, failure in evidence.failures.items()
        if (failure.get("setup") and (sets_up or (untouched and failure["kind"] == seen["kind"])))
        or (installed and failure["id"] == seen["id"])
        or (untouched and seen["passed"] and _was_a_slip(failure, seen))
    ]
    for key in dropped:
        failure = evidence.failures.pop(key)
        is_slip = not failure.get("setup") and _was_a_slip(failure, seen)
        evidence.not_the_bug = "slip" if is_slip else "setup"
    if dropped:
        left = evidence.failures.values()
        kinds = [run["kind"] for run in left if run["before_fix"]]
        evidence.reproduced_by = dict.fromkeys(
            [*kinds, *evidence.reproduced_by.keys() & {VERIFY}], True
        )


def _was_a_slip(failure: SeenRun, seen: SeenRun) -> bool:
    """The agent mended its own script, and the code is as it was."""
    # Other arguments may be a case that works, so only the same call shows that.
    return "words" in seen and "scratch_edited" in failure and failure["id"] == seen["id"]


def _record_pass(evidence: Evidence, run: Ran, seen: SeenRun) -> None:
    # Until source has changed, a pass shows a fix only after a failure, which an unseen edit may
    # have mended, or after an edit to the tests, where the bug may have been.
    may_show_fix = evidence.edits > 0 or bool(evidence.failed_runs)
    if run.kind is not RunKind.SETUP and (
        evidence.source_edited or (may_show_fix and seen["kind"] != RunKind.PROGRAM)
    ):
        remember(evidence.passes, seen["id"], run.kind)
        evidence.reverted = evidence.moved = False
        _record_current(evidence, seen)


def _record_current(evidence: Evidence, seen: SeenRun) -> None:
    current = evidence.current
    if seen["id"] not in current and len(current) >= _MOST_RUNS:
        del current[min(current, key=lambda key: _bears_on_proof(evidence, current[key]))]
    remember(current, seen["id"], seen, _MOST_RUNS)
    # A test that has passed with the fix has done its job, and may then be tidied away.
    for failure in evidence.failures.values():
        for key in linking.held(evidence, seen, failure) & evidence.tests.keys():
            if key not in evidence.weakened:
                evidence.tests[key]["now"] = "mended"


def _bears_on_proof(evidence: Evidence, run: SeenRun) -> tuple[bool, bool]:
    return run["id"] in evidence.failed_runs, run["kind"] == RunKind.TEST


def become(state: State, tree: str) -> None:
    """The hook has looked, and this is the code. What ran on it before counts again."""
    evidence = state.evidence
    if evidence.tree not in ("", tree):
        _leave_tree(state)
    if earlier := evidence.shelved.pop(tree, None):
        has_run_again = bool(evidence.current)
        for name in _RESULTS:
            setattr(
                evidence, name, earlier[name] | (getattr(evidence, name) if has_run_again else {})
            )
        evidence.verdict, evidence.moved = evidence.verdict or earlier["verdict"], False
        state.project.results = earlier["checks"] | state.project.results
    evidence.tree = tree


def _outdate_runs(state: State) -> None:
    _leave_tree(state)
    state.may_have_run, state.worked_since_line = False, True
    state.evidence.edits += 1
    state.evidence.moved = False


def _leave_tree(state: State) -> None:
    evidence = state.evidence
    if evidence.tree and evidence.latest:
        results = {name: getattr(evidence, name) for name in (*_RESULTS, "verdict")}
        results["checks"] = state.project.results
        remember(evidence.shelved, evidence.tree, results, _MOST_SHELVED)
    for name in _RESULTS:
        setattr(evidence, name, {})
    evidence.tree, evidence.verdict, state.project.results = "", "", {}
