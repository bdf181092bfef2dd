"""Try it: a few typed steps, judged as a session that is never stored."""

from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from guidance_core.judge import (
    State,
    custom_notes,
    judge,
    profile_line,
    standing,
    start_task,
    verdict_line,
)
from guidance_core.judge.decisions import Decision
from guidance_core.judge.events import Event, FileEdit, Prompt, ShellEnd, Stop, ToolStart
from guidance_core.judge.profile import Profile
from guidance_core.judge.rules import why
from guidance_core.judge.shell import CHECKS, Ran, Result, read_command
from guidance_core.lib.text import both_ends
from ledger_app import words
from profiles_app.admin.forms.profile_steps import EDITS, Step

_EDITED = {"source": "src/app.py", "test": "tests/test_app.py"}


@dataclass
class _Trial:
    profile: Profile
    state: State = field(default_factory=State)
    faults: list[str] = field(default_factory=list)
    seconds: int = 0

    def play(self, *events: Event) -> list[tuple[Decision, str, str]]:
        decisions = []
        for event in events:
            self.seconds += 1
            verdict = judge(
                self.profile, self.state, event, site=settings.CONDENSATE_SITE, now=self.seconds
            )
            self.state = verdict.state
            decisions += verdict.decisions
            self.faults += [f"The rule {one.rule} raised {one.error}." for one in verdict.faults]
        return [
            (one, why(one.signal), words.why_suppressed(one.suppressed or "")) for one in decisions
        ]


def run(profile: Profile, steps: dict[int, Step]) -> dict[str, Any]:
    trial, shown = _Trial(profile), []
    first, *_ = typed = list(steps.values())
    if first.kind != "message" and (told := trial.play(Prompt(text=""))):
        shown.append({"moment": "When the session starts", "decisions": told})
    for number, step in steps.items():
        events, before = _events(step), standing(profile, trial.state)
        reading = _reading(profile, step) if step.kind == "command" else ""
        if profile_line(events[0]) is not None:
            trial.state = start_task(trial.state)
            reading = "Its profile line begins a new task. A trial stays under this profile."
        told, after = trial.play(*events), standing(profile, trial.state)
        shown.append(
            {
                "moment": f"{number}. {step.name}",
                "typed": EDITS[step.text] if step.kind == "edit" else _start_of(step.text),
                "reading": reading,
                "decisions": told,
                "gained": [
                    i.id for i, covered in after.items if covered and i.id in before.missing
                ],
                "lost": [i.id for i, covered in before.items if covered and i.id in after.missing],
            }
        )
    final, line = standing(profile, trial.state), verdict_line(profile, trial.state)
    # A note on a reply waits for an event that can carry it.
    if typed[-1].kind == "reply" and custom_notes.memory_of(trial.state).deferred:
        shown.append({"moment": "With the next message", "decisions": trial.play(Prompt(text=""))})
    grounds = line.removeprefix(f"{final.proof}.").strip()
    return {
        "steps": shown,
        "standing": final,
        "grounds": grounds[:1].upper() + grounds[1:],
        "faults": trial.faults,
    }


def _events(step: Step) -> list[Event]:
    match step.kind:
        case "message":
            return [Prompt(text=step.text)]
        case "edit":
            return [FileEdit(paths=(_EDITED[step.text],))]
        case "command":
            end = ShellEnd(command=step.text, output=step.output, exit_code=_exit_code(step))
            return [ToolStart(command=step.text), end]
    return [Stop(reply=step.text)]


def _exit_code(step: Step) -> int | None:
    return int(step.exit) if step.exit else None


def _start_of(text: str) -> str:
    return both_ends(text.partition("\n")[0], 120, " … ")


def _reading(profile: Profile, step: Step) -> str:
    gate = settings.CONDENSATE_SITE.heavy_gate
    command = read_command(step.text, check_commands=profile.check_commands, heavy_gate=gate)
    kind = "a check" if command.check else "a run, but not a check" if command.runs else "not a run"
    masked = " Its exit status is masked." if command.masked else ""
    edits = " It edits the project's files." if command.edits else ""
    effects = command.effects(step.output, _exit_code(step))
    results = {run.result for run in effects if isinstance(run, Ran) and run.kind in CHECKS}
    ending = " It shows neither a pass nor a failure." if results else ""
    if Result.FAILED in results:
        ending = " It failed."
    elif results == {Result.PASSED}:
        ending = " It passed."
    return f"The command is {kind}.{masked}{ending}{edits}"
