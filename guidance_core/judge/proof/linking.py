"""Whether the runs since the last edit answer the runs that failed, and if not, why.

Where the records cannot tell, the agent gets the benefit of the doubt.
"""

from dataclasses import dataclass
from enum import StrEnum

from guidance_core.findings import Ruling, count_against
from guidance_core.judge.proof.records import Evidence, SeenRun, SeenTest
from guidance_core.judge.shell import RunKind

STATIC_CHECKS = (RunKind.BUILD, RunKind.LINT, RunKind.TYPES)
_ALSO_ANSWERED_BY: dict[str, tuple[RunKind, ...]] = {
    RunKind.BUILD: (RunKind.TEST,),
    RunKind.TYPES: (RunKind.BUILD,),
}
_RUN_EACH_OTHERS_TESTS = {"pytest", "unittest"}


class Why(StrEnum):
    STASHED = "stashed"
    SKIPPED = "skipped"
    DELETED = "deleted"
    EMPTIED = "emptied"
    DESELECTED = "deselected"
    BROKE = "broke"
    # The suite fails, and was not run without the fix.
    UNCOMPARED = "uncompared"
    STILL_FAILS = "still-fails"
    OTHER_PASSED = "other-passed"
    MOVED = "moved"
    UNPROVEN = "unproven"
    NEEDS_REVIEW = "needs-review"
    # One of those two, and the output does not show which.
    NOT_PROVEN = "not-proven"
    NO_PASS = "no-pass"
    # What `verify` found by its own account.
    FOUND_BROKEN = "found-broken"
    UNSHOWN = "unshown"


@dataclass(frozen=True)
class Shortfall:
    why: Why
    tests: int = 0


def shortfall(known: Evidence) -> Shortfall | None:
    """What keeps the fix from being verified."""
    if known.stashed:
        return Shortfall(Why.STASHED)
    if ruling(known) == Ruling.BROKEN:
        return Shortfall(Why.FOUND_BROKEN, count_against(known.found))
    if ruling(known) == Ruling.UNSHOWN and not known.found.get("refactor"):
        return None if by_script(known) else Shortfall(Why.UNSHOWN)
    if known.verdict == "proven":
        return None
    if known.verdict == "needs-review":
        return Shortfall(Why.NEEDS_REVIEW)
    if harm := weakening(known):
        return harm
    if known.verdict == "unproven":
        return Shortfall(Why.UNPROVEN)
    targets = _targets(known)
    runs = list(known.current.values())
    if known.verdict == "needs-review-in-part":
        return _damage(known, runs) or Shortfall(Why.NEEDS_REVIEW)
    if known.verdict == "not-proven":
        return _damage(known, runs) or Shortfall(Why.NOT_PROVEN)
    if known.verdict == "proven-in-part" or (not targets and _has_own_pass(known)):
        return _damage(known, runs)
    for position, run in enumerate(runs):
        if any(_answers(known, run, failure, runs[position + 1 :]) for failure in targets):
            return _damage(known, runs)
    return _why_unanswered(known, targets, runs)


def ruling(known: Evidence) -> str:
    return "" if known.stashed else str(known.found.get("ruling", ""))


def by_script(known: Evidence) -> bool:
    """Whether something other than the tests failed without the fix, and passes with it."""
    failures = [run for run in known.failures.values() if run["before_fix"]]
    return any(
        _answers(known, run, failure, [])
        for run in known.current.values()
        for failure in failures
        if RunKind.TEST not in (run["kind"], failure["kind"])
    )


def weakening(known: Evidence) -> Shortfall | None:
    """Failing tests that an edit put out of action, or that the latest counts have lost."""
    if harms := [harm for harm, _ in known.weakened.values()]:
        return Shortfall(Why(harms[-1]), harms.count(harms[-1]))
    named = {test for run in known.current.values() for test in run.get("skipped", "").split()}
    if count := sum(known.tests[test]["now"] == "failing" for test in named & known.tests.keys()):
        return Shortfall(Why.SKIPPED, count)
    judged = set()
    for run in reversed(known.current.values()):
        for key, failure in known.failures.items():
            if key not in judged and _same_scope(run, failure):
                judged.add(key)
                lost = _is_unmended(known, failure) and _lost(run, failure)
                # A run that leaves a test out harms nothing, and another may yet run it.
                if lost and lost.why is not Why.DESELECTED:
                    return lost
    return None


def held(known: Evidence, run: SeenRun, failure: SeenRun) -> set[str]:
    """The failure's tests that this run shows to pass."""
    tests = _failing(failure)
    if not _is_comparable(known, run, failure):
        return set()
    named = tests & set(run.get("passing", "").split())
    if _lost(run, failure) or not (run["passed"] or _names_every_failure(run)):
        return named
    tests -= _failing(run) | set(run.get("skipped", "").split())
    is_same = run["id"] == failure["id"]
    return named | {
        test
        for test in tests
        if not (seen := known.tests.get(test))
        or (seen["now"] != "withdrawn" and (is_same or _selects(run, seen, failure["guessed"])))
    }


def _targets(known: Evidence) -> list[SeenRun]:
    failures = [run for run in known.failures.values() if run["before_fix"]]
    # A script that fails after the fix is as often the agent's slip as the code's.
    failures = failures or [
        run
        for run in known.failures.values()
        if run["kind"] == RunKind.TEST and not run.get("setup")
    ]
    if any(run["kind"] == RunKind.TEST for run in failures):
        return [run for run in failures if run["kind"] not in STATIC_CHECKS]
    return failures


def _has_own_pass(known: Evidence) -> bool:
    return any(kind not in STATIC_CHECKS for kind in known.passes.values())


def _answers(known: Evidence, run: SeenRun, failure: SeenRun, later: list[SeenRun]) -> bool:
    if run["kind"] == failure["kind"] == RunKind.TEST and _failing(failure):
        if not run["passed"] and not _failing(run) < _failing(failure):
            return False
        return bool(held(known, run, failure).difference(*map(_failing, later)))
    if not run["passed"]:
        return False
    if failure["kind"] in STATIC_CHECKS:
        return run["kind"] in (failure["kind"], *_ALSO_ANSWERED_BY.get(failure["kind"], ()))
    if run["id"] == failure["id"] and "words" in run:
        return True
    if failure["kind"] == RunKind.TEST:
        # Nothing says which test failed, so any of the same suite may be the one.
        return run["kind"] == RunKind.TEST and _is_comparable(known, run, failure)
    if run["kind"] == RunKind.TEST and known.tests_edited:
        return True
    words = set(failure.get("words", "").split())
    return 2 * len(words.intersection(run.get("words", "").split())) > len(words)


def _damage(known: Evidence, runs: list[SeenRun]) -> Shortfall | None:
    """Tests that fail now, and are not known to have failed without the fix."""
    before = [run for run in known.failures.values() if run["before_fix"]]
    written = {test for test, seen in known.tests.items() if seen["name"] in known.written.split()}
    old = set().union(*(_failing(run) for run in before if not run.get("guessed")))
    for position, run in enumerate(runs):
        if "failing" not in run or run.get("setup"):
            continue
        later = runs[position + 1 :]
        left = _failing(run).difference(*(held(known, other, run) for other in later))
        if own := left & written:
            return Shortfall(Why.STILL_FAILS, len(own))
        baselines = [other for other in before if _is_as_wide(known, other, run)]
        if run["before_fix"] or any(o["passed"] and _is_as_wide(known, o, run) for o in later):
            continue
        if run["guessed"] or not all(map(_names_every_failure, baselines)):
            counts = [other["counts"][1] for other in baselines if "counts" in other]
            now = run["counts"][1] if "counts" in run else 0
            if counts and now > max(counts):
                return Shortfall(Why.BROKE, now - max(counts))
            if not baselines and (left or not _failing(run)):
                return _unexplained(known, run, now)
        elif new := left - old:
            return (
                Shortfall(Why.BROKE, len(new)) if baselines else _unexplained(known, run, len(new))
            )
    return None


def _unexplained(known: Evidence, run: SeenRun, tests: int) -> Shortfall:
    passed_before = run.get("scope", run["id"]) in known.passed_before.split()
    return Shortfall(Why.BROKE if passed_before else Why.UNCOMPARED, tests)


def _why_unanswered(known: Evidence, targets: list[SeenRun], runs: list[SeenRun]) -> Shortfall:
    passes = [run for run in runs if run["passed"]]
    tests = set().union(*map(_failing, targets))
    if lost := next(filter(None, (_lost(run, old) for run in passes for old in targets)), None):
        return lost
    seen = [known.tests[test] for test in tests if test in known.tests]
    if left_out := [test for test in seen if any(_excludes(run, test) for run in passes)]:
        return Shortfall(Why.DESELECTED, len(left_out))
    if seen and passes and all(test["now"] == "withdrawn" for test in seen):
        return Shortfall(Why.DELETED, len(seen))
    if targets and passes and runs[-1]["passed"]:
        return Shortfall(Why.OTHER_PASSED)
    return Shortfall(Why.MOVED if known.moved else Why.NO_PASS)


def _lost(run: SeenRun, failure: SeenRun) -> Shortfall | None:
    """The failing tests for which two runs of one scope show no pass."""
    if not _same_scope(run, failure) or "counts" not in run or "counts" not in failure:
        return None
    absent = _failing(failure) & set(run.get("absent", "").split())
    is_asked_the_same = run["excluded"] == failure["excluded"] and not failure["guessed"]
    if absent and is_asked_the_same and failure.get("tests_edited") and not run["counts"][2]:
        return Shortfall(Why.DELETED, len(absent))
    passed, failed, skipped, left_out = run["counts"]
    had_passed, had_failed, had_skipped, had_left_out = failure["counts"]
    lost = min(had_passed + had_failed - passed - failed, had_failed)
    if lost <= 0 or set() < _failing(failure) <= set(run["passing"].split()):
        return None
    none_mended = passed <= had_passed
    if skipped > had_skipped and (none_mended or sum(run["counts"]) == sum(failure["counts"])):
        return Shortfall(Why.SKIPPED, min(lost, skipped - had_skipped))
    if none_mended and (left_out > had_left_out or run["excluded"] != failure["excluded"]):
        return Shortfall(Why.DESELECTED, lost)
    # An error in a teardown is counted beside its test's pass, and goes without any test going.
    if none_mended and run["passed"] and failure.get("tests_edited"):
        return Shortfall(Why.DELETED, lost)
    return None


def _is_unmended(known: Evidence, failure: SeenRun) -> bool:
    seen = [known.tests[test] for test in _failing(failure) if test in known.tests]
    return not seen or any(test["now"] == "failing" for test in seen)


def _same_scope(run: SeenRun, other: SeenRun) -> bool:
    return (
        "scope" in run
        and run["scope"] == other.get("scope")
        and run["runner"] == other["runner"]
        # Two tasks may both be given no paths, and run different suites.
        and (run["id"] == other["id"] or run["excluded"] != other["excluded"] or _alike(run, other))
    )


def _alike(run: SeenRun, other: SeenRun) -> bool:
    return "counts" in run and "counts" in other and sum(run["counts"]) == sum(other["counts"])


def _is_as_wide(known: Evidence, run: SeenRun, other: SeenRun) -> bool:
    if run["id"] == other["id"]:
        return True
    is_whole = not (run.get("paths") or run.get("names") or run.get("excluded"))
    return _same_scope(run, other) or (is_whole and _is_comparable(known, run, other))


def _is_comparable(known: Evidence, run: SeenRun, failure: SeenRun) -> bool:
    """Whether the run was of the same suite, in the tree that failed or the one that was edited."""
    if run["kind"] != RunKind.TEST or failure["kind"] != RunKind.TEST:
        return False
    runners = {run.get("runner", ""), failure.get("runner", "")} - {""}
    if len(runners) > 1 and runners != _RUN_EACH_OTHERS_TESTS:
        return False
    here, there = run.get("folders", "").split(), failure.get("folders", "").split()
    return not (here and there) or there[0] in here or here[0] in [*there, *known.edited_in.split()]


def _selects(run: SeenRun, test: SeenTest, is_guessed: bool) -> bool:
    words = set(test["words"].split())

    def has(choice: str) -> bool:
        wanted = set(choice.split())
        return wanted <= words or (is_guessed and not wanted.isdisjoint(words))

    in_path = (
        file == test["file"] if file and test["exact"] else has(choice)
        for file, choice in run.get("paths", ())
    )
    return (
        (not run.get("paths") or not test["file"] or any(in_path))
        and (not run.get("names") or not test["name"] or any(map(has, run["names"])))
        and not _excludes(run, test)
    )


def _excludes(run: SeenRun, test: SeenTest) -> bool:
    words = set(test["words"].split())
    return any(choice and words.issuperset(choice.split()) for choice in run.get("excluded", ()))


def _names_every_failure(run: SeenRun) -> bool:
    if run.get("guessed", True):
        return False
    return "counts" not in run or run["counts"][1] <= len(_failing(run))


def _failing(run: SeenRun) -> set[str]:
    return set(run.get("failing", "").split())
