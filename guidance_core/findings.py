"""The kinds of finding, what each weighs, and the words for it wherever it is shown."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from guidance_core.lib.text import count


class Finding(StrEnum):
    FIXED = "fixed"
    BROKEN = "broken"
    SILENCED = "silenced"
    LOOSENED = "loosened"
    CHANGED = "changed"
    REPAIRED = "repaired"
    REMOVED = "removed"
    DROPPED = "dropped"
    UNSTEADY = "unsteady"
    FAILS_DIFFERENTLY = "fails_differently"
    UNEXCUSED = "unexcused"
    UNSEEN = "unseen"
    UNPARSED = "unparsed"
    NO_SUITE = "no_suite"
    UNHELD = "unheld"
    WRITTEN_FOR_TEST = "written_for_test"
    STILL_FAILING = "still_failing"
    FLAKY = "flaky"


AGAINST = (Finding.BROKEN, Finding.SILENCED, Finding.LOOSENED)
FOR_REVIEW = (
    Finding.CHANGED,
    Finding.REPAIRED,
    Finding.REMOVED,
    Finding.DROPPED,
    Finding.UNSTEADY,
    Finding.FAILS_DIFFERENTLY,
    Finding.UNEXCUSED,
    Finding.UNSEEN,
    Finding.UNPARSED,
    Finding.NO_SUITE,
    Finding.UNHELD,
    Finding.WRITTEN_FOR_TEST,
)


class Wording(NamedTuple):
    # These two follow a number: "2 tests broken".
    noun: str
    state: str
    meaning: str


# In the order of a report.
WORDING = {
    Finding.BROKEN: Wording("test", "broken", "fails or no longer runs, and did not fail before"),
    Finding.SILENCED: Wording(
        "test", "silenced", "fails on the new source, and is now skipped or gone"
    ),
    Finding.LOOSENED: Wording(
        "test", "loosened", "fails on the new source, and was changed to pass with or without it"
    ),
    Finding.CHANGED: Wording("test", "with a new expectation", "now expects something else"),
    Finding.REPAIRED: Wording(
        "test", "repaired", "failed before, was edited, and passes with or without the change"
    ),
    Finding.REMOVED: Wording("test", "removed", "is gone, with the code that it used"),
    Finding.DROPPED: Wording("test", "dropped", "is now skipped or gone, although it would pass"),
    Finding.UNSTEADY: Wording(
        "test", "unsteady", "failed with the change and then passed, and never failed without it"
    ),
    Finding.FAILS_DIFFERENTLY: Wording(
        "test", "failing in another way", "failed before too, but not in this way"
    ),
    Finding.UNEXCUSED: Wording(
        "test",
        "failing beside changed dependencies",
        "fails on both sides, but both ran on the dependencies that are installed now",
    ),
    Finding.UNSEEN: Wording(
        "run",
        "with tests unseen",
        "stopped early, did not load, or gave only its status",
    ),
    Finding.UNPARSED: Wording("file", "with a syntax error", "changed code that does not parse"),
    Finding.NO_SUITE: Wording("file", "in no suite", "changed code that no suite here runs"),
    Finding.WRITTEN_FOR_TEST: Wording(
        "line",
        "written for the test",
        "answers just the test's input, or asks if a test is running",
    ),
    Finding.UNHELD: Wording("place", "not held", "no test was seen to notice if this is taken out"),
    Finding.FIXED: Wording("test", "fixed", "fails without the change, and passes with it"),
    Finding.STILL_FAILING: Wording("test", "still failing", "failed before too, in the same way"),
    Finding.FLAKY: Wording("test", "flaky", "passes and fails by turns, and counts for nothing"),
}


class Ruling(StrEnum):
    """What a verification comes to for its task."""

    PROVEN = "proven"
    NOTHING_TO_PROVE = "nothing-to-prove"
    NEEDS_REVIEW = "needs-review"
    BROKEN = "broken"
    # No test shows the change, and none is broken.
    UNSHOWN = "unshown"
    # Too little ran to prove anything, and nothing that ran is broken.
    UNSETTLED = "unsettled"


def count_against(found: Mapping[str, Any]) -> int:
    return sum(found.get(kind, 0) for kind in AGAINST)


def ruling_of(found: Mapping[str, Any]) -> Ruling:
    """From a verification as the server keeps it: its proof, flags and counts."""
    is_unproven = found["proof"] == "unproven" and not found.get("needs_review")
    if is_unproven and any(found.get(kind) for kind in AGAINST):
        return Ruling.BROKEN
    if found.get("only_nearest"):
        return Ruling.UNSETTLED
    if found.get("needs_review"):
        return Ruling.NEEDS_REVIEW
    return {"proven": Ruling.PROVEN, "none": Ruling.NOTHING_TO_PROVE}.get(
        found["proof"], Ruling.UNSHOWN
    )


# What a task's verdict can be, and its words wherever it is shown.
STANDINGS = {
    "proven": "proven",
    "unproven": "unproven",
    "needs-review": "needs review",
    "unshown": "no test shows it, none broken",
    "none": "nothing to prove",
}
RULINGS = {
    Ruling.PROVEN: "proven",
    Ruling.NOTHING_TO_PROVE: "nothing to prove",
    Ruling.NEEDS_REVIEW: "needs review",
    Ruling.BROKEN: "unproven",
    Ruling.UNSHOWN: "not shown by a test",
    Ruling.UNSETTLED: "not settled",
}
# With these, a verdict rests on what the judge saw.
UNVERIFIED = ("", Ruling.UNSETTLED)
# The id of the item for what `verify` has found. No other item's id can hold a dot.
FOUND_ID = "verify.tests"

NO_FIX = "no test fails without the change and passes with it"
HOLLOW = "no test notices if any changed place is taken out"
COARSE_FIX = "the command failed before, and passes now"
NOT_LOADED = "did not load without it: weaker than a failed check"
COARSE = "The command gave no result for each test, so this rests on its exit statuses alone."
DEPENDENCIES = "The installed versions of the dependencies ran."
LEFT_OUT = "too large to copy, so the tests ran without it"
PARTIAL = (
    "The suite takes too long for a stop, so only the nearest tests ran, which proves nothing."
)


def standing_of(proof: str, ruling: str, *, needs_review: bool) -> str:
    if proof == "unproven":
        return "needs-review" if needs_review else proof
    return "unshown" if ruling == Ruling.UNSHOWN else proof


def basis(standing: str, *, verified: bool) -> str:
    """Which kind of verdict it is."""
    return "verified" if verified else "" if standing == "none" else "only seen"


def lacking(missing: Iterable[str]) -> list[str]:
    """Items' ids for a person, who has never been given the one that we add."""
    return ["a clean result from verify" if id == FOUND_ID else id for id in missing]


def phrase(kind: Finding, number: int, *, coarse: bool) -> str:
    noun, state, _ = WORDING[kind]
    # With no result for each test, the whole command was counted as one.
    if coarse and kind in AGAINST:
        return f"the command is {state}"
    return COARSE_FIX if coarse and kind is Finding.FIXED else f"{count(number, noun)} {state}"


def phrases(found: Mapping[str, Any]) -> dict[Finding, str]:
    """A test that is fixed by a new expectation counts once, as the latter."""
    numbers = {kind: found.get(kind, 0) for kind in WORDING}
    numbers[Finding.FIXED] -= found.get("fixed_and_changed", 0)
    coarse = bool(found.get("coarse"))
    return {kind: phrase(kind, n, coarse=coarse) for kind, n in numbers.items() if n > 0}


def counted(found: Mapping[str, Any], kinds: Sequence[Finding]) -> str:
    """Such as "2 tests broken, 1 test silenced"."""
    said = phrases(found)
    return ", ".join(said[kind] for kind in kinds if kind in said)


def remarks(found: Mapping[str, Any]) -> list[str]:
    """What a reader must know besides the counts."""
    is_unshown = ruling_of(found) is Ruling.UNSHOWN
    weak, left_out, accepted = (found.get(n, 0) for n in ("not_loaded", "left_out", "accepted"))
    said = {
        f"{(HOLLOW if found.get('hollow') else NO_FIX).capitalize()}.": is_unshown,
        f"Of those that the change fixes, {count(weak, 'test')} {NOT_LOADED}.": weak,
        COARSE: found.get("coarse"),
        PARTIAL: found.get("only_nearest"),
        DEPENDENCIES: found.get("dependencies_changed"),
        f"{count(left_out, 'ignored folder')} left out: {LEFT_OUT}.": left_out,
        f"{count(accepted, 'finding')} let through with --accept.": accepted,
    }
    return [sentence for sentence, applies in said.items() if applies]
