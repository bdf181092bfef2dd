"""How a session stands, in one line for the person at the keyboard."""

from typing import Any

from guidance_core.findings import AGAINST, FOR_REVIEW, PARTIAL, Finding, Ruling, counted, lacking
from guidance_core.judge import checklist, evidence, preexisting, project_checks, reasons, tasks
from guidance_core.judge.checklist import FOUND, Standing
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Item, Need, Profile
from guidance_core.judge.project_checks import Check
from guidance_core.judge.proof import linking
from guidance_core.judge.proof.linking import Why
from guidance_core.judge.shell import Result, RunKind
from guidance_core.judge.state import Evidence, State
from guidance_core.lib.text import count

GAP = "Some events were missed, so this may be incomplete."
UNSHOWN = "no test shows this change, and it breaks none."
MOVED_ON = "The code has moved on since, by someone else's change."
_MOST_NAMED = 3
_OTHER_RUNS = {
    RunKind.BUILD: "the build",
    RunKind.LINT: "lint",
    RunKind.TYPES: "the type check",
    RunKind.PROGRAM: "a program",
}
_REASONS = {
    Why.SKIPPED: "{tests} that failed {are} now skipped.",
    Why.DELETED: "{tests} that failed {are} now gone.",
    Why.EMPTIED: "{tests} that failed {are} now without assertions.",
    Why.DESELECTED: "{tests} that failed {were} left out.",
    Why.OTHER_PASSED: "What passed is not what failed before.",
    Why.UNPROVEN: "`condensate verify` found it unproven.",
    Why.NEEDS_REVIEW: "`condensate verify` found that it needs review.",
    Why.UNSHOWN: "`condensate verify` found no test that shows the fix.",
    Why.NOT_PROVEN: "`condensate verify` did not prove it.",
}
_VERDICTS = {
    "nothing-to-prove": "found nothing to prove",
    "needs-review": "found that it needs review",
    "needs-review-in-part": "found that it needs review",
    "not-proven": "did not prove it",
}


def verdict_line(profile: Profile, state: State) -> str:
    standing, known = checklist.standing(profile, state), state.evidence
    if tasks.needs_review(reasons.judged_items(standing, state)):
        found = counted(known.found, FOR_REVIEW)
        what = f"found {found}" if found else "listed what a person must read"
        sentences = ["needs review.", f"`condensate verify` {what}."]
    elif standing.ruling == Ruling.UNSHOWN and not standing.missing:
        sentences = [UNSHOWN, *_proof(standing, known)]
    elif standing.proof == "proven":
        sentences = ["proven.", *_proof(standing, known)]
    elif standing.proof == "unproven":
        sentences = ["unproven.", *_lack(standing, state)]
    else:
        sentences = [_work(state) or "no edits to source or tests seen."]
    has_gap = state.missed_events or (state.record.gap and standing.proof == "unproven")
    remarks = (
        PARTIAL if known.found.get("only_nearest") else "",
        MOVED_ON if known.moved_on else "",
        preexisting.remark(state),
        GAP if has_gap else "",
    )
    return " ".join(filter(None, [*sentences, *remarks]))


def at_stop(moment: Moment, stop: Stop) -> list[str]:
    """The line for a stop that is allowed, unless there is no work or no news."""
    state = moment.state
    items = checklist.standing(moment.profile, state).items
    # The verdict of work that came under another profile stands.
    if not (tasks.is_under(state.record, moment.profile) if items else state.evidence.edits):
        return []
    line = verdict_line(moment.profile, state)
    is_news = state.worked_since_line or state.last_line != moment.digest(line)
    state.last_line, state.worked_since_line = moment.digest(line), False
    if not (tried := stop.verification):
        return [line] if is_news else []
    # Names are shown once, and never kept.
    named = ", ".join(tried.names[:_MOST_NAMED]) + (", ..." if tried.names[_MOST_NAMED:] else "")
    more = tried.obstacle or (named and f"See {named}")
    return [f"{line} {more}".strip()] if is_news or more else []


def _proof(standing: Standing, known: Evidence) -> list[str]:
    checks = [item.name for item, _ in standing.items if isinstance(item, Check)]
    own = [item for item, _ in standing.items if not (isinstance(item, Check) or item is FOUND)]
    sentences = []
    if linking.ruling(known) == Ruling.PROVEN:
        sentences.append(_found(known.found))
    elif {Need.FAILING_RUN, Need.PASSING_RUN} <= {item.need for item in own}:
        sentences.append(_fix(known))
    elif own:
        sentences.append(f"{count(len(own), 'checklist item')} covered.")
    if standing.only_tests:
        sentences.append("Only tests changed.")
    if checks:
        sentences.append(f"Passed after the last edit: {', '.join(checks)}.")
    rests_on_run = any(item.need is not Need.LINE for item, _ in standing.items)
    if rests_on_run and (skipped := reasons.skipped(known)):
        sentences.append(reasons.counted("{tests} {were} skipped.", skipped))
    return sentences


def _found(found: dict[str, Any]) -> str:
    if found.get("refactor") or found.get("coarse"):
        what = "nothing broken" if found.get("refactor") else "the tests fail without the change"
        return f"`condensate verify` saw {what}, and they pass with it."
    passing, places = found.get("passing", 0), found.get("places", 0)
    held = f", and hold {found.get('places_held', 0):,} of {count(places, 'changed place')}"
    return (
        f"`condensate verify` saw {count(found.get(Finding.FIXED, 0), 'test')} fail without the "
        f"change, and {passing:,} pass with it{held if places else ''}."
    )


def _fix(known: Evidence) -> str:
    if known.verdict.startswith("proven"):
        return "`condensate verify` saw tests fail without the fix and pass with it."
    before = [
        run["counts"][1] for run in known.failures.values() if run["before_fix"] and "counts" in run
    ]
    passed, failed = reasons.widest_counts(known)
    if not (any(before) and passed):
        return "A run failed before the fix, and one passes now."
    still = f", {failed:,} {'fails' if failed == 1 else 'fail'}" if failed else ""
    verb = "passes" if passed == 1 else "pass"
    return f"{count(max(before), 'test')} failed before the fix, {passed:,} {verb} now{still}."


def _lack(standing: Standing, state: State) -> list[str]:
    known = state.evidence
    if linking.ruling(known) == Ruling.BROKEN:
        return [f"`condensate verify` found {counted(known.found, AGAINST)}."]
    missing = [item for item, covered in standing.items if not covered]
    sentences = [f"Missing: {', '.join(_named(item, state) for item in missing)}."]
    lacks_pass = any(one.need is Need.PASSING_RUN and not isinstance(one, Check) for one in missing)
    lack = linking.shortfall(state.evidence) if lacks_pass else None
    if lack and lack.why in _REASONS:
        # With no count, it reads "A test".
        return [
            *sentences,
            reasons.counted(_REASONS[lack.why], lack.tests if lack.tests > 1 else 0),
        ]
    return [*sentences, _work(state)]


def _named(item: Item, state: State) -> str:
    if isinstance(item, Check):
        has_failed = project_checks.result(state, item.name) is False
        return f"{item.id} ({item.label}{' failed' if has_failed else ''})"
    return lacking([item.id])[0]


def _work(state: State) -> str:
    known = state.evidence
    if not known.edits:
        return ""
    if known.stashed:
        return "The edits are in the stash."
    edits = "Edits were undone" if known.reverted else count(known.edits, "edit")
    if results := _results(known):
        return f"{edits}, then {', '.join(results)}."
    if known.latest or state.may_have_run or state.missed_events or state.open_calls:
        return f"{edits}, and no run with a readable result since."
    return f"{edits}, and nothing has run since."


def _results(known: Evidence) -> list[str]:
    results = []
    if evidence.failing(known, RunKind.TEST):
        results.append("tests failed")
    elif known.latest.get(RunKind.TEST) == Result.PASSED:
        runs = [run for run in known.current.values() if run["kind"] == RunKind.TEST]
        passed = runs[-1].get("counts", (0,))[0] if runs else 0
        is_whole = known.latest_whole_suite.get(RunKind.TEST) == Result.PASSED
        tests = count(passed, "test") if passed else "tests" if is_whole else "some tests"
        results.append(f"{tests} passed")
        if skipped := reasons.skipped(known):
            results.append(f"{skipped:,} skipped")
    for kind, name in _OTHER_RUNS.items():
        if evidence.failing(known, kind):
            results.append(f"{name} failed")
        elif known.latest.get(kind) == Result.PASSED:
            results.append(f"{name} {'ran' if kind is RunKind.PROGRAM else 'passed'}")
    if known.verdict:
        found = _VERDICTS.get(known.verdict, f"found it {known.verdict.replace('-', ' ')}")
        results.append(f"`condensate verify` {found}")
    elif results and known.latest.get(RunKind.TEST) == Result.UNKNOWN:
        results.append("no test result could be read")
    elif results and RunKind.TEST not in known.latest:
        results.append("no test run seen")
    return results
