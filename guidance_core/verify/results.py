"""How each test ended in one run."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"
    # Its file did not import or compile.
    UNLOADED = "unloaded"
    ABSENT = "absent"

    @property
    def fails(self) -> bool:
        return self in (Outcome.FAILED, Outcome.UNLOADED)


class Test(NamedTuple):
    # What can be run alone: a file, or a package's folder. "" if the runner does not say.
    unit: str
    # "" stands for the unit as a whole.
    name: str

    def __str__(self) -> str:
        if self.unit == ".":
            return self.name or "the package at the root"
        return "::".join(filter(None, self)) or "the command as a whole"


WHOLE_COMMAND = Test("", "")


@dataclass
class Results:
    outcomes: dict[Test, Outcome] = field(default_factory=dict)
    # The end of the output, for a message that says why there is no verdict.
    last_lines: str = ""
    # The output speaks of build output that the copy was not given.
    names_withheld: bool = False

    def add(self, test: Test, outcome: Outcome) -> None:
        """Of two reports under one name, such as a call and its teardown, the worse stands."""
        order = list(Outcome)
        self.outcomes[test] = max(outcome, self.outcomes.get(test, outcome), key=order.index)

    def of(self, test: Test) -> Outcome:
        if test in self.outcomes:
            return self.outcomes[test]
        around = (self.outcomes.get(whole) for whole in (Test(test.unit, ""), WHOLE_COMMAND))
        return Outcome.UNLOADED if Outcome.UNLOADED in around else Outcome.ABSENT

    def having(self, *outcomes: Outcome) -> list[Test]:
        return [test for test, outcome in self.outcomes.items() if outcome in outcomes]

    @property
    def failing(self) -> list[Test]:
        return self.having(Outcome.FAILED, Outcome.UNLOADED)

    @property
    def ran_a_test(self) -> bool:
        return any(test.name for test in self.having(Outcome.PASSED, Outcome.FAILED))
