"""One run: its prompts and stops, and each intervention with what led to it."""

import json
from collections import deque
from collections.abc import Iterable, Iterator

import click

from guidance_core.judge.events import (
    Compaction,
    EnginePrompt,
    Event,
    FileEdit,
    Prompt,
    ShellEnd,
    Stop,
    TodoChange,
    ToolStart,
)
from guidance_core.lib.text import count, plain
from guidance_core.replay.replaying import Replay, Step
from guidance_core.replay.text import excerpt, say, trimmed
from guidance_core.replay.transcripts.base import ProfileSet

_EVENTS_BEFORE = 6
_MOST_NAMED = 5
_PROSE_WIDTH = 600
_INDENT = " " * 14

# A line and its colour.
Line = tuple[str, str | None]


def show(wanted: str, replays: Iterable[Replay], at_line: int | None) -> None:
    """Print the run with this id, or else the only one whose id starts so."""
    lines: list[Line] = []
    similar: list[str] = []
    for replay in replays:
        if replay.run.id == wanted:
            lines, similar = list(_lines(replay, at_line)), [wanted]
            break
        if replay.run.id.startswith(wanted) and len(similar) < _MOST_NAMED:
            lines = lines or list(_lines(replay, at_line))
            similar.append(replay.run.id)
    if not similar:
        raise click.ClickException(
            f'No run has the id "{plain(wanted)}". With --json, each run is listed with its id.'
        )
    if len(similar) > 1:
        names = ", ".join(map(excerpt, similar))
        raise click.ClickException(f'Several ids start with "{plain(wanted)}", such as {names}.')
    for line, colour in lines:
        say(line, colour=colour)


def print_json(replay: Replay) -> None:
    interventions = [
        {"signal": decision.signal, "kind": decision.kind, "event": step.index, "line": step.line}
        for step in replay.steps()
        for decision in step.interventions
    ]
    if not replay.is_empty:
        line = {"id": replay.run.id, "proof": replay.standing.proof}
        click.echo(json.dumps(line | {"interventions": interventions}))


def _turn_at(line: int, steps: Iterable[Step]) -> list[Step]:
    """The turn that holds this line, and the user's next message."""
    turn: list[Step] = []
    for step in steps:
        is_message = isinstance(step.event, Prompt)
        # In the runs format, all of a run's turns are on one line.
        if is_message and turn and turn[0].line < step.line <= line:
            turn.clear()
        turn.append(step)
        if is_message and step.line > line:
            break
    return turn


def _lines(replay: Replay, at_line: int | None) -> Iterator[Line]:
    engine = f" ({excerpt(replay.run.engine)})" if replay.run.engine else ""
    yield f"Run {replay.run.id}{engine} under {replay.profile.id}", None
    yield "", None
    recent: deque[Line] = deque(maxlen=_EVENTS_BEFORE)
    passed = told = 0
    for step in _turn_at(at_line, replay.steps()) if at_line else replay.steps():
        label, words, output = _describe(step.event)
        heading = f"{step.index:>5}  {label:<7}"
        if not step.interventions and not isinstance(step.event, Prompt | Stop | ProfileSet):
            passed += 1
            if label != "tool":
                recent.append((heading + excerpt(words) + _result(step.event), None))
            continue
        yield from _lead_up(recent, passed)
        recent.clear()
        passed, told = 0, told + len(step.interventions)
        if step.interventions:
            yield from _in_full(step, heading, words, output)
        else:
            yield heading + excerpt(words), None
    yield from _lead_up(recent, passed)
    if at_line:
        return
    standing = replay.standing
    missing = f" (missing: {', '.join(standing.missing)})" if standing.missing else ""
    yield "", None
    totals = f"{count(told, 'intervention')} in {count(replay.state.tool_calls, 'tool call')}"
    yield f"{totals}. Proof under {replay.profile.id}: {standing.proof}{missing}.", None


def _lead_up(recent: deque[Line], passed: int) -> Iterator[Line]:
    if passed > len(recent):
        yield f"{'...':>5}  {count(passed - len(recent), 'event')} left out", None
    yield from recent


def _in_full(step: Step, heading: str, words: str, output: str) -> Iterator[Line]:
    first, *rest = trimmed(words, 8, 12, _PROSE_WIDTH) or [""]
    yield heading + first + _result(step.event), None
    for line in rest:
        yield _INDENT + line, None
    for line in trimmed(output, 4, 8):
        yield f"{_INDENT}| {line}", None
    for decision in step.interventions:
        yield f"    >> {decision.kind} {decision.signal}", "yellow"
        for line in decision.text.splitlines():
            yield f"    >> {line}", "yellow"
    yield "", None


def _describe(event: Event) -> tuple[str, str, str]:
    """A label, the event's own words, and any output."""
    match event:
        case Prompt():
            return "user", event.text, ""
        case Stop():
            return "stop", event.reply, ""
        case ShellEnd():
            return "shell", event.command, event.output
        case ToolStart():
            return "start", event.command, ""
        case FileEdit():
            return "edit", ", ".join(event.paths), ""
        case TodoChange():
            scope = "tasks" if event.whole_list else "changed tasks"
            return "to-do", f"{sum(event.tasks.values())} of {len(event.tasks)} {scope} open", ""
        case ProfileSet():
            return "mode", event.profile, ""
        case Compaction():
            return "engine", "compacted its context", ""
        case EnginePrompt():
            return "engine", "sent a message of its own", ""
    return "tool", "", ""


def _result(event: Event) -> str:
    facts = ["subagent"] if event.subagent else []
    if isinstance(event, ShellEnd):
        if event.background or event.cut_short:
            facts.append("in the background" if event.background else "did not finish")
        elif event.exit_code is not None:
            facts.append(f"exit {event.exit_code}")
    return f"  [{', '.join(facts)}]" if facts else ""
