"""Take an event's runs and edits into the evidence."""

from guidance_core.judge import edits, evidence, project_checks, shell_calls, trees
from guidance_core.judge.events import (
    EnginePrompt,
    FileEdit,
    PermissionAsked,
    ShellEnd,
    Stop,
    ToolEnd,
    ToolStart,
    TreeDiscarded,
    Verification,
)
from guidance_core.judge.moment import Moment
from guidance_core.judge.shell import Result, RunKind
from guidance_core.judge.state import State


def track(moment: Moment) -> None:
    edits.note_folder(moment)
    if moment.look and not isinstance(moment.event, ShellEnd):
        trees.catch_up(moment, moment.look)
    match event := moment.event:
        case Stop(verification=Verification() as verification):
            take_verification(moment.state, verification)
        case EnginePrompt():
            shell_calls.report_background(moment, event)
        case PermissionAsked():
            shell_calls.forget_start_times(moment)
        case ToolStart() if event.command:
            shell_calls.start(moment, event)
        case ShellEnd():
            shell_calls.end(moment, event)
        case FileEdit() if not event.plan_mode:
            edits.by_tool(moment, event)
        case TreeDiscarded():
            evidence.record_move(moment.state)
        case ToolEnd(may_have_run=True):
            moment.state.evidence.ran = True
            evidence.record_unseen_run(moment.state.evidence)
        case ToolEnd() if _is_unread(moment, event):
            moment.state.evidence.latest.setdefault(RunKind.PROGRAM, Result.UNKNOWN)
    if moment.look:
        trees.settle(moment)


def take_verification(state: State, verification: Verification) -> None:
    if verification.found:
        evidence.record_found(state.evidence, verification.found)
        project_checks.record(state, verification.checks)
        state.worked_since_line = True


def _is_unread(moment: Moment, event: ToolEnd) -> bool:
    return not moment.state.turn.saw_subagent if event.unread == "subagent" else bool(event.unread)
