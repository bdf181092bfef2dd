"""Compare each test's results across the trees.

A tree is old or new source with old or new tests. A blank cell may hold any result.

               old source, old source, new source, new source,
               old tests   new tests   old tests   new tests
fixed                      fails                   passes
broken         no failure                          fails
silenced                               fails       skipped or gone
loosened                   passes      fails       passes
changed        passes      fails       fails       passes
still_failing  fails                               fails
"""

import fnmatch
import re
from collections.abc import Collection, Iterable, Sequence

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify import detecting, reach, sides
from guidance_core.verify.change import Tree
from guidance_core.verify.findings import AGAINST, Finding
from guidance_core.verify.results import WHOLE_COMMAND, Outcome, Results, Test
from guidance_core.verify.trials import Trials
from guidance_core.verify.verdict import Verdict

Findings = dict[Finding, list[Test]]

# For each finding that decides the verdict, whether the test fails in the trees that it rests on.
_RESTS_ON = {
    Finding.FIXED: {Tree.WITHOUT_FIX: True, Tree.CHANGED: False},
    Finding.BROKEN: {Tree.CHANGED: True, Tree.BASE: False},
    Finding.SILENCED: {Tree.OLD_TESTS: True},
    Finding.LOOSENED: {Tree.OLD_TESTS: True, Tree.WITHOUT_FIX: False},
}
# pytest's, or a subtest of Go's.
_PARAMETERS = re.compile(r"\[.*\]$|^(Test\w*)/.*$")


def judge(trials: Trials, *, refactor: bool, accept: Sequence[str]) -> Verdict:
    now = _results_now(trials)
    found: Findings = {finding: [] for finding in Finding}
    _compare_failures(trials, now, found)
    old_tests = _old_tests(trials)
    rewritten = _compare_old_tests(trials, now, old_tests, found)
    not_loaded = [] if refactor else _find_fixed(trials, now, old_tests, rewritten, found)
    _drop_flaky(trials, found)
    if not found[Finding.FIXED] and (now.names_withheld or not any(map(found.get, AGAINST))):
        _check_nothing_is_missing(trials, now)
    names = {finding: sorted(map(str, tests)) for finding, tests in found.items()}
    change = trials.change
    return Verdict(
        base=change.base,
        head=change.copy.repository.head,
        uncommitted=not change.is_committed,
        command=detecting.spelled(trials.runner.command, trials.place),
        coarse=bool(trials.is_coarse),
        refactor=refactor,
        tests=names,
        not_loaded=sorted(str(test) for test in not_loaded if test in found[Finding.FIXED]),
        accepted=[name for kind in AGAINST for name in names[kind] if _is_accepted(name, accept)],
        passing=len(now.having(Outcome.PASSED)),
    )


def _results_now(trials: Trials) -> Results:
    now = trials.results(Tree.CHANGED)
    if trials.is_coarse or now.ran_a_test:
        return now
    if (now.outcomes or trials.change.tests) and trials.results(Tree.BASE).ran_a_test:
        # The change itself has broken or silenced them all.
        return now
    _check_nothing_is_missing(trials, now)
    cause = (
        "The tests did not load, or a step before them failed. Mend that, or give another command"
        if now.failing
        else "No test ran. Check the command, or give another"
    )
    raise Refused(f"{cause} after `--`. It printed:\n{now.last_lines}")


def _check_nothing_is_missing(trials: Trials, now: Results) -> None:
    """Tests that fail in every tree may do so for want of build output that the copy lacks."""
    change = trials.change
    suspects = {"", *(trials.runner.unit_of(file.path) for file in change.tests)}
    if change.copy.withheld and (now.having(Outcome.UNLOADED) or suspects & _units(now.failing)):
        raise Refused(
            f"The tests fail, and may need {one_line(change.copy.withheld[0])}, which was built "
            f"from one version of the source. Give a command that builds it.\n{now.last_lines}"
        )


def _compare_failures(trials: Trials, now: Results, found: Findings) -> None:
    if not now.failing:
        return
    # All of it, since a test that needs another to run first would fail alone.
    base = trials.results(Tree.BASE)
    _check_it_builds(base, now)
    for test in now.failing:
        found[Finding.STILL_FAILING if base.of(test).fails else Finding.BROKEN].append(test)


def _old_tests(trials: Trials) -> Results:
    """The old tests that the change touches, on the new source."""
    files = trials.change.tests
    if not files:
        return Results()
    unit_of = trials.runner.unit_of
    if reach.may_affect_any_test(trials.change, unit_of):
        return trials.results(Tree.OLD_TESTS)
    # A file that is added to a package can also change how the package's old tests run.
    shared = [file for file in files if file.old or unit_of(file.path) != file.path]
    return trials.results(Tree.OLD_TESTS, {unit_of(file.path) for file in shared})


def _compare_old_tests(
    trials: Trials, now: Results, old_tests: Results, found: Findings
) -> list[Test]:
    """Return the tests that pass only in their new form, and fail in that form without the fix."""
    failing = old_tests.having(Outcome.FAILED)
    if unloaded := old_tests.having(Outcome.UNLOADED):
        # Only the base can name the tests in a file that no longer loads.
        base = trials.results(Tree.BASE, _units(unloaded))
        named = base.having(Outcome.PASSED, Outcome.FAILED)
        failing += [test for test in named if old_tests.of(test) is Outcome.UNLOADED]
    if not trials.is_coarse:
        failing = [test for test in failing if test.name]
    successors = _successors(trials, failing, now, old_tests)
    passing = [test for test in failing if now.of(successors.get(test, test)) is Outcome.PASSED]
    without_fix = trials.results(Tree.WITHOUT_FIX, _units(successors.get(t, t) for t in passing))
    # An exit status cannot show that a test has gone, but a deleted file or a new script can.
    may_be_gone = trials.is_coarse and any(
        not file.new or not sides.is_test(file.path) for file in trials.change.tests
    )
    rewritten = []
    for test in failing:
        successor = successors.get(test, test)
        is_gone = now.of(successor) in (Outcome.SKIPPED, Outcome.ABSENT)
        if is_gone or (may_be_gone and test in passing):
            found[Finding.SILENCED].append(test)
        elif test in passing and without_fix.of(successor) is Outcome.PASSED:
            found[Finding.LOOSENED].append(test)
        elif test in passing:
            rewritten.append(test)
    base = trials.results(Tree.BASE, _units(rewritten))
    found[Finding.CHANGED] = [successors.get(t, t) for t in rewritten if not base.of(t).fails]
    return [successors.get(test, test) for test in rewritten]


def _successors(
    trials: Trials, failing: list[Test], now: Results, old_tests: Results
) -> dict[Test, Test]:
    """For a test that has gone, a new one with its name: in another file, or with other values."""
    newcomers: dict[str, list[Test]] = {}
    # A file that the change leaves alone, and whose old form did not run, has no new test.
    units = _touched(trials) | _units(old_tests.outcomes if trials.runner.narrows else now.outcomes)
    for test in now.outcomes:
        if test.unit in units and test not in old_tests.outcomes and test not in failing:
            newcomers.setdefault(_bare_name(test), []).append(test)
    successors = {}
    for test in failing:
        if now.of(test) is Outcome.ABSENT and (candidates := newcomers.get(_bare_name(test))):
            successors[test] = min(candidates, key=lambda other: other.name != test.name)
            candidates.remove(successors[test])
    return successors


def _bare_name(test: Test) -> str:
    return re.split(r"::| > ", _PARAMETERS.sub(r"\1[]", test.name))[-1]


def _find_fixed(
    trials: Trials, now: Results, old_tests: Results, rewritten: list[Test], found: Findings
) -> list[Test]:
    """Return those of the fixed tests that failed only by not loading."""
    change, passing = trials.change, now.having(Outcome.PASSED)
    if change.trees[Tree.WITHOUT_FIX] == change.trees[Tree.CHANGED]:
        return []
    # The changed tests nearly always hold the proof. If not, an old failure may have been mended.
    for units in (_touched(trials) & _units(passing), None):
        without_fix = trials.results(Tree.WITHOUT_FIX, units)
        failed = [test for test in passing if without_fix.of(test) is Outcome.FAILED]
        unloaded = [test for test in passing if without_fix.of(test) is Outcome.UNLOADED]
        if unloaded:
            base = trials.results(Tree.BASE, _units(unloaded))
            _check_it_builds(base, now)
            # An old test that only shares a file with a new import says nothing of the fix.
            unloaded = [t for t in unloaded if base.of(t) is not Outcome.PASSED or t in rewritten]
            if not failed and not unloaded:
                # One of the old tests now uses something new, and no report says which.
                wholes = without_fix.having(Outcome.UNLOADED)
                unloaded = [whole for whole in wholes if not now.of(whole).fails]
        if failed or unloaded:
            found[Finding.FIXED] = failed + unloaded
            return unloaded
    return []


def _check_it_builds(base: Results, now: Results) -> None:
    if now.ran_a_test and base.outcomes.get(WHOLE_COMMAND) is Outcome.UNLOADED:
        raise Refused(
            "The old tree does not build, so nothing can be compared with it. Choose a --base that "
            f"does, or install what it needs. It printed:\n{base.last_lines}"
        )


def _drop_flaky(trials: Trials, found: Findings) -> None:
    for tree in Tree:
        expected = {
            test: _RESTS_ON[finding][tree]
            for finding in _RESTS_ON
            if tree in _RESTS_ON[finding]
            for test in found[finding]
        }
        if not expected:
            continue
        flaky = _differing(expected, trials.again(tree, _units(expected)))
        # A test may depend on those before it. That must not excuse a finding against the change.
        against = {t: expected[t] for kind in AGAINST for t in found[kind] if t in flaky}
        if against and trials.runner.narrows:
            flaky -= against.keys() - _differing(against, trials.again(tree, None))
        for tests in found.values():
            tests[:] = [test for test in tests if test not in flaky]
        found[Finding.FLAKY] += flaky


def _differing(expected: dict[Test, bool], again: Results) -> set[Test]:
    """A test that is no longer reported, as after a crash, has not changed its result."""
    return {
        test
        for test, fails in expected.items()
        if again.of(test).fails != fails and again.of(test) is not Outcome.ABSENT
    }


def _is_accepted(name: str, accept: Collection[str]) -> bool:
    """By its full name, its file, its last part, or a pattern with `*`."""
    parts = re.split(r"::| > ", name)
    return any(
        given in (name, parts[0], parts[-1]) or fnmatch.fnmatchcase(name, given.replace("[", "[[]"))
        for given in accept
    )


def _touched(trials: Trials) -> set[str]:
    return {trials.runner.unit_of(file.path) for file in trials.change.tests if file.new}


def _units(tests: Iterable[Test]) -> set[str]:
    return {test.unit for test in tests}
