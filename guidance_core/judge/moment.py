"""Everything a rule may look at, and the two kinds of rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from guidance_core.judge.decisions import Suppressed
from guidance_core.judge.events import Event, FileChange, ShellEnd, Stop, ToolStart
from guidance_core.judge.profile import Profile, Site
from guidance_core.judge.shell import Command, PathKind, Ran, Verified
from guidance_core.judge.state import State, digest


@dataclass(frozen=True)
class Look:
    """What the hook saw at this event, by who can have made each change."""

    root: str = field(repr=False)
    is_shared: bool = False
    # By the agent's editing tools, with the kind of file that the judge then took each for.
    by_tool: tuple[tuple[FileChange, str], ...] = ()
    # By the shell command that has just ended, if it can write.
    in_call: tuple[FileChange, ...] = ()
    by_other_calls: tuple[FileChange, ...] = ()
    by_others: tuple[FileChange, ...] = ()
    # The guesses of commands that came with no look have counted `by_other_calls`.
    is_catching_up: bool = False
    unseen_edits: int = 0


@dataclass
class Moment:
    """One event. By the time a rule sees it, `state` already takes the event into account."""

    profile: Profile
    site: Site
    state: State
    event: Event
    now: float
    # The session is in the share that the profile's hold-out leaves without guidance.
    held_out: bool = False
    is_user_message: bool = False
    # The user says that the fix did not work, so the proof begins afresh.
    is_retry: bool = False
    look: Look | None = None
    # A shell event's command, as read.
    command: Command | None = None
    # The command's text, at the one event of its call where a note about it belongs.
    new_command: str = ""
    runs: tuple[Ran, ...] = ()
    verdicts: tuple[Verified, ...] = ()
    # The kinds of file that the event changed.
    edits: tuple[PathKind, ...] = ()
    # Those of source and tests that a run here could try: no CI workflow, dotfile or bare removal.
    code_edits: tuple[PathKind, ...] = ()
    # The event skipped, deleted or emptied a failing test.
    weakened: bool = False
    seconds: float | None = None
    # How many of `runs` came before the line's first edit.
    runs_before_edits: int = 0
    # The runs that began earlier, and whose end this event reports.
    background_runs: tuple[Ran, ...] = ()
    # What a rule's `track` has worked out for its `check`, by signal.
    found: dict[str, Any] = field(default_factory=dict)

    def digest(self, *parts: str) -> str:
        return digest(self.site.digest_key, *parts)

    @cached_property
    def call_key(self) -> str:
        """What a shell call's start and end have in common. Empty for any other event."""
        if isinstance(event := self.event, ToolStart | ShellEnd):
            return self.digest(event.call_id or event.command)
        return ""

    def holds_out(self, signal: str) -> bool:
        return self.held_out and self.profile.hold_out_signal in ("", signal)

    def allows(self, rule: "Rule") -> bool:
        if rule.signal in self.site.switched_off:
            return False
        if rule.switch_help:
            return rule.signal in self.profile.switches
        return self.profile.checklist is not None or bool(self.state.project.checks)


def at_the_stop(moment: Moment) -> bool | None:
    """For a signal that is followed if the agent reaches its stop without earning it again."""
    return True if isinstance(moment.event, Stop) else None


def _nothing(moment: Moment) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Rule:
    signal: str
    # In words for an operator: why it fires, what following it looks like, what its switch does.
    why: str
    following: str
    # A rule without a switch comes with having a checklist.
    switch_help: str = ""
    # The built-in profiles whose switch is on.
    profiles: tuple[str, ...] = ()
    # Called at each event, under any profile, before any `check`, which only reads the state.
    track: Callable[[Moment], None] = _nothing
    # Asked at each event after the rule fired, until it says yes or no or the user writes again.
    followed: Callable[[Moment], bool | None] = at_the_stop


@dataclass(frozen=True, kw_only=True)
class NoteRule(Rule):
    check: Callable[[Moment], str | None]
    # Said once to the main agent, and again only if the text changes.
    once: bool = False


@dataclass(frozen=True, kw_only=True)
class StopRule(Rule):
    check: Callable[[Moment, Stop], str | None]
    most_per_message: int = 1
    # What the agent is told beside the finding, and no ledger keeps.
    details: Callable[[Stop], str] = lambda stop: ""
    # A bound of the rule's own, and the record that it keeps of a send-back that left.
    held_back: Callable[[Moment], Suppressed | None] = _nothing
    sent: Callable[[Moment], None] = _nothing
