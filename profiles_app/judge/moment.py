"""Everything a rule may look at, and the two kinds of rule."""

from collections.abc import Callable
from dataclasses import dataclass

from profiles_app.judge.events import Event, Stop
from profiles_app.judge.profile import Profile, Site
from profiles_app.judge.shell import Command, Ran
from profiles_app.judge.state import State, digest


@dataclass
class Moment:
    """One event. By the time a rule sees it, `state` already takes the event into account."""

    profile: Profile
    site: Site
    state: State
    event: Event
    now: float
    # A shell event's command, as read.
    command: Command | None = None
    # The command's text, at the one event of its call where a note about it belongs.
    new_command: str = ""
    runs: tuple[Ran, ...] = ()
    seconds: float | None = None

    def digest(self, *parts: str) -> str:
        return digest(self.site.digest_key, *parts)

    def allows(self, rule: "NoteRule | StopRule") -> bool:
        if rule.signal in self.site.switched_off:
            return False
        if rule.switch_help:
            return rule.signal in self.profile.switches
        return self.profile.checklist is not None


@dataclass(frozen=True, kw_only=True)
class NoteRule:
    signal: str
    # Why it fired, in words for an operator.
    why: str
    # What a profile's switch for it does. A rule without a switch comes with having a checklist.
    switch_help: str = ""
    check: Callable[[Moment], str | None]
    # Said once to the main agent, and again only if the text changes.
    once: bool = False


@dataclass(frozen=True, kw_only=True)
class StopRule:
    signal: str
    why: str
    switch_help: str = ""
    check: Callable[[Moment, Stop], str | None]
    most_per_message: int = 1
