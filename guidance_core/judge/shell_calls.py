"""Follow a shell call from its start to its result, which may come long after its end."""

from dataclasses import replace

from guidance_core.judge import evidence
from guidance_core.judge.events import EnginePrompt, ShellEnd, ToolStart
from guidance_core.judge.moment import Moment
from guidance_core.judge.shell import (
    Command,
    Edited,
    Ran,
    Restored,
    Result,
    RunKind,
    SetAside,
    ended_from_outside,
    read_command,
)
from guidance_core.judge.state import OpenCall, remember


def read(moment: Moment, text: str) -> Command:
    return read_command(
        text,
        cwd=moment.event.cwd,
        check_commands=moment.profile.check_commands,
        heavy_gate=moment.site.heavy_gate,
    )


def start(moment: Moment, event: ToolStart) -> None:
    if event.carries_note:
        moment.command = read(moment, event.command)
        moment.new_command = event.command
    call = _position(moment)
    call["time"], call["noted"] = moment.now, event.carries_note
    remember(moment.state.open_calls, moment.digest(event.call_id or event.command), call)


def forget_start_times(moment: Moment) -> None:
    for call in moment.state.open_calls.values():
        call["time"] = None


def end(moment: Moment, event: ShellEnd) -> None:
    key = moment.digest(event.call_id or event.command)
    call = moment.state.open_calls.pop(key, None) or _position(moment)
    moment.command = command = read(moment, event.command)
    if not call.get("noted"):
        moment.new_command = event.command
    if event.background:
        _launch(moment, command, key, call)
        return
    moment.seconds = event.seconds
    if event.seconds is None and (started := call.get("time")) is not None and not event.cut_short:
        moment.seconds = moment.now - started
    if not event.cut_short:
        _finish(moment, command, event, call)


def report_background(moment: Moment, event: EnginePrompt) -> None:
    call = moment.state.open_calls.pop(moment.digest(event.call_id), None)
    if not call or event.exit_code is None or ended_from_outside(event.exit_code):
        return
    runs = call.get("if_failed") if event.exit_code else call.get("if_ok")
    for kind, result, narrowed, run_id in runs or ():
        run = Ran(
            kind=RunKind(kind),
            result=Result(result),
            masked=False,
            narrowed=narrowed,
            signature="",
            output_seen=False,
        )
        evidence.record_run(moment.state.evidence, run, run_id, _timing(moment, call))


def _finish(moment: Moment, command: Command, event: ShellEnd, call: OpenCall) -> None:
    state = moment.state
    timing = _timing(moment, call)
    runs = []
    for effect in command.effects(event.output, event.exit_code):
        match effect:
            case Ran():
                runs.append(effect)
                evidence.record_run(state.evidence, effect, moment.digest(effect.signature), timing)
                continue
            case Edited():
                moment.edits += (effect.kind,)
                evidence.record_edit(state, effect)
            case SetAside():
                evidence.record_set_aside(state, stashed=effect.stashed)
            case Restored():
                evidence.record_restore(state)
        timing = replace(timing, before_fix=evidence.without_fix(state.evidence))
    moment.runs = tuple(runs)
    for kind in command.checks_out_of_sight:
        evidence.record_unknown(state.evidence, kind)


def _launch(moment: Moment, command: Command, key: str, call: OpenCall) -> None:
    """Keep what each exit status would mean, since the command itself cannot be kept."""
    if command.endless:
        return
    call["if_ok"], call["if_failed"] = [
        [(run.kind, run.result, run.narrowed, moment.digest(run.signature)) for run in runs[-8:]]
        for runs in (_runs_if(command, 0), _runs_if(command, 1))
    ]
    # The agent can read the result from the task's output file, where the judge does not see it.
    for run in _runs_if(command, 1):
        if run.kind is not RunKind.SETUP:
            evidence.record_latest(moment.state.evidence, replace(run, result=Result.UNKNOWN))
    remember(moment.state.open_calls, key, call)


def _runs_if(command: Command, status: int) -> list[Ran]:
    return [effect for effect in command.effects("", status) if isinstance(effect, Ran)]


def _position(moment: Moment) -> OpenCall:
    known = moment.state.evidence
    return {"edits": known.edits, "before_fix": evidence.without_fix(known)}


def _timing(moment: Moment, call: OpenCall) -> evidence.Timing:
    return evidence.Timing(call["before_fix"], call["edits"] == moment.state.evidence.edits)
