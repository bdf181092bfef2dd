"""The five profiles that every installation has."""

from dataclasses import replace

from guidance_core.judge.profile import DEFAULT_PROFILE_ID, Item, Need, Profile
from guidance_core.judge.rules import switched_on_in

__all__ = ["BUILTIN_PROFILES", "DEFAULT_PROFILE_ID"]

BUILTIN_PROFILES = {
    profile.id: replace(profile, switches=switched_on_in(profile.id))
    for profile in (
        Profile(
            id=DEFAULT_PROFILE_ID,
            description="For a session that nobody has given a kind of task.",
        ),
        Profile(
            id="review",
            description="Review a change: a finding for each area, and at least one run.",
            checklist=(
                Item("correctness", "does the change do what it says, edge cases included"),
                Item("security", "what hostile input or a missing permission check could do"),
                Item("data-loss", "whether stored data can be lost or corrupted"),
                Item("performance", "how the cost grows with the input"),
                Item("contract", "what changes for existing callers"),
                Item("ran", "the code or its tests were run", Need.RUN),
            ),
        ),
        Profile(
            id="build",
            description="Build a feature: carry on to the end, and claim only what ran.",
        ),
        Profile(
            id="bugfix",
            description="Fix a bug: a failing run before the fix, and a passing run after it.",
            checklist=(
                Item("reproduced", "a run showed the bug", Need.FAILING_RUN),
                Item("verified", "a run showed the fix", Need.PASSING_RUN),
            ),
        ),
        Profile(
            id="explore",
            description="Answer a question about the code, with no push to change it.",
        ),
    )
}
