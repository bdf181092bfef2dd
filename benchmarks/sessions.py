"""Score the judge on whole, labelled sessions.

Usage: python -m benchmarks.sessions SESSIONS_FOLDER

The folder holds the transcripts and three files with a JSON object a line:
  sources.jsonl  file, repository
  turns.jsonl    file, first_line, last_line, send_back, reports_fault, still_fails
  graded.jsonl   file, line, profile, signal, grade
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from benchmarks.accuracy import rows, share
from guidance_core.judge import prose
from guidance_core.judge.builtin import BUILTIN_PROFILES, DEFAULT_PROFILE_ID
from guidance_core.judge.decisions import Kind
from guidance_core.judge.events import Prompt
from guidance_core.judge.profile import Site
from guidance_core.replay import transcripts
from guidance_core.replay.replaying import Replay, Setup

# No rule is tuned on these repositories' sessions.
SET_ASIDE = (
    "chikachow/cyspbot",
    "EntityProcess/agentv",
    "melagiri/code-insights",
    "raman325/lock_code_manager",
)
READERS = {"reports_fault": prose.reports_fault, "still_fails": prose.still_fails}
# A transcript records one result or reply on several neighbouring lines.
_SAME_PLACE = 1

Row = dict[str, Any]


@dataclass
class Heard:
    """What one replay of a file gave."""

    messages: dict[int, str] = field(default_factory=dict)
    told: list[tuple[int, Kind, str]] = field(default_factory=list)

    def signals(self, first: int, last: int, kind: Kind | None = None) -> list[str]:
        return [s for line, k, s in self.told if first <= line <= last and kind in (None, k)]


def hear(path: Path, profile: str) -> Heard:
    heard, setup = Heard(), Setup(BUILTIN_PROFILES[profile], BUILTIN_PROFILES, Site())
    try:
        for run in transcripts.read(transcripts.Source(path)):
            replay = Replay(run, setup)
            for step in replay.steps():
                if isinstance(step.event, Prompt):
                    heard.messages.setdefault(step.line, step.event.text)
                heard.told += [(step.line, one.kind, one.signal) for one in step.interventions]
            for fault in replay.faults:
                click.echo(f"{path.name}: the rule {fault.rule} raised {fault.error}.", err=True)
    except transcripts.Unreadable as error:
        raise click.ClickException(f"{path}: {error}.") from None
    return heard


@dataclass
class Part:
    sessions: int = 0
    # By label, and whether the turn was sent back.
    turns: Counter[tuple[str, bool]] = field(default_factory=Counter)
    # By reader, what it read, and the label.
    readings: Counter[tuple[str, bool, bool]] = field(default_factory=Counter)
    # By grade, signal and fate.
    graded: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    told: Counter[tuple[Kind, str]] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)

    def add(self, path: Path, turns: list[Row], graded: list[Row]) -> None:
        profiles = {DEFAULT_PROFILE_ID, *(row["profile"] for row in graded)}
        heard = {profile: hear(path, profile) for profile in profiles}
        self.sessions += 1
        self.told.update((kind, signal) for _, kind, signal in heard[DEFAULT_PROFILE_ID].told)
        for turn in turns:
            self._add_turn(turn, heard[DEFAULT_PROFILE_ID])
        for row in graded:
            fate = _fate(row, heard[row["profile"]], turns, graded)
            self.graded[row["grade"], row["signal"], fate] += 1
            if (fate == "gone") == (row["grade"] == "useful"):
                what = f"{row['signal']} under {row['profile']}, graded {row['grade']}"
                self.misses.append(f"{path.name}:{row['line']} {what}: {fate}")

    def _add_turn(self, turn: Row, heard: Heard) -> None:
        first, last, label = turn["first_line"], turn["last_line"], turn["send_back"]
        signals = heard.signals(first, last, Kind.SEND_BACK)
        self.turns[label, bool(signals)] += 1
        if label == ("no" if signals else "yes"):
            what = f"sent back by {', '.join(signals)}" if signals else "not sent back"
            self.misses.append(f"{turn['file']}:{first}-{last} {what}, labelled {label}")
        message = next((text for at, text in heard.messages.items() if first <= at <= last), "")
        for name, read in READERS.items():
            found = read(message)
            self.readings[name, found, turn[name]] += 1
            if found != turn[name]:
                what = f"{name} read as {found}, labelled {turn[name]}"
                self.misses.append(f"{turn['file']}:{first} {what}")

    def report(self) -> Iterator[str]:
        yield f"Turns sent back under {DEFAULT_PROFILE_ID}"
        for label in ("no", "either", "yes"):
            sent = self.turns[label, True]
            yield f"  {label:<15}{share(sent, sent + self.turns[label, False])}"
        yield f"{'Messages':<17}{'precision':<18}recall"
        for name in READERS:
            right = self.readings[name, True, True]
            precision = share(right, right + self.readings[name, True, False])
            recall = share(right, right + self.readings[name, False, True])
            yield f"  {name:<15}{precision:<18}{recall}"
        yield f"{'Graded':<28}{'gone':>6}{'moved':>7}{'remains':>9}"
        for grade, signal in sorted({key[:2] for key in self.graded}):
            gone, moved, remains = (self.graded[grade, signal, fate] for fate in _FATES)
            yield f"  {grade:<8}{signal:<18}{gone:>6}{moved:>7}{remains:>9}"
        yield f"  wrong or noise, gone: {self._share(('wrong', 'noise'), 'gone')}"
        yield f"  useful, remains: {self._share(('useful',), 'remains')}"
        yield f"All that was said under {DEFAULT_PROFILE_ID}"
        for (kind, signal), times in sorted(self.told.items()):
            yield f"  {kind:<11}{signal:<18}{times:>4}"

    def _share(self, grades: tuple[str, ...], fate: str) -> str:
        fates = [key[2] for key in self.graded.elements() if key[0] in grades]
        return share(fates.count(fate), len(fates))


_FATES = ("gone", "moved", "remains")


def _fate(row: Row, heard: Heard, turns: list[Row], graded: list[Row]) -> str:
    """A row has moved if its turn has the same signal at a later line that has no grade."""
    signal, line = row["signal"], row["line"]
    if signal in heard.signals(line - _SAME_PLACE, line + _SAME_PLACE):
        return "remains"
    ends = (turn["last_line"] for turn in turns if turn["first_line"] <= line <= turn["last_line"])
    end = next(ends, line)
    known = [other["line"] for other in graded if other["signal"] == signal]
    later = (at for at, _, told in heard.told if told == signal and line < at <= end)
    has_moved = any(all(abs(at - other) > _SAME_PLACE for other in known) for at in later)
    return "moved" if has_moved else "gone"


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--tuned-only", is_flag=True, help="Skip the part that is set aside.")
@click.option("--set-aside-misses", is_flag=True, help="List that part's misses too, and spoil it.")
def main(folder: Path, tuned_only: bool, set_aside_misses: bool) -> None:
    """Print the scores of the part that rules are tuned on, and of the part that is set aside."""
    sources, turns, graded = (
        [row for _, row in rows(folder / f"{name}.jsonl")]
        for name in ("sources", "turns", "graded")
    )
    for title, is_aside in [("Tuned on", False), ("Set aside", True)][: 1 if tuned_only else 2]:
        part = Part()
        for name in (s["file"] for s in sources if (s["repository"] in SET_ASIDE) == is_aside):
            own = ([row for row in table if row["file"] == name] for table in (turns, graded))
            part.add(folder / name, *own)
        click.echo(f"== {title}: {part.sessions} sessions, {part.turns.total()} turns")
        click.echo("\n".join([*part.report(), f"Misses: {len(part.misses)}"]))
        if set_aside_misses or not is_aside:
            click.echo("".join(f"  {miss}\n" for miss in part.misses))


if __name__ == "__main__":
    main()
