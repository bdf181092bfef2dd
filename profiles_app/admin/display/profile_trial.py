"""Try it: a pasted command or reply, judged as a short session that is never stored."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings

from guidance_core.judge import State, judge, standing
from guidance_core.judge.events import Event, FileEdit, Prompt, ShellEnd, Stop, ToolStart
from guidance_core.judge.profile import Profile
from guidance_core.judge.rules import why
from guidance_core.judge.shell import read_command
from ledger_app import words
from profiles_app.admin.forms.profile_form import typed


class SampleForm(forms.Form):
    command = forms.CharField(required=False)
    output = forms.CharField(required=False, strip=False)
    exit_code = forms.IntegerField(required=False)
    reply = forms.CharField(required=False)
    edited = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        sample = self.cleaned_data
        if not self.errors and not sample["command"] and not sample["reply"]:
            raise forms.ValidationError("Paste a command, a reply or both.")
        return {key: typed(got) if isinstance(got, str) else got for key, got in sample.items()}

    def faults(self) -> list[str]:
        return [
            f"{self[name].label}: {message}" if name in self.fields else str(message)
            for name, messages in self.errors.items()
            for message in messages
        ]


def run(profile: Profile, sample: dict[str, Any]) -> dict[str, Any]:
    state, steps, faults = State(), [], []
    for moment, events, is_pasted in _story(sample):
        decisions = []
        for event in events:
            verdict = judge(profile, state, event, site=settings.CONDENSATE_SITE, now=0)
            state = verdict.state
            decisions += [
                (decision, why(decision.signal), words.why_suppressed(decision.suppressed or ""))
                for decision in verdict.decisions
            ]
            faults += [f"The rule {fault.rule} raised {fault.error}." for fault in verdict.faults]
        if decisions or is_pasted:
            steps.append({"moment": moment, "decisions": decisions})
    return {
        "reading": _reading(profile, sample["command"]),
        "steps": steps,
        "items": standing(profile, state).items,
        "faults": faults,
    }


def _story(sample: dict[str, Any]) -> Iterator[tuple[str, list[Event], bool]]:
    yield "When the session starts", [Prompt(text="")], False
    if sample["edited"]:
        yield "At the edit", [FileEdit(paths=("src/app.py",))], False
    if command := sample["command"]:
        end = ShellEnd(command=command, output=sample["output"], exit_code=sample["exit_code"])
        yield "At the command", [ToolStart(command=command), end], True
    if sample["reply"]:
        yield "At the reply", [Stop(reply=sample["reply"])], True
        # A note on a reply waits for an event that can carry it.
        yield "With the next message", [Prompt(text="")], False


def _reading(profile: Profile, text: str) -> str:
    if not text:
        return ""
    command = read_command(text, check_commands=profile.check_commands)
    kind = "a check" if command.check else "a run, but not a check" if command.runs else "not a run"
    masked = " Its exit status is masked." if command.masked else ""
    edits = " It edits the project's files." if command.edits else ""
    return f"The command is {kind}.{masked}{edits}"
