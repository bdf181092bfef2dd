"""Fill in each test's record for one suite, by as few runs as the table allows."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from guidance_core.findings import Finding
from guidance_core.verify import obstacles, reach, sides
from guidance_core.verify.change import Tree
from guidance_core.verify.failures import is_deprecation, names_not_found
from guidance_core.verify.observations import Observations
from guidance_core.verify.results import WHOLE_COMMAND, Outcome, Result, Test
from guidance_core.verify.runners.base import CRASH
from guidance_core.verify.table import Record, finding_of

Findings = dict[Test, Finding]

# The trees in which a finding's result is asked for a second time.
_RESTS_ON = {
    Finding.FIXED: (Tree.WITHOUT_FIX, Tree.CHANGED),
    Finding.BROKEN: (Tree.CHANGED, Tree.BASE),
    Finding.SILENCED: (Tree.OLD_TESTS,),
    Finding.LOOSENED: (Tree.OLD_TESTS, Tree.WITHOUT_FIX),
    Finding.CHANGED: (Tree.OLD_TESTS, Tree.CHANGED),
    Finding.REPAIRED: (Tree.BASE,),
    Finding.FAILS_DIFFERENTLY: (Tree.CHANGED,),
}


@dataclass
class Comparison:
    seen: Observations
    # No test need fail without the change.
    wants_no_fix: bool
    # It is one of several, and a package need not have any tests yet.
    may_be_empty: bool = False
    # Why the suite could not be judged.
    error: str = ""
    _searched_everywhere: bool = False
    _asked_twice: set[tuple[Tree, Test]] = field(default_factory=set)
    _wavering: set[tuple[Tree, Test]] = field(default_factory=set)

    def observe(self) -> None:
        seen, trials = self.seen, self.seen.trials
        seen.see(Tree.CHANGED, None)
        if seen.now.failing or not seen.now.passing:
            # A new test may be what makes an old one fail, on either source.
            trials.added = None
        if not seen.now.passing:
            seen.see(Tree.BASE, None)
            obstacles.check_that_tests_run(seen, may_be_empty=self.may_be_empty)
        if trials.suite.is_check:
            return None
        unit_of = trials.runner.unit_of
        touched = sorted(self._touched) if trials.added is None else []
        units = {test.unit for test in seen.now.tests}
        if touched and reach.may_affect_any_test(trials.change, trials.tests, unit_of, units):
            seen.see(Tree.OLD_TESTS, None)
        # A file that is added to a package can also change how the package's old tests run.
        elif touched and any(file.old or unit_of(file.path) != file.path for file in trials.tests):
            seen.see(Tree.OLD_TESTS, touched)
        if seen.now.failing or seen.now.cut_short:
            # All of it, since a test that needs another to run first would fail alone.
            seen.see(Tree.BASE, None)
        # Only the base can name a test that the source has made vanish.
        seen.see(Tree.BASE, touched + self._doubtful() + self._unlistable(units), lists=True)
        if trials.added and self._hides_old_tests():
            trials.added = None
            return self.observe()
        seen.see(Tree.BASE, self._doubtful())
        obstacles.check_that_the_base_builds(seen)
        lost = [t for t in self._doubtful() if seen.of(Tree.BASE, t).ran and not seen.now.of(t).ran]
        seen.see(Tree.OLD_TESTS, lost)
        mended = [test for test in self._doubtful() if seen.now.of(test).passes]
        if self._searched_everywhere:
            seen.see(Tree.WITHOUT_FIX, None)
            seen.see(Tree.BASE, seen.runs(Tree.WITHOUT_FIX)[0].failing)
        elif mended or not self.wants_no_fix:
            seen.see(Tree.WITHOUT_FIX, touched + mended)
        return None

    def _hides_old_tests(self) -> bool:
        """A new import, or a crash, can keep old tests from running on the old source."""
        olds = [WHOLE_COMMAND, *(Test(file.path) for file in self.seen.trials.tests if file.old)]
        return any(
            run.cut_short or any(run.of(old).outcome is Outcome.UNLOADED for old in olds)
            for run in self.seen.runs(Tree.BASE)
        )

    def search_everywhere(self) -> None:
        """The changed tests nearly always hold the proof. If not, an old failure may be mended."""
        self._searched_everywhere = True
        self.observe()

    def confirm(self) -> None:
        """Run again each test that decides the verdict, to tell a finding from chance."""
        seen = self.seen
        for tree in Tree:
            tests = [
                test
                for test, finding in self.findings().items()
                if tree in _RESTS_ON.get(finding, ()) and (tree, test) not in self._asked_twice
                if tree is not Tree.BASE or seen.of(tree, test).ran
                # To see a test hang again would take as long again.
                if tree is not Tree.WITHOUT_FIX or seen.of(tree, test) != CRASH
            ]
            if not tests:
                continue
            differing = self._differing(tree, tests, tests)
            if differing and seen.can_narrow and seen.has_run_whole(tree):
                # Alone, a test may miss what another did before it.
                alone, differing = differing, self._differing(tree, differing, None)
                if alone != differing:
                    seen.narrows = False
                    self.search_everywhere()
                    return self.confirm()
            self._asked_twice |= {(tree, test) for test in tests}
            self._wavering |= {(tree, test) for test in differing}
        return None

    def findings(self) -> Findings:
        found = {}
        for test in {**self.seen.tests, WHOLE_COMMAND: None} if self.seen.tests else ():
            if self._counts(test) and (finding := finding_of(self.record(test))):
                found[test] = finding
        if self.wants_no_fix:
            found = {test: kind for test, kind in found.items() if kind is not Finding.FIXED}
        found = self._without_renames(self._without_echoes(found))
        cut = [r.cut_short for tree in (Tree.CHANGED, Tree.OLD_TESTS) for r in self.seen.runs(tree)]
        return {Test(unit): Finding.UNSEEN for units in cut for unit in units} | found

    def record(self, test: Test) -> Record:
        seen, change = self.seen, self.seen.trials.change
        old_tests = seen.of(Tree.OLD_TESTS, test)
        without_fix = seen.of(Tree.WITHOUT_FIX, test)
        is_absent = without_fix.outcome is Outcome.UNSEEN and seen.has_run(Tree.WITHOUT_FIX, test)
        if is_absent and seen.trials.runner.lives_in_source(test, change):
            # It came with its code, and could not have loaded without it.
            without_fix = Result(Outcome.UNLOADED)

        def is_cut_short(tree: Tree) -> bool:
            return any(run.cut_short & {"", test.unit} for run in seen.runs(tree))

        wavers = [tree for tree in Tree if (tree, test) in self._wavering]
        if old_tests.fails:
            missing = names_not_found(old_tests.text)
            is_removed = bool(missing) and missing <= change.removed_names
            lost_its_code = is_removed or is_deprecation(old_tests)
        else:
            lost_its_code = not old_tests.ran and seen.trials.runner.lives_in_source(test, change)
        return Record(
            base=seen.of(Tree.BASE, test),
            without_fix=without_fix,
            old_tests=old_tests,
            now=seen.now.of(test),
            wavers_on_old=any(tree.has_old_source for tree in wavers),
            wavers_on_new=any(not tree.has_old_source for tree in wavers),
            is_known_flaky=is_named(str(test), change.settings.flaky),
            lost_its_code=lost_its_code,
            is_cut_off=all(map(is_cut_short, (Tree.BASE, Tree.CHANGED))),
            is_in_edited_file=Test(test.unit) in self._touched,
        )

    def is_new(self, test: Test) -> bool:
        """The base has no such test. For a file that does not load, it has none in that file."""
        olds = (old for results in self.seen.runs(Tree.BASE) for old in results.tests)
        if test.name:
            return bool(self.seen.trials.change.tests) and test not in olds
        return bool(test.unit) and not any(map(test.holds, olds))

    def failure(self, test: Test) -> Result:
        """The result that a finding against this test rests on."""
        now = self.seen.now.of(test)
        return now if now.fails else self.seen.of(Tree.OLD_TESTS, test)

    @cached_property
    def _touched(self) -> set[Test]:
        trials = self.seen.trials
        return {Test(trials.runner.unit_of(file.path)) for file in trials.tests}

    def _unlistable(self, units: Collection[str]) -> list[Test]:
        trials = self.seen.trials
        files = {unit: trials.change.copy.repository.root / unit for unit in units if trials.lists}
        return [
            Test(unit)
            for unit, file in files.items()
            if file.is_file() and trials.runner.hides_tests(file.read_text(errors="replace"))
        ]

    def _doubtful(self) -> list[Test]:
        """The tests that do not simply pass wherever they have run."""
        seen = self.seen
        return [
            test
            for test in seen.tests
            if not (seen.now.of(test).passes and seen.of(Tree.OLD_TESTS, test).passes)
            or seen.of(Tree.BASE, test).fails
            if test != WHOLE_COMMAND or seen.now.of(test).fails or seen.trials.is_coarse
        ]

    def _differing(
        self, tree: Tree, tests: Iterable[Test], scope: Collection[Test] | None
    ) -> list[Test]:
        """A test that is no longer reported, as after a crash, has not changed its result."""
        again = self.seen.again(tree, scope)
        results = ((test, self.seen.of(tree, test), again.of(test)) for test in tests)
        return [
            test
            for test, first, second in results
            if second.ran and (first.passes, first.fails) != (second.passes, second.fails)
        ]

    def _counts(self, test: Test) -> bool:
        """A known runner's exit status, as for too little coverage, matters only if red now."""
        if test != WHOLE_COMMAND or not self.seen.trials.runner.is_known:
            return True
        results = [self.seen.of(tree, test) for tree in Tree]
        return results[-1].fails or any(one.way for one in results)

    def _without_echoes(self, found: Findings) -> Findings:
        """A file that does not load is one finding, and not one for each of its tests."""
        wholes = [test for test in found if not test.name]
        kept = {}
        for test, finding in found.items():
            record = self.record(test)
            around = [found[whole] for whole in wholes if whole != test and whole.holds(test)]
            if finding is Finding.FIXED:
                # An old test that only shares a file with a new import says nothing of the fix.
                is_echo = record.base.passes and record.without_fix.outcome is Outcome.UNLOADED
                is_echo = is_echo and bool(test.name)
            else:
                is_inherited = self.failure(test).outcome is Outcome.UNLOADED
                is_echo = is_inherited and finding in around
            if not is_echo:
                kept[test] = self._of_whole_command(finding) if test == WHOLE_COMMAND else finding
        fixed = [test for test in kept if test.name and kept[test] is Finding.FIXED]
        return {
            test: finding
            for test, finding in kept.items()
            if test.name or finding is not Finding.FIXED or not any(map(test.holds, fixed))
        }

    def _of_whole_command(self, finding: Finding) -> Finding:
        if not self.seen.trials.is_coarse:
            # Old tests may miss a threshold of coverage that the new ones meet.
            return Finding.CHANGED if finding is Finding.LOOSENED else finding
        # An exit status cannot show that a test has gone, but a deleted file or a new script can.
        files = self.seen.trials.tests
        may_be_gone = any(not file.new or not sides.goes_with_tests(file.path) for file in files)
        is_edit = finding in (Finding.CHANGED, Finding.LOOSENED)
        return Finding.SILENCED if is_edit and may_be_gone else finding

    def _without_renames(self, found: Findings) -> Findings:
        """No fewer tests run if each that has gone has a new one in its place, beside the fix's."""
        seen = self.seen
        gone = [
            test
            for test, finding in found.items()
            if finding is Finding.DROPPED and seen.now.of(test).outcome is Outcome.UNSEEN
        ]
        old = {test for results in seen.runs(Tree.BASE) for test in results.tests} if gone else ()
        new = [test for test in seen.now.passing if test not in old and test not in found]
        return {t: kind for t, kind in found.items() if t not in gone or len(new) < len(gone)}


def is_named(name: str, given: Collection[str]) -> bool:
    """By its full name, its file, its last part, or a pattern with `*`."""
    parts = re.split(r"::| > ", name) if given else []
    return any(
        one in (name, parts[0], parts[-1]) or fnmatch.fnmatchcase(name, one.replace("[", "[[]"))
        for one in given
    )
