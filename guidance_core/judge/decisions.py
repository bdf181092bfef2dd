"""What the judge concludes about one event."""

from dataclasses import dataclass, field
from enum import StrEnum

from guidance_core.judge.keyboard import KeyboardCommand
from guidance_core.judge.state import State


class Kind(StrEnum):
    NOTE = "note"
    SEND_BACK = "send-back"
    # For the ledger alone: the agent is not told.
    RECORD = "record"


class Suppressed(StrEnum):
    TIER = "tier"
    NEVER_CONTINUE = "never-continue"
    BOUND = "bound"
    HOLD_OUT = "hold-out"
    PLAN_MODE = "plan-mode"
    BACKGROUND = "background"
    MISSED_EVENTS = "missed-events"
    UNDELIVERABLE = "undeliverable"


@dataclass(frozen=True)
class Decision:
    """One ledger row. `text` holds only fixed wording, numbers, and checklist ids and labels."""

    signal: str
    kind: Kind
    text: str
    suppressed: Suppressed | None = None
    # For the agent alone: it may name tests and quote their output.
    details: str = field(default="", repr=False)

    @property
    def told(self) -> str:
        return f"{self.text}\n\n{self.details}" if self.details else self.text

    @property
    def watched(self) -> bool:
        """What a tier or a hold-out withheld is watched too: it shows what agents do untold."""
        untold = (Suppressed.TIER, Suppressed.HOLD_OUT)
        return self.kind is not Kind.RECORD and self.suppressed in (None, *untold)


@dataclass(frozen=True)
class FollowUp:
    """Whether the agent followed this signal's latest watched decision."""

    signal: str
    followed: bool


@dataclass(frozen=True)
class RuleFault:
    """A rule that raised. The error's message is left out, since it may quote a command."""

    rule: str
    error: str


@dataclass
class Verdict:
    state: State
    decisions: list[Decision] = field(default_factory=list)
    follow_ups: list[FollowUp] = field(default_factory=list)
    faults: list[RuleFault] = field(default_factory=list)
    # For the person at the keyboard, and never for the agent.
    notices: list[str] = field(default_factory=list)
    # The event is from an agent that the session's own agent started.
    is_nested: bool = False
    # What the user asked of us at the keyboard, and whether the agent never sees that prompt.
    command: KeyboardCommand | None = None
    is_answered: bool = False
    # The stop is not judged yet. The hook is to verify these entries, and send it again.
    to_verify: list[int] = field(default_factory=list)

    @property
    def sends_back(self) -> bool:
        return any(one.kind is Kind.SEND_BACK and not one.suppressed for one in self.decisions)

    def guard(self, rule: str) -> "_Guard":
        """A fault in one rule costs that rule alone."""
        return _Guard(self.faults, rule)


@dataclass(slots=True)
class _Guard:
    """An event enters some 25 of these, and `contextlib`'s cost several times as much."""

    faults: list[RuleFault]
    rule: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self.faults.append(RuleFault(self.rule, type(error).__name__))
        return True
