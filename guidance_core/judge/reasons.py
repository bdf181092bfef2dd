"""What covered each checklist item, or why nothing did.

A reason is kept as codes, each with a count of tests, and is put into words when it is read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from guidance_core.judge import evidence, project_checks
from guidance_core.judge.checklist import Standing
from guidance_core.judge.profile import Item, Need
from guidance_core.judge.project_checks import Check
from guidance_core.judge.proof import linking
from guidance_core.judge.proof.linking import Why
from guidance_core.judge.shell import Result, RunKind
from guidance_core.judge.state import SKIPS, Evidence, JudgedItem, State
from guidance_core.lib.text import count

Reason = dict[str, int]

# In the order in which they are said. A code is stored, so it is never renamed.
_SENTENCES: dict[str, str] = {
    "line": "A reply has a line for it.",
    "no-line": "No reply has a line “{id}: …”.",
    "ran": "The agent ran code or tests.",
    "no-run": "Nothing was run.",
    "verify-failed": "Verify saw tests fail without the fix.",
    "failed": "{tests} failed before the first edit to source.",
    "failed-aside": "{tests} failed while the fix was set aside.",
    "run-failed": "A run failed before the first edit to source.",
    "run-failed-aside": "A run failed while the fix was set aside.",
    "may-be-setup": "That may be a fault of the set-up.",
    "setup": "The failure was the set-up's, so it does not show the bug.",
    "slip": "The failure was in the agent's own script: it went away when that was edited.",
    "failed-late": "A run failed only after the first edit, so it may not show the bug.",
    "no-failure-first": "No run failed before the first edit.",
    "no-failure": "No run failed.",
    "unseen": "Events were missed, so one may have gone unseen.",
    "verify-passed": "Verify saw the tests pass with the fix.",
    "passed": "{tests} passed after the last edit.",
    "run-passed": "A run passed after the last edit.",
    "also-failed": "{tests} failed in the same run.",
    "check-passed": "This check of the project passed after the last edit.",
    "check-failed": "This check of the project failed after the last edit.",
    "check-not-run": "This check of the project was not seen to pass after the last edit.",
    Why.STASHED: "The edits are still in the stash.",
    Why.SKIPPED: "{tests} that failed {are} now skipped.",
    Why.DELETED: "{tests} that failed {are} now gone.",
    Why.EMPTIED: "{tests} that failed {are} now without assertions.",
    Why.DESELECTED: "{tests} that failed {are} left out of the run that passed.",
    Why.BROKE: "{tests} that did not fail before the edit {are} failing now.",
    Why.STILL_FAILS: "{tests} that the agent wrote {are} still failing.",
    Why.UNCOMPARED: "Tests fail that were not run before the edit.",
    Why.OTHER_PASSED: "What passed is not what failed before.",
    Why.MOVED: "The tree changed after the run that passed.",
    Why.UNPROVEN: "Verify found the change unproven.",
    Why.NEEDS_REVIEW: "Verify found that the change needs a person's review.",
    Why.NOT_PROVEN: "Verify found the change unproven, or in need of review.",
    Why.FOUND_BROKEN: "Verify found {tests} broken, silenced or loosened.",
    Why.UNSHOWN: "Verify found no test that fails without the change and passes with it.",
    "verify-none": "Verify found nothing to prove, which shows no fix.",
    Why.NO_PASS: "No run has shown the fix since the last edit.",
    "no-edit": "No edit to source or tests was seen.",
    "undone": "The edits were undone.",
    "nothing-ran": "Nothing ran after the last edit.",
    "fails": "A run after the last edit failed.",
    "unreadable": "No run after the last edit showed whether it passed.",
    "only-static": "A build, linter or type check passed, which does not show the fix.",
    SKIPS: "{tests} {were} skipped.",
}
_MEANS = {
    Need.LINE: "a line in the agent's reply",
    Need.LINE_AND_RUN: "a line in the agent's reply, and any run",
    Need.RUN: "any run of the code or its tests",
    Need.FAILING_RUN: "a run that fails before the first edit",
    Need.PASSING_RUN: "a run that passes after the last edit",
}


@dataclass(frozen=True)
class Finding:
    """How one item stood."""

    item: Item
    covered: bool
    reason: Reason

    @property
    def why(self) -> str:
        said = (
            counted(sentence, self.reason[code], id=self.item.id)
            for code, sentence in _SENTENCES.items()
            if code in self.reason
        )
        return " ".join(said) or "The reason was not recorded."

    @property
    def rule(self) -> str:
        """What it takes to cover such an item."""
        by_verify = self.reason.keys() & {"verify-failed", "verify-passed"}
        means = "a proven verdict from verify" if by_verify else _MEANS[self.item.need]
        return f"{'Covered by' if self.covered else 'Needs'} {means}."

    @property
    def skipped(self) -> int:
        return self.reason.get(SKIPS, 0)


def judged_items(standing: Standing, state: State) -> list[JudgedItem]:
    return [
        [item.id, item.need.value, covered, _reason(item, covered, state), item.label]
        for item, covered in standing.items
    ]


def are_alike(some: Sequence[JudgedItem], others: Sequence[JudgedItem]) -> bool:
    """Labels aside, since a profile's may have been edited."""
    return [one[:4] for one in some] == [one[:4] for one in others]


def findings(items: Sequence[JudgedItem]) -> list[Finding]:
    return [
        Finding(Item(id, label, Need(need)), covered, reason)
        for id, need, covered, reason, label in items
    ]


def counted(sentence: str, tests: int, **more: str) -> str:
    """Fills in `{tests}` as "1 test" or "2 tests", and `{are}` and `{were}` to agree with it."""
    are, were = ("are", "were") if tests > 1 else ("is", "was")
    subject = count(tests, "test") if tests else "A test"
    return sentence.format(tests=subject, are=are, were=were, **more)


def widest_counts(known: Evidence) -> tuple[int, int]:
    """The tests that passed and failed in the widest run since the last edit."""
    counts = [run["counts"] for run in known.current.values() if "counts" in run]
    passed, failed, *_ = max(reversed(counts), key=lambda one: one[0] + one[1], default=(0, 0))
    return passed, failed


def skipped(known: Evidence) -> int:
    """The most in any run since the last edit, so that a narrow pass does not hide them."""
    return max((run["counts"][2] for run in known.current.values() if "counts" in run), default=0)


def _reason(item: Item, covered: bool, state: State) -> Reason:
    known = state.evidence
    if isinstance(item, Check):
        return _check(item, state)
    if item.need is Need.FAILING_RUN:
        return _failure(known) if covered else _no_failure(known)
    if item.need is Need.PASSING_RUN:
        return _pass(known) if covered else _no_pass(state)
    reason = {}
    if item.needs_line:
        reason["line" if item.id in state.task.answered else "no-line"] = 0
    if item.need is not Need.LINE:
        reason |= {"ran": 0} | _skips(known) if known.ran else {"no-run": 0}
    return reason


def _check(item: Check, state: State) -> Reason:
    if state.evidence.stashed:
        return {Why.STASHED: 0}
    result = project_checks.result(state, item.name)
    if not result:
        return {"check-not-run" if result is None else "check-failed": 0}
    skips = _skips(state.evidence) if project_checks.runs_tests(state, item.name) else {}
    return {"check-passed": 0} | skips


def _failure(known: Evidence) -> Reason:
    runs = [run for run in known.failures.values() if run["before_fix"]]
    if not runs:
        return {"verify-failed" if evidence.VERIFY in known.reproduced_by else "run-failed": 0}
    run = max(runs, key=lambda run: (not run.get("setup"), run.get("counts", (0, 0))[1]))
    tests = run.get("counts", (0, 0))[1]
    code = ("failed" if tests else "run-failed") + ("-aside" if run.get("set_aside") else "")
    return {code: tests} | ({"may-be-setup": 0} if run.get("setup") else {})


def _no_failure(known: Evidence) -> Reason:
    if evidence.needs_review(known):
        return {Why.NEEDS_REVIEW: 0}
    if known.reproduced_by:
        return {Why.UNSHOWN: 0}
    if known.not_the_bug:
        return {known.not_the_bug: 0}
    if known.failed_runs and known.source_edited:
        return {"failed-late": 0}
    code = "no-failure-first" if known.source_edited else "no-failure"
    return {code: 0} | ({"unseen": 0} if known.began_unseen else {})


def _pass(known: Evidence) -> Reason:
    passed, failed = widest_counts(known)
    if known.verdict.startswith("proven"):
        reason = {"verify-passed": 0}
    elif passed:
        reason = {"passed": passed} | ({"also-failed": failed} if failed else {})
    else:
        reason = {"run-passed": 0}
    return reason | _skips(known)


def _no_pass(state: State) -> Reason:
    known = state.evidence
    lack = linking.shortfall(known)
    if lack and lack.why is not Why.NO_PASS:
        return {lack.why: lack.tests}
    if known.verdict == "nothing-to-prove":
        return {"verify-none": 0}
    if not known.edits:
        return {"no-edit": 0}
    if known.reverted:
        return {"undone": 0}
    if any(evidence.failing(known, kind) for kind in RunKind):
        return {"fails": 0}
    passed = {kind for kind, result in known.latest.items() if result == Result.PASSED}
    if passed:
        return {"only-static" if passed <= set(linking.STATIC_CHECKS) else Why.NO_PASS: 0}
    if known.latest or state.may_have_run or state.missed_events:
        return {"unreadable": 0} | _skips(known)
    return {"nothing-ran": 0}


def _skips(known: Evidence) -> Reason:
    return {SKIPS: tests} if (tests := skipped(known)) else {}
