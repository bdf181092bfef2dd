"""What `verify` found, and the one place that turns it into a verdict."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Literal

from guidance_core.findings import AGAINST, FOR_REVIEW, Finding


class Ruling(StrEnum):
    PROVEN = "proven"
    NOTHING_TO_PROVE = "nothing to prove"
    NEEDS_REVIEW = "needs review"
    UNPROVEN = "unproven"


EXIT_STATUSES = {
    Ruling.PROVEN: 0,
    Ruling.NOTHING_TO_PROVE: 0,
    Ruling.UNPROVEN: 3,
    Ruling.NEEDS_REVIEW: 4,
}


@dataclass(frozen=True)
class SuiteCounts:
    """How a suite's tests end with the change."""

    name: str
    passing: int = 0
    failing: int = 0
    skipped: int = 0
    coarse: bool = False
    # Why it could not be judged.
    error: str = ""


@dataclass(frozen=True)
class TriedPlace:
    file: str
    line: int
    # None if it could not be tried.
    held: bool | None

    @property
    def name(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Verdict:
    base: str
    head: str
    # The working tree differs from `head`.
    uncommitted: bool
    # Empty if nothing had to run.
    command: str
    # The command gave no result for each test, so its exit status stands for them all.
    coarse: bool
    refactor: bool
    # For each finding, the names of its tests or files.
    tests: dict[Finding, list[str]]
    # The fixed tests that failed without the change only by not importing or compiling.
    not_loaded: list[str]
    # What would count against the change or need review, and a person has let through.
    accepted: list[str]
    passing: int
    source_changed: bool = True
    dependencies_changed: bool = False
    # By name, the first lines of each failure that decides the verdict.
    failures: dict[str, str] = field(default_factory=dict)
    # The ignored folders that were too large to copy.
    left_out: list[str] = field(default_factory=list)
    suites: list[SuiteCounts] = field(default_factory=list)
    places: list[TriedPlace] = field(default_factory=list)
    # By a place's name, its line of code.
    code: dict[str, str] = field(default_factory=dict)
    # The unheld places that lie inside another, and so are not shown by themselves.
    inner_places: list[str] = field(default_factory=list)
    # The fixed tests hold no place, so they rest on nothing that the new code does.
    hollow: bool = False
    # How far the budget went: the places not reached, and whether each unheld one met every test.
    places_left_out: int = 0
    every_test_tried: bool = True
    # The broken tests that the base did not have.
    new_failing: list[str] = field(default_factory=list)

    @property
    def ruling(self) -> Ruling:
        if self.standing(AGAINST):
            return Ruling.UNPROVEN
        if self.standing(FOR_REVIEW):
            return Ruling.NEEDS_REVIEW
        if not self.source_changed:
            return Ruling.NOTHING_TO_PROVE
        if self.refactor or (self.tests[Finding.FIXED] and not self.hollow):
            return Ruling.PROVEN
        return Ruling.UNPROVEN

    def standing(self, kinds: tuple[Finding, ...]) -> dict[Finding, list[str]]:
        """The findings of these kinds that nobody has accepted."""
        accepted = set(self.accepted)
        left = {kind: [name for name in self.tests[kind] if name not in accepted] for kind in kinds}
        return {kind: names for kind, names in left.items() if names}

    @property
    def proof(self) -> Literal["proven", "none", "unproven"]:
        if self.ruling is Ruling.NOTHING_TO_PROVE:
            return "none"
        return "proven" if self.ruling is Ruling.PROVEN else "unproven"

    @property
    def needs_review(self) -> bool:
        return self.ruling is Ruling.NEEDS_REVIEW

    @property
    def exit_status(self) -> int:
        return EXIT_STATUSES[self.ruling]

    def without_names(self) -> dict[str, Any]:
        """What a server may keep."""
        fixed, changed = (set(self.tests[kind]) for kind in (Finding.FIXED, Finding.CHANGED))
        return {
            "proof": self.proof,
            "needs_review": self.needs_review,
            "base": self.base,
            "head": self.head,
            "uncommitted": self.uncommitted,
            "refactor": self.refactor,
            "coarse": self.coarse,
            "passing": self.passing,
            "places": len(self.places),
            "places_held": sum(bool(place.held) for place in self.places),
            "accepted": len(self.accepted),
            "new_failing": len(self.new_failing),
            "fixed_and_changed": len(fixed & changed),
            "not_loaded": len((fixed - changed) & set(self.not_loaded)),
            "left_out": len(self.left_out),
            "hollow": self.hollow,
            "dependencies_changed": self.dependencies_changed and bool(self.command),
            **{kind.value: len(names) for kind, names in self.tests.items()},
        }

    def as_json(self) -> dict[str, Any]:
        return {"proof": self.proof, "needs_review": self.needs_review, **asdict(self)}
