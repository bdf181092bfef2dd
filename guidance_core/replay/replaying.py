"""Judge a past run as the server would have, in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from guidance_core.judge import (
    State,
    assign_task,
    judge,
    keyboard_command,
    profile_line,
    standing,
    start_task,
    tasks,
)
from guidance_core.judge.checklist import Standing
from guidance_core.judge.decisions import Decision, Kind, RuleFault
from guidance_core.judge.events import Event
from guidance_core.judge.keyboard import OFF
from guidance_core.judge.profile import Profile, Site
from guidance_core.judge.state import Record
from guidance_core.replay.transcripts.base import PastRun, ProfileSet


@dataclass(frozen=True)
class Setup:
    profile: Profile
    # Those that a transcript can switch to, by id.
    profiles: Mapping[str, Profile]
    site: Site


@dataclass(frozen=True)
class Step:
    index: int
    line: int
    event: Event
    # Only what the agent would have been told.
    interventions: list[Decision]


class Replay:
    def __init__(self, run: PastRun, setup: Setup) -> None:
        self.run, self.setup = run, setup
        self.profile = setup.profile
        # A transcript is a whole record: even with no prompt in it, no event was missed.
        self.state = State(in_step=True)
        # An engine writes a file even for a session in which nothing was asked.
        self.is_empty = not run.is_listed
        self.faults: Counter[RuleFault] = Counter()
        self._is_paused = False
        self._ended: list[Record] = []

    @property
    def standing(self) -> Standing:
        return standing(self.profile, self.state)

    @property
    def tasks(self) -> list[Record]:
        return [*self._ended, self.state.record]

    def steps(self) -> Iterator[Step]:
        for index, line, event in self.run.events:
            self.is_empty = False
            requested = profile_line(event, self.setup.profiles)
            if requested == OFF or requested in self.setup.profiles:
                self._is_paused = requested == OFF
            if isinstance(event, ProfileSet) and not self._is_paused:
                self._switch(event.profile, index)
            if self._is_paused or isinstance(event, ProfileSet) or keyboard_command(event):
                yield Step(index, line, event, [])
                continue
            if requested is not None:
                self._switch(requested, index, afresh=True)
            # The readers give each command's duration, so the clock only has to keep the order.
            verdict = judge(
                self.profile,
                self.state,
                event,
                site=self.setup.site,
                now=_time(index),
                in_place=True,
            )
            self.state = verdict.state
            self._ended += tasks.take_ended(self.state)
            self.faults.update(verdict.faults)
            told = [
                decision
                for decision in verdict.decisions
                if not decision.suppressed and decision.kind is not Kind.RECORD
            ]
            yield Step(index, line, event, told)

    def _switch(self, name: str, index: int, *, afresh: bool = False) -> None:
        """A higher tier would have waited for an operator."""
        wanted = self.setup.profiles.get(name.strip().lower())
        if wanted and afresh:
            self.state = start_task(self.state)
        if wanted and wanted.tier.rank <= self.profile.tier.rank:
            self.profile = wanted
            self.state = assign_task(self.state, wanted, asked_at=_time(index))
        self._ended += tasks.take_ended(self.state)


def _time(index: int) -> float:
    return index / 1e6
