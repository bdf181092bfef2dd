"""The totals of a replay, in memory that does not grow with the number of runs."""

import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from guidance_core.judge.decisions import Kind
from guidance_core.lib.text import count
from guidance_core.replay.replaying import Replay
from guidance_core.replay.text import excerpt, say

_MOST_LISTED = 5
_PROOFS = {"proven": "proven", "unproven": "unproven", "none": "none (no checklist)"}


@dataclass(frozen=True)
class _Listed:
    id: str
    signals: Counter[str]
    path: Path


class Summary:
    def __init__(self, profile_id: str, options: list[str]) -> None:
        self.profile_id, self.options = profile_id, options
        self.runs = self.quiet_runs = self.tool_calls = self.switched = 0
        self.fired: Counter[tuple[Kind, str]] = Counter()
        self.runs_with: Counter[tuple[Kind, str]] = Counter()
        self.proofs: Counter[str] = Counter()
        self.missing: Counter[str] = Counter()
        self.busiest: list[_Listed] = []

    def add(self, replay: Replay, path: Path) -> None:
        told = [(one.kind, one.signal) for step in replay.steps() for one in step.interventions]
        if replay.is_empty:
            return
        self.runs += 1
        self.quiet_runs += not told
        self.switched += replay.profile.id != self.profile_id
        self.tool_calls += replay.state.tool_calls
        self.fired.update(told)
        self.runs_with.update(set(told))
        self.proofs[replay.standing.proof] += 1
        self.missing.update(replay.standing.missing)
        if told:
            signals = Counter(signal for _, signal in told)
            self.busiest.append(_Listed(replay.run.id, signals, path))
            self.busiest.sort(key=lambda run: -run.signals.total())
            del self.busiest[_MOST_LISTED:]

    def print(self) -> None:
        switched = f" ({self.switched:,} switched to another)" if self.switched else ""
        say(
            f"Replayed {count(self.runs, 'run')} with {count(self.tool_calls, 'tool call')} "
            f"under {self.profile_id}{switched}. Nothing was stored."
        )
        if not self.runs:
            return
        say()
        self._print_signals()
        say()
        say(f"{'Proof':<22}{'Runs':>6}")
        for proof, words in _PROOFS.items():
            if self.proofs[proof]:
                say(f"{words:<22}{self.proofs[proof]:>6,}")
        if self.missing:
            items = (f"{item} in {runs:,}" for item, runs in self.missing.most_common(_MOST_LISTED))
            say(f"Most often missing: {', '.join(items)}.")
        if self.busiest:
            self._print_busiest()

    def _print_signals(self) -> None:
        if not self.fired:
            say("Condensate would have said nothing.")
            return
        width = max(20, *(len(signal) for _, signal in self.fired)) + 2
        say(f"{'Signal':<{width}}{'Kind':<10}{'Times':>7}{'Runs':>7}{'Per 100 tool calls':>20}")
        for (kind, signal), times in self.fired.most_common():
            runs, rate = self.runs_with[kind, signal], self._rate(times)
            say(f"{signal:<{width}}{kind:<10}{times:>7,}{runs:>7,}{rate:>20}")
        notes = sum(times for (kind, _), times in self.fired.items() if kind is Kind.NOTE)
        rate = f" ({self._rate(notes)} per 100 tool calls)" if self.tool_calls else ""
        say()
        say(
            f"{count(notes, 'note')}{rate} and {count(self.fired.total() - notes, 'send-back')}. "
            f"Nothing to say in {count(self.quiet_runs, 'run')}."
        )

    def _rate(self, times: int) -> str:
        return f"{100 * times / self.tool_calls:.2f}" if self.tool_calls else "-"

    def _print_busiest(self) -> None:
        say()
        say("Most to see")
        width = max(len(excerpt(run.id)) for run in self.busiest)
        for run in self.busiest:
            signals = ", ".join(f"{times} {name}" for name, times in run.signals.most_common())
            say(f"  {excerpt(run.id):<{width}}  {signals}")
        say()
        say("See one in context:")
        run = self.busiest[0]
        # A leading dash would read as an option.
        name = f"./{run.path}" if str(run.path).startswith("-") else str(run.path)
        say(f"  {shlex.join(['condensate', 'replay', name, *self.options, '--show', run.id])}")
