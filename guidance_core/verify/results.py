"""How each test ended in one run."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple


class Outcome(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"
    # It failed, in that its file did not import or compile.
    UNLOADED = "unloaded"
    UNSEEN = "unseen"


class Result(NamedTuple):
    outcome: Outcome
    # How it failed: the kind of error, then the test's statements. Empty if that is not known.
    way: tuple[str, ...] = ()
    # The first lines of the failure.
    text: str = ""
    # For each of those statements, how many just like it stand above it in its file.
    twins: tuple[int, ...] = ()

    @property
    def passes(self) -> bool:
        return self.outcome is Outcome.PASSED

    @property
    def fails(self) -> bool:
        return self.outcome in (Outcome.FAILED, Outcome.UNLOADED)

    @property
    def ran(self) -> bool:
        return self.passes or self.fails


PASSED, SKIPPED, UNSEEN = Result(Outcome.PASSED), Result(Outcome.SKIPPED), Result(Outcome.UNSEEN)


class Test(NamedTuple):
    # What can be run alone: a file, or a package's folder. "" if the runner does not say.
    unit: str
    # "" stands for the unit as a whole.
    name: str = ""
    # How many tests of this name came before it.
    namesakes: int = 0

    def __str__(self) -> str:
        name = f"{self.name} #{self.namesakes + 1}" if self.namesakes else self.name
        if self.unit == ".":
            return name or "the package at the root"
        return "::".join(filter(None, (self.unit, name))) or "the command as a whole"

    def holds(self, other: "Test") -> bool:
        """A unit with a last slash is a folder of units."""
        is_folder = not self.unit or self.unit.endswith("/")
        return other.unit.startswith(self.unit) if is_folder else other.unit == self.unit


WHOLE_COMMAND = Test("")


@dataclass
class Results:
    # A test that was only listed is here as unseen.
    tests: dict[Test, Result] = field(default_factory=dict)
    # The units in which the runner stopped before it had reported on every test.
    cut_short: set[str] = field(default_factory=set)
    # The tests that were running when it stopped.
    crashed: set[Test] = field(default_factory=set)
    # The runner was made to exit 0 for its failures, so that a script would go on past it.
    status_cleared: bool = False
    # The withheld build output that the run has made anew.
    rebuilt: set[str] = field(default_factory=set)
    # The end of the output, for a message that says why there is no verdict.
    last_lines: str = ""
    _names: Counter[Test] = field(default_factory=Counter)

    def add(self, test: Test, result: Result) -> Test:
        if test.name:
            self._names[test] += 1
            test = test._replace(namesakes=self._names[test] - 1)
        self.tests[test] = result
        return test

    def of(self, test: Test) -> Result:
        """Ask only once every result has been added."""
        if test in self.tests:
            return self.tests[test]
        for whole, result in self._unloaded.items():
            if whole.holds(test):
                return result
        if not test.name and any(map(test.holds, self._units_that_ran)):
            return PASSED
        return UNSEEN

    @property
    def passing(self) -> list[Test]:
        return [test for test, result in self.tests.items() if result.passes]

    @property
    def failing(self) -> list[Test]:
        return [test for test, result in self.tests.items() if result.fails]

    @property
    def explains_status(self) -> bool:
        """Whether these results are cause enough for a command to fail."""
        is_explained = self.cut_short or WHOLE_COMMAND in self.tests
        return bool(is_explained or (self.failing and not self.status_cleared))

    @cached_property
    def _unloaded(self) -> dict[Test, Result]:
        return {t: result for t, result in self.tests.items() if result.outcome is Outcome.UNLOADED}

    @cached_property
    def _units_that_ran(self) -> set[Test]:
        return {Test(test.unit) for test, result in self.tests.items() if result.ran}
