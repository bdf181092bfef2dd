"""What `verify` found."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal


class Finding(StrEnum):
    FIXED = "fixed"
    BROKEN = "broken"
    SILENCED = "silenced"
    LOOSENED = "loosened"
    CHANGED = "changed"
    STILL_FAILING = "still_failing"
    FLAKY = "flaky"


AGAINST = (Finding.BROKEN, Finding.SILENCED, Finding.LOOSENED)


@dataclass(frozen=True)
class Verdict:
    base: str
    head: str
    # The working tree differs from `head`.
    uncommitted: bool
    command: str
    # The command gave no result for each test, so its exit status stands for them all.
    coarse: bool
    refactor: bool
    tests: dict[Finding, list[str]]
    # The fixed tests that failed without the change only by not importing or compiling.
    not_loaded: list[str]
    # Tests that count against the change, and that a person has let through.
    accepted: list[str]
    passing: int

    @property
    def against(self) -> dict[Finding, list[str]]:
        left = {kind: [t for t in self.tests[kind] if t not in self.accepted] for kind in AGAINST}
        return {kind: tests for kind, tests in left.items() if tests}

    @property
    def proof(self) -> Literal["proven", "unproven"]:
        is_shown = self.refactor or self.tests[Finding.FIXED]
        return "proven" if is_shown and not self.against else "unproven"

    def as_json(self) -> dict[str, Any]:
        return {"proof": self.proof, **vars(self)}
