"""The five profiles that every installation has."""

from guidance_core.judge.profile import Item, Need, Profile

DEFAULT_PROFILE_ID = "deploy-default"

_EVERYWHERE = frozenset(
    {"claim_check", "bash_long_output", "ungated_heavy", "repeat_result", "open_todos"}
)
_CHANGING_CODE = _EVERYWHERE | {"keep_going", "masked_exit"}

BUILTIN_PROFILES = {
    profile.id: profile
    for profile in (
        Profile(
            id=DEFAULT_PROFILE_ID,
            description="For a session that nobody has given a kind of task.",
            switches=_CHANGING_CODE,
        ),
        Profile(
            id="review",
            description="Review a change: a finding for each area, and at least one run.",
            switches=_EVERYWHERE | {"masked_exit", "input_timing", "long_runner"},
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
            switches=_CHANGING_CODE,
        ),
        Profile(
            id="bugfix",
            description="Fix a bug: a failing run before the fix, and a passing run after it.",
            switches=_CHANGING_CODE | {"fix_proof"},
            checklist=(
                Item("reproduced", "a run showed the bug", Need.FAILING_RUN),
                Item("verified", "a run showed the fix", Need.PASSING_RUN),
            ),
        ),
        Profile(
            id="explore",
            description="Answer a question about the code, with no push to change it.",
            switches=_EVERYWHERE | {"long_runner"},
        ),
    )
}
