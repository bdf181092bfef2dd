"""Take an event's runs and edits into the evidence."""

from guidance_core.judge import evidence, shell_calls
from guidance_core.judge.events import EnginePrompt, FileEdit, PermissionAsked, ShellEnd, ToolStart
from guidance_core.judge.moment import Moment
from guidance_core.judge.shell import Edited, classify_path


def track(moment: Moment) -> None:
    match event := moment.event:
        case EnginePrompt():
            shell_calls.report_background(moment, event)
        case PermissionAsked():
            shell_calls.forget_start_times(moment)
        case ToolStart() if event.command:
            shell_calls.start(moment, event)
        case ShellEnd():
            shell_calls.end(moment, event)
        case FileEdit() if not event.plan_mode:
            moment.edits = tuple(classify_path(path, event.cwd) for path in event.paths)
            for kind in moment.edits:
                evidence.record_edit(moment.state, Edited(kind))
