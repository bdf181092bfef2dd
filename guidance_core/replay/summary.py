"""The totals of a replay, in memory that does not grow with the number of runs."""

import shlex
from collections import Counter
from pathlib import Path

from guidance_core.judge.decisions import Kind
from guidance_core.lib.text import count
from guidance_core.replay.findings import Findings, Highlight
from guidance_core.replay.replaying import Replay
from guidance_core.replay.text import say

_MOST_LISTED = 5
_MOST_HIGHLIGHTS = 3
_PROOFS = {"proven": "proven", "unproven": "unproven", "none": "none (no checklist)"}


class Summary:
    def __init__(self, profile_id: str, options: list[str]) -> None:
        self.profile_id, self.options = profile_id, options
        self.runs = self.quiet_runs = self.tool_calls = self.switched = 0
        self.fired: Counter[tuple[Kind, str]] = Counter()
        self.runs_with: Counter[tuple[Kind, str]] = Counter()
        self.proofs: Counter[str] = Counter()
        self.missing: Counter[str] = Counter()
        self.fixes: Counter[str] = Counter()
        self.claims = self.unbacked_claims = 0
        # At most one of each run, with the run's id and file.
        self.highlights: list[tuple[Highlight, str, Path]] = []

    def add(self, replay: Replay, path: Path) -> None:
        findings, told = Findings(), []
        for step in replay.steps():
            findings.add(step, replay.state)
            told += [(one.kind, one.signal) for one in step.interventions]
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
        self.fixes += findings.fixes
        self.claims += findings.claims
        self.unbacked_claims += findings.unbacked_claims
        if findings.best:
            self.highlights.append((findings.best, replay.run.id, path))
            self.highlights.sort(key=lambda entry: -entry[0].weight)
            del self.highlights[_MOST_HIGHLIGHTS:]

    def print(self) -> None:
        switched = f" ({self.switched:,} switched to another)" if self.switched else ""
        say(
            f"Replayed {count(self.runs, 'run')} with {count(self.tool_calls, 'tool call')} "
            f"under {self.profile_id}{switched}. Nothing was stored."
        )
        if not self.runs:
            return
        say()
        self._print_findings()
        if self.highlights:
            self._print_highlights()
        say()
        self._print_signals()
        if self.proofs["none"] < self.runs:
            self._print_proofs()
        if self.fired:
            say()
            say("To have your agent told as it happens, see `condensate connect --help`.")

    def _print_proofs(self) -> None:
        say()
        say(f"{'Proof':<22}{'Runs':>6}")
        for proof, words in _PROOFS.items():
            if self.proofs[proof]:
                say(f"{words:<22}{self.proofs[proof]:>6,}")
        if self.missing:
            items = (f"{item} in {runs:,}" for item, runs in self.missing.most_common(_MOST_LISTED))
            say(f"Most often missing: {', '.join(items)}.")

    def _print_signals(self) -> None:
        if not self.fired:
            say("Condensate would have said nothing.")
            return
        width = max(20, *(len(signal) for _, signal in self.fired)) + 2
        say(f"{'Signal':<{width}}{'Kind':<10}{'Times':>7}{'Runs':>7}{'Per 100 tool calls':>20}")
        for (kind, signal), times in sorted(
            self.fired.most_common(), key=lambda row: row[0][0] is Kind.NOTE
        ):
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

    def _print_findings(self) -> None:
        if fixes := self.fixes.total():
            static = self.fixes["static check"]
            more = f"; {static:,} more had only a build, linter or type check" if static else ""
            say(
                f"Fixes never run: {self.fixes['nothing']:,} of {fixes:,} "
                f"for faults that you reported{more}."
            )
        else:
            say("Fixes never run: no fix for a fault that you reported was found.")
        if self.claims:
            say(
                f"Claims stale or contradicted: {self.unbacked_claims:,} of {self.claims:,} "
                "that checks pass or a fix works."
            )
        else:
            say("Claims stale or contradicted: no reply claimed a pass.")

    def _print_highlights(self) -> None:
        say()
        say("Most worth reading")
        for found, run_id, path in self.highlights:
            # A leading dash would read as an option.
            name = f"./{path}" if str(path).startswith("-") else str(path)
            where = ["--show", run_id, "--line", str(found.line)]
            say(f"  {name}:{found.line}")
            say(f"    {found.words}")
            say(f"    {shlex.join(['condensate', 'replay', name, *self.options, *where])}")
