"""A profile as the judge sees it, and the site-wide settings that bound every profile."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

DEFAULT_PROFILE_ID = "deploy-default"
# Groups of built-in profiles, for a rule to name.
CHANGING_CODE = (DEFAULT_PROFILE_ID, "build", "bugfix")
EVERYWHERE = (*CHANGING_CODE, "review", "explore")


class Tier(StrEnum):
    OBSERVE = "observe"
    ADVISE = "advise"
    AUTONOMOUS = "autonomous"

    @property
    def rank(self) -> int:
        return list(Tier).index(self)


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
    # The share of sessions that go without one signal or, if none is named, without any.
    hold_out_percent: int = 0
    hold_out_signal: str = ""


@dataclass(frozen=True, kw_only=True)
class Site:
    switched_off: frozenset[str] = frozenset()
    bash_output_lines: int = 400
    heavy_gate: str = ""
    # Keys the digests in a session's state, so that nobody can test guesses against them.
    digest_key: bytes = b""
