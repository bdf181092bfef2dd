"""The kinds of finding, what each weighs, and the words for it wherever it is shown."""

from collections.abc import Mapping, Sequence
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


def counted(found: Mapping[str, Any], kinds: Sequence[Finding]) -> str:
    """Such as "2 tests broken, 1 test silenced"."""
    return ", ".join(
        f"{count(found[kind], WORDING[kind].noun)} {WORDING[kind].state}"
        for kind in kinds
        if found.get(kind)
    )
