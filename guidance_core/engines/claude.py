"""Claude Code's hooks."""

import re

from guidance_core.engines import edits, fields
from guidance_core.engines.base import (
    MAX_BACKGROUND_TASKS,
    Adapter,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.events import (
    BackgroundTask,
    Compaction,
    EditText,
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

# The statuses of a background task that has not ended.
STILL_GOING = ("", "running", "pending")
_SHELL = "Bash"
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_TIMED_OUT = re.compile(r"Command timed out after|\[Request interrupted")
_NOTIFIED_CALL = re.compile(r"<tool-use-id>([^<]{1,200})</tool-use-id>")
_NOTIFIED_EXIT = re.compile(r"exit code (\d{1,10})\)?</summary>")


class Claude(Adapter):
    def event(self, name: str, payload: Json) -> Event | None:
        match name:
            case "SessionStart" if text(payload, "source") == "compact":
                return Compaction()
            case "SessionStart":
                return session_start(payload)
            case "UserPromptSubmit":
                return _prompt(text(payload, "prompt"))
            case "PreToolUse":
                command = shell_command(payload, _SHELL)
                return ToolStart(call_id=text(payload, "tool_use_id"), command=command)
            case "PermissionRequest":
                return PermissionAsked(carries_note=False)
            case "PostToolUse":
                return _tool_success(payload)
            case "PostToolUseFailure":
                return _tool_failure(payload)
            case "Stop" if not text(payload, "agent_id"):
                reply = text(payload, "last_assistant_message")
                return Stop(reply=reply, background=_background_tasks(payload))
        return None


def _prompt(prompt: str) -> Event:
    event = prompt_event(prompt)
    if isinstance(event, EnginePrompt) and (call := _NOTIFIED_CALL.search(prompt)):
        status = _NOTIFIED_EXIT.search(prompt)
        return EnginePrompt(call_id=call[1], exit_code=int(status[1]) if status else None)
    return event


def _tool_success(payload: Json) -> Event:
    call_id, tool = text(payload, "tool_use_id"), text(payload, "tool_name")
    given, response = table(payload, "tool_input"), table(payload, "tool_response")
    if command := shell_command(payload, _SHELL):
        streams = (text(response, "stdout"), text(response, "stderr"))
        return ShellEnd(
            call_id=call_id,
            command=command,
            output="\n".join(filter(None, streams)),
            # It reports a non-zero status that it thinks harmless, such as grep's, as a success.
            exit_code=1 if response.get("returnCodeInterpretation") else 0,
            seconds=fields.seconds(payload, "duration_ms"),
            cut_short=response.get("interrupted") is True,
            background=bool(response.get("backgroundTaskId") or given.get("run_in_background")),
        )
    if tool in _EDIT_TOOLS and (path := text(given, "file_path") or text(given, "notebook_path")):
        return FileEdit(call_id=call_id, paths=(path,), texts=_texts(tool, path, given, response))
    return _todo_change(call_id, tool, given, response) or ToolEnd(call_id=call_id)


def _texts(tool: str, path: str, given: Json, response: Json) -> tuple[EditText, ...]:
    original = maybe_text(response, "originalFile") or maybe_text(response, "originalFileContents")
    match tool:
        case "Write":
            before = "" if text(response, "type") == "create" else original
            return edits.rewritten(path, before, maybe_text(given, "content"))
        case "NotebookEdit":
            mode = text(given, "edit_mode")
            before = "" if mode == "insert" else maybe_text(response, "old_source")
            after = "" if mode == "delete" else maybe_text(given, "new_source")
            if before is not None:
                return edits.rewritten(path, before, after)
            before = maybe_text(response, "original_file")
            return edits.rewritten(path, before, maybe_text(response, "updated_file"))
    changes = edits.replacements(tables(given, "edits") or [given], "old_string", "new_string")
    return edits.replaced(path, changes, original)


def _todo_change(call_id: str, tool: str, given: Json, response: Json) -> TodoChange | None:
    match tool:
        case "TodoWrite":
            return TodoChange(call_id=call_id, tasks=fields.task_list(given, "todos"))
        case "TaskCreate" if task_id := text(table(response, "task"), "id"):
            return TodoChange(call_id=call_id, tasks={task_id: True}, whole_list=False)
        case "TaskUpdate" if response.get("success") is not False:
            tasks = {text(given, "taskId"): fields.is_open(given)} if "status" in given else {}
            return TodoChange(call_id=call_id, tasks=tasks, whole_list=False)
    return None


def _tool_failure(payload: Json) -> Event:
    call_id, error = text(payload, "tool_use_id"), text(payload, "error")
    if not (command := shell_command(payload, _SHELL)):
        return ToolEnd(call_id=call_id)
    # With no exit code in the error, the command was refused or never started.
    status = _EXIT_CODE.match(error)
    output = error[status.end() :] if status else error
    return ShellEnd(
        call_id=call_id,
        command=command,
        output=output,
        exit_code=int(status[1]) if status else None,
        seconds=fields.seconds(payload, "duration_ms"),
        cut_short=not status
        or payload.get("is_interrupt") is True
        or bool(_TIMED_OUT.match(output)),
    )


def _background_tasks(payload: Json) -> tuple[BackgroundTask, ...]:
    return tuple(
        BackgroundTask(id=text(task, "id"), command=text(task, "command"))
        for task in tables(payload, "background_tasks")[:MAX_BACKGROUND_TASKS]
        if text(task, "status") in STILL_GOING
    )


ADAPTER = Claude()
