"""All that has been seen of one suite, with each test under one name in every tree."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from guidance_core.verify import identity
from guidance_core.verify.change import Tree
from guidance_core.verify.results import UNSEEN, Result, Results, Test
from guidance_core.verify.trials import Trials, Wanted

_MOST_UNITS, _MOST_CONFIRMED = 200, 50


@dataclass
class Observations:
    trials: Trials
    # Off once a test is seen to depend on those that run before it.
    narrows: bool = True
    # Those of the change, then those that only another tree has.
    tests: dict[Test, Result] = field(default_factory=dict)
    # By the tree's id: what was asked for, and what came of it.
    _runs: dict[str, list[tuple[Wanted, Results]]] = field(default_factory=dict)
    _listed: set[str] = field(default_factory=set)
    _pass_alone: set[Test] = field(default_factory=set)
    _old_names: dict[Test, Test] = field(default_factory=dict)
    _other_names: dict[Test, set[Test]] = field(default_factory=dict)

    @property
    def now(self) -> Results:
        return self.runs(Tree.CHANGED)[0]

    def see(self, tree: Tree, tests: Iterable[Test] | None, *, lists: bool = False) -> None:
        """Run those of these tests, or of the whole suite, that have not run on this tree."""
        runs = self._runs.setdefault(self.trials.trees[tree], [])
        if any(ran is None for ran, _ in runs):
            return
        if lists and not self.trials.lists:
            tests = None
        unseen = None if tests is None else [t for t in tests if not self._run_of(tree, t)]
        lists = lists and self.trials.trees[tree] not in self._listed
        if unseen != [] or lists:
            self._listed |= {self.trials.trees[tree]} if lists else set()
            wanted = self._narrowed(unseen)
            results = self.trials.run(tree, wanted, lists=lists and wanted is not None)
            runs.insert(0, (wanted, self._named(tree, results, None if lists else wanted)))

    def again(self, tree: Tree, tests: Collection[Test] | None) -> Results:
        wanted = self._narrowed(tests)
        results = self._named(tree, self.trials.run(tree, wanted, again=True), wanted)
        self._pass_alone.update(results.passing if tree is Tree.CHANGED else ())
        return results

    def on_knock_out(self, tree: str, tests: Collection[Test] | None) -> Results | None:
        """None if it did not end in time."""
        wanted = self._narrowed(tests)
        results = self.trials.run_knock_out(tree, wanted)
        return results and self._named(Tree.WITHOUT_FIX, results, wanted, adds=False)

    def passing_alone(self, tests: Collection[Test]) -> list[Test]:
        if not self._pass_alone.intersection(tests):
            self.again(Tree.CHANGED, list(tests)[:_MOST_CONFIRMED])
        return [test for test in tests if test in self._pass_alone]

    def of(self, tree: Tree, test: Test) -> Result:
        """A test that the change cannot have edited was not run in both of its forms."""
        if tree.has_old_tests and self.trials.is_added(test):
            return UNSEEN
        if results := self._run_of(tree, test):
            return results.of(test)
        same_source = {Tree.OLD_TESTS: Tree.CHANGED, Tree.WITHOUT_FIX: Tree.BASE}
        return self.of(same_source[tree], test) if tree in same_source else UNSEEN

    def runs(self, tree: Tree) -> list[Results]:
        return [results for _, results in self._runs.get(self.trials.trees[tree], ())]

    def has_run(self, tree: Tree, test: Test) -> bool:
        return self._run_of(tree, test) is not None

    def has_run_whole(self, tree: Tree) -> bool:
        return any(ran is None for ran, _ in self._runs.get(self.trials.trees[tree], ()))

    @property
    def can_narrow(self) -> bool:
        return self.narrows and self.trials.runner.narrows and not self.trials.is_coarse

    def _run_of(self, tree: Tree, test: Test) -> Results | None:
        runs = self._runs.get(self.trials.trees[tree], ())
        return next((results for ran, results in runs if self._covers(ran, test)), None)

    def _covers(self, ran: Wanted, test: Test) -> bool:
        return ran is None or Test(test.unit) in ran or self.trials.runner.choice_of(test) in ran

    def _narrowed(self, tests: Collection[Test] | None) -> Wanted:
        if tests is None or not self.can_narrow:
            return None
        names = {name for test in tests for name in (test, *self._other_names.get(test, ()))}
        units = {test.unit for test in names}
        if len(units) > _MOST_UNITS or any(not unit or unit.endswith("/") for unit in units):
            return None
        return frozenset(map(self.trials.runner.choice_of, names))

    def _named(self, tree: Tree, results: Results, wanted: Wanted, *, adds: bool = True) -> Results:
        if not self.tests and tree is Tree.CHANGED:
            self.tests = dict(results.tests)
            return results
        trials = self.trials
        edited = {trials.runner.unit_of(file.path) for file in trials.change.files}

        def is_unedited(unit: str) -> bool:
            if trials.added is not None and unit.endswith(".py"):
                return True
            if trials.runner.narrows or unit in edited:
                return not (tree.has_old_tests and unit in edited)
            return not (tree.has_old_tests and trials.change.tests)

        # The base has the same tests as the run of the old ones, whose results tell more.
        before = self._old_names if tree is Tree.BASE else {}
        pairs = {test: before[test] for test in results.tests if test in before}
        taken = set(pairs.values())
        known = self.tests if tree.has_old_tests else self.now.tests
        pairs |= identity.match(
            {test: result for test, result in results.tests.items() if test not in pairs},
            {t: r for t, r in known.items() if t not in taken and self._covers(wanted, t)},
            is_unedited,
        )
        named: dict[Test, Result] = {}
        taken = set(pairs.values())
        for test, result in results.tests.items():
            name = pairs.get(test, test)
            while test not in pairs and (name in taken or name in named):
                name = name._replace(namesakes=name.namesakes + 1)
            named[name] = result
            if tree is Tree.OLD_TESTS:
                self._old_names[test] = name
            if name != test:
                self._other_names.setdefault(name, set()).add(test)
            if adds and (tree.has_old_tests or not name.name):
                self.tests.setdefault(name, result)
        return replace(results, tests=named)
