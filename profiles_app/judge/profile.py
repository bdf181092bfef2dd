"""A profile as the judge sees it, and the site-wide settings that bound every profile."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Tier(StrEnum):
    OBSERVE = "observe"
    ADVISE = "advise"
    AUTONOMOUS = "autonomous"

    @property
    def rank(self) -> int:
        return list(Tier).index(self)


# Each switch of a profile, with the sentence that explains it to an operator.
SWITCHES = {
    "keep_going": "Send the agent back when its reply announces a next step and stops instead.",
    "claim_check": "Send the agent back when it claims a pass that its runs do not show.",
    "open_todos": "Send the agent back while its own to-do list has open tasks.",
    "bash_long_output": "Ask for a narrower command after very long output.",
    "ungated_heavy": "Ask for a limit on a command that can take the whole machine.",
    "repeat_result": "Say so when the same run fails the same way three times with no edit.",
    "masked_exit": "Say so when a pipe or the like hides whether a check passed.",
    "input_timing": "Give the timing rule when a diff adds a regular expression or nested loop.",
    "fix_proof": "Ask the agent to show the failure before it fixes it.",
    "long_runner": "Ask for capped inputs after a command that ran for a minute or more.",
}
# These two follow from having a checklist, so only the environment can switch them off.
CHECKLIST_SIGNALS = ("brief_checklist", "checklist_stop")


class Need(StrEnum):
    """What covers a checklist item."""

    LINE = "line"
    LINE_AND_RUN = "line-and-run"
    RUN = "run"
    FAILING_RUN = "failing-run"
    PASSING_RUN = "passing-run"


@dataclass(frozen=True)
class Item:
    id: str
    label: str
    need: Need = Need.LINE

    @property
    def needs_line(self) -> bool:
        return self.need in (Need.LINE, Need.LINE_AND_RUN)


@dataclass(frozen=True)
class CustomNote:
    id: str
    on: Literal["command", "output", "reply"]
    # RE2 syntax, so that no operator's pattern can stall a hook.
    pattern: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Profile:
    id: str
    description: str = ""
    tier: Tier = Tier.AUTONOMOUS
    switches: frozenset[str] = frozenset()
    bash_output_lines: int | None = None
    # None: no checklist stop at all. Empty: only a brief's own list counts.
    checklist: tuple[Item, ...] | None = None
    check_commands: tuple[str, ...] = ()
    notes: tuple[CustomNote, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Site:
    switched_off: frozenset[str] = frozenset()
    bash_output_lines: int = 400
    heavy_gate: str = ""
    # Keys the digests in a session's state, so that nobody can test guesses against them.
    digest_key: bytes = b""
