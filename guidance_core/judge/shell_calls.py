"""Follow a shell call from its start to its result, which may come long after its end."""

from dataclasses import replace
from typing import cast

from guidance_core.judge import edits, evidence, gaps, project_checks, trees
from guidance_core.judge.events import EnginePrompt, ShellEnd, ToolStart
from guidance_core.judge.moment import Moment
from guidance_core.judge.proof.marks import Marks
from guidance_core.judge.shell import (
    CHECKS,
    Command,
    Edited,
    Ran,
    Result,
    RunKind,
    Said,
    Verified,
    ended_from_outside,
    read_command,
)
from guidance_core.judge.shell.effects import Change, Effect
from guidance_core.judge.shell.verdicts import STATUSES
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
    if moment.state.project.checks:
        call["checks"] = project_checks.find(moment, event.command)
    remember(moment.state.open_calls, moment.call_key, call)


def forget_start_times(moment: Moment) -> None:
    for call in moment.state.open_calls.values():
        call["time"] = None


def end(moment: Moment, event: ShellEnd) -> None:
    key = moment.call_key
    call = moment.state.open_calls.pop(key, None) or _position(moment)
    if moment.look:
        is_current = _timing(moment, call).after_last_edit
        trees.catch_up(moment, moment.look)
        call.update(_position(moment) if is_current else {})
    moment.command = command = read(moment, event.command)
    if not call.get("noted"):
        moment.new_command = event.command
    checks = call["checks"] if "checks" in call else project_checks.find(moment, event.command)
    if event.background:
        moment.state.may_have_run |= command.runs
        if checks:
            ended = replace(event, output="", exit_code=0)
            call["checks_if_ok"] = project_checks.results(moment, checks, command, ended)
        _launch(moment, command, key, call)
    else:
        _end_in_foreground(moment, event, command, call, checks)
    if moment.look and (event.background or event.cut_short):
        for effect in trees.in_line(moment, moment.look, command, []):
            edits.record_change(moment, cast(Change, effect))
    if command.is_cut:
        gaps.record_unread(moment.state, moment.now)


def _end_in_foreground(
    moment: Moment,
    event: ShellEnd,
    command: Command,
    call: OpenCall,
    checks: list[project_checks.Match],
) -> None:
    moment.seconds = event.seconds
    if event.seconds is None and (started := call.get("time")) is not None and not event.cut_short:
        moment.seconds = moment.now - started
    if not event.cut_short:
        timing = _timing(moment, call)
        _finish(moment, command, event, call)
        _record_checks(moment, project_checks.results(moment, checks, command, event), timing)
    moment.state.may_have_run |= command.may_run_unseen or (event.cut_short and command.runs)


def report_background(moment: Moment, event: EnginePrompt) -> None:
    call = moment.state.open_calls.pop(moment.digest(event.call_id), None)
    if not call or event.exit_code is None or ended_from_outside(event.exit_code):
        return
    if event.exit_code == 0:
        _record_checks(moment, call.get("checks_if_ok", {}), _timing(moment, call))
    if found := call.get("verdicts", {}).get(str(event.exit_code)):
        verdict = Verified(STATUSES[event.exit_code], found["refactor"], found["narrowed"])
        _record_verdict(moment, verdict, _timing(moment, call))
    runs = call.get("if_failed") if event.exit_code else call.get("if_ok")
    for kind, result, narrowed, seen in runs or ():
        run = Ran(
            kind=RunKind(kind),
            result=Result(result),
            masked=False,
            narrowed=narrowed,
            signature="",
            output_seen=False,
        )
        evidence.record_run(moment.state.evidence, run, seen, {}, _timing(moment, call))
        moment.background_runs += (run,)


def _record_verdict(moment: Moment, found: Verified, timing: evidence.Timing) -> None:
    known = moment.state.evidence
    if found.said is Said.EXIT_ZERO and not timing.before_fix:
        # With source changed, there was something to prove.
        found = replace(found, said=Said.PROVEN)
    elif found.said is Said.ACCEPTED:
        said = Said.NEEDS_REVIEW if evidence.needs_review(known) else Said.UNPROVEN
        found = replace(found, said=said)
    moment.verdicts += (found,)
    evidence.record_verdict(known, found, timing)


def _record_checks(moment: Moment, results: dict[str, bool], timing: evidence.Timing) -> None:
    if timing.after_last_edit and not moment.state.evidence.stashed:
        moment.state.project.results |= results


def _finish(moment: Moment, command: Command, event: ShellEnd, call: OpenCall) -> None:
    state = moment.state
    timing = _timing(moment, call)
    mark = Marks(moment.digest)
    effects = _effects(moment, command, event)
    if moment.look:
        effects = trees.in_line(moment, moment.look, command, effects)
    runs = []
    for effect in effects:
        match effect:
            case Ran():
                runs.append(effect)
                state.may_have_run = True
                state.worked_since_line |= effect.kind in CHECKS
                seen = mark.run(effect, state.evidence.tests)
                evidence.record_run(
                    state.evidence, effect, seen, mark.failing_tests(effect), timing
                )
                continue
            case Verified():
                _record_verdict(moment, effect, timing)
                continue
        if isinstance(effect, Edited) and not moment.code_edits:
            moment.runs_before_edits = len(runs)
        edits.record_change(moment, effect)
        timing = replace(timing, before_fix=evidence.without_fix(state.evidence))
    moment.runs = tuple(runs)
    # `condensate verify` that gave no verdict leaves no effect.
    state.may_have_run |= command.runs and not runs
    for kind in command.checks_out_of_sight:
        evidence.record_unknown(state.evidence, kind)


def _effects(moment: Moment, command: Command, event: ShellEnd) -> list[Effect]:
    """What the line did, with what the engine and the earlier runs add to its output."""
    effects = list(command.effects(event.output, event.exit_code, moves=True))
    runs = {index: run for index, run in enumerate(effects) if isinstance(run, Ran)}
    checks = [index for index, run in runs.items() if run.kind in CHECKS and run.masked]
    has_failure = any(run.result is Result.FAILED for run in runs.values())
    for index, run in runs.items():
        result = run.result
        if event.hid_failure and not has_failure and checks == [index]:
            result = Result.FAILED
        elif event.end_lost or event.hid_failure:
            result = Result.UNKNOWN if run.masked and result is Result.PASSED else result
        elif _no_longer_crashes(moment, run):
            result = Result.PASSED
        report = replace(run.report, counts=None) if event.end_lost else run.report
        effects[index] = replace(run, result=result, report=report)
    return effects


def _no_longer_crashes(moment: Moment, run: Ran) -> bool:
    """No status shows, but a script that failed now prints no traceback."""
    return (
        (run.kind, run.result) == (RunKind.PROGRAM, Result.UNKNOWN)
        and run.output_seen
        and moment.digest(run.signature) in moment.state.evidence.failed_runs
    )


def _launch(moment: Moment, command: Command, key: str, call: OpenCall) -> None:
    """Keep what each exit status would mean, since the command itself cannot be kept."""
    if command.endless:
        return
    mark = Marks(moment.digest)
    call["if_ok"], call["if_failed"] = [
        [
            (run.kind, run.result, run.narrowed, mark.run(run, {}))
            for run in runs[-4:]
            if run.own_code
        ]
        for runs in (_runs_if(command, 0), _runs_if(command, 1))
    ]
    call["verdicts"] = {
        str(status): {"refactor": one.refactor, "narrowed": one.narrowed}
        for status in STATUSES
        for one in command.effects("", status)
        if isinstance(one, Verified)
    }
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
