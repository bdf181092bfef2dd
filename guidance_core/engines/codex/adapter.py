"""Codex's hooks.

They carry no exit code and do not show plan mode. The forwarder reads those from Codex's record of
the session, and adds them as the field `condensate_record`.
"""

import posixpath
import re
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from guidance_core.engines import edits, fields, outside_tools
from guidance_core.engines.base import (
    RECORD_FIELD,
    Adapter,
    Hook,
    in_folder,
    patched_paths,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.bounds import LONGEST_PATH
from guidance_core.judge.events import (
    Compaction,
    EnginePrompt,
    Event,
    FileEdit,
    PermissionAsked,
    ShellEnd,
    Stop,
    TodoChange,
    ToolEnd,
    ToolStart,
)

_REPORTS = re.compile(r"(?i)\b(?:summari[sz]e|report|respond|present|answer|synthesi[sz]e)\b")
# They run JavaScript that the model wrote, which may call any other tool.
SCRIPT_TOOLS = ("exec", "js_repl")
_SHELL = "Bash"
_PATCH_APPLIED = ("Exit code: 0\n", "Success.")


class Codex(Adapter):
    def parse(self, payload: Json) -> Hook:
        if table(payload, RECORD_FIELD).get("plan_mode") is True:
            payload = payload | {"permission_mode": "plan"}
        return super().parse(payload)

    def event(self, name: str, payload: Json) -> Event | None:
        match name:
            case "SessionStart" if text(payload, "source") == "compact":
                return Compaction()
            case "SessionStart":
                return session_start(payload)
            case "UserPromptSubmit" if text(payload, "agent_id"):
                # A subagent's task, which its parent wrote.
                return EnginePrompt(carries_note=False)
            case "UserPromptSubmit":
                return prompt_event(text(payload, "prompt"))
            case "PreToolUse":
                command = shell_command(payload, _SHELL)
                return ToolStart(call_id=text(payload, "tool_use_id"), command=command)
            case "PermissionRequest":
                return PermissionAsked(carries_note=False)
            case "PostToolUse":
                return replace(_tool_end(payload), call_id=text(payload, "tool_use_id"))
            case "Stop" if not text(payload, "agent_id"):
                return Stop(reply=text(payload, "last_assistant_message"), carries_note=False)
        return None


def _plan(given: Json) -> TodoChange:
    tasks, steps = fields.task_list(given, "plan"), tables(given, "plan")
    # The reply itself is that step, and no update can follow it.
    if steps and _REPORTS.match(text(steps[-1], "step")):
        tasks[str(len(steps) - 1)] = False
    return TodoChange(tasks=tasks, lags=True)


def _tool_end(payload: Json) -> ToolEnd:
    if command := shell_command(payload, _SHELL):
        return _shell_end(command, payload)
    given = table(payload, "tool_input")
    match tool := text(payload, "tool_name"):
        case "apply_patch" if text(payload, "tool_response").startswith(_PATCH_APPLIED):
            return _patch(payload)
        case "update_plan":
            return _plan(given)
    # A script that outlives its call ends in a `wait` for its cell.
    if tool in SCRIPT_TOOLS or (tool == "wait" and "cell_id" in given):
        return ToolEnd(may_have_run=True)
    return outside_tools.tool_end(tool, given, payload.get("tool_response"))


def _shell_end(command: str, payload: Json) -> ShellEnd:
    """A command that outlives its tool call ends here too, once the agent has polled it."""
    record = table(payload, RECORD_FIELD)
    folder = unquote(text(record, "cwd").removeprefix("file://"))
    if folder.startswith("/") and folder != text(payload, "cwd"):
        command = in_folder(command, folder)
    exit_code = fields.whole_number(record, "exit_code")
    return ShellEnd(
        command=command,
        output=text(payload, "tool_response"),
        exit_code=exit_code,
        seconds=fields.seconds(record, "duration_ms"),
        cut_short=text(record, "status") == "declined" or (exit_code or 0) < 0,
    )


def _patch(payload: Json) -> ToolEnd:
    """A patch that Codex lifts out of a shell command may have a folder of its own."""
    given = table(payload, "tool_input")
    # It is copied into every path. One that is cut here makes each too long to be read.
    placed = partial(posixpath.join, text(payload, "cwd")[:LONGEST_PATH])
    if not (paths := tuple(map(placed, patched_paths(maybe_text(given, "command"))))):
        return ToolEnd()
    texts = tuple(
        replace(each, path=placed(each.path), moved_to=each.moved_to and placed(each.moved_to))
        for each in edits.patched(text(given, "command"))
    )
    return FileEdit(paths=paths, texts=texts, cwd=text(payload, "workspace_cwd"))


ADAPTER = Codex()
