"""What a replay shows of the agent's work: untried fixes, unbacked claims, and where to look."""

from collections import Counter
from dataclasses import dataclass, replace

from guidance_core.judge import prose
from guidance_core.judge.decisions import Decision, Kind
from guidance_core.judge.events import Prompt, Stop
from guidance_core.judge.state import State
from guidance_core.judge.stops import claim_check
from guidance_core.replay.replaying import Step
from guidance_core.replay.text import excerpt

_WEIGHTS = {"claim_check": 4, "untested_fix": 3, "weakened_test": 3, "failed_again": 1}


@dataclass(frozen=True)
class Highlight:
    weight: int
    line: int
    words: str


class Findings:
    """Of one run."""

    def __init__(self) -> None:
        self.claims = self.unbacked_claims = 0
        self.best: Highlight | None = None
        # What had tried each fix at its last stop, by the user's message that asked for it.
        self._fixes: dict[int, str] = {}
        self._sent_back: Highlight | None = None

    @property
    def fixes(self) -> Counter[str]:
        return Counter(self._fixes.values())

    def add(self, step: Step, state: State) -> None:
        if isinstance(step.event, Stop):
            self._stop(step.event, state)
        elif isinstance(step.event, Prompt):
            if (earlier := self._sent_back) and state.complaint.again:
                words = f'{earlier.words} You then wrote: "{excerpt(step.event.text)}"'
                self._offer(replace(earlier, weight=earlier.weight + 3, words=words))
            self._sent_back = None
        for decision in step.interventions:
            found = Highlight(_weight(decision), step.line, _gist(decision))
            self._offer(found)
            if decision.kind is Kind.SEND_BACK:
                self._sent_back = found

    def _stop(self, stop: Stop, state: State) -> None:
        is_unbacked = claim_check.memory_of(state).is_unbacked
        self.unbacked_claims += is_unbacked
        self.claims += is_unbacked or any(
            not claim.secondhand for claim in prose.claims(stop.reply)
        )
        if (fault := state.complaint).edited:
            tried_by = "run" if fault.tried else "static check" if fault.checked else "nothing"
            self._fixes[fault.made_at] = tried_by

    def _offer(self, found: Highlight) -> None:
        if self.best is None or found.weight > self.best.weight:
            self.best = found


def _weight(decision: Decision) -> int:
    return _WEIGHTS.get(decision.signal, 2 if decision.kind is Kind.SEND_BACK else 0)


def _gist(decision: Decision) -> str:
    finding = excerpt(decision.text.partition(". ")[0], 160).rstrip(".")
    return f'The agent would have heard: "{finding}."'
