"""Gemini CLI's hooks. They have no call ids, and a shell result is one block of text."""

import re

from guidance_core.engines import edits, fields, outside_tools
from guidance_core.engines.base import (
    SIGNATURE,
    Adapter,
    in_folder,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, text
from guidance_core.judge.events import (
    Compaction,
    EditText,
    Event,
    FileEdit,
    PermissionAsked,
    ShellEnd,
    Stop,
    TodoChange,
    ToolEnd,
    ToolStart,
)
from guidance_core.lib.text import json_object

_SHELL = "run_shell_command"
_EDIT_TOOLS = ("write_file", "replace")
_BACKGROUND = ("Command is running in background", "Command moved to background")
_NO_REPLY = "[no response text]"
# What follows the output, in this order. Each line is there only when it has something to say.
_TRAILER = re.compile(
    r"(?:\nExit Code: (?P<status>-?\d{1,10}))?(?:\nSignal: (?P<signal>\w+))?"
    r"(?:\nBackground PIDs: [\d, ]+)?(?:\nProcess Group PGID: \d+)?\Z"
)
_TRAILER_CHARACTERS = 1000


class Gemini(Adapter):
    def event(self, name: str, payload: Json) -> Event | None:
        match name:
            case "SessionStart":
                return session_start(payload)
            # The automatic kind fires before every turn, whether or not anything is compressed.
            case "PreCompress" if text(payload, "trigger") == "manual":
                return Compaction(carries_note=False)
            case "BeforeAgent":
                # A send-back comes again as a prompt, and is known by its unsigned text.
                prompt = _without_hook_context(text(payload, "prompt"))
                return prompt_event(prompt.removeprefix(SIGNATURE))
            case "BeforeTool":
                return ToolStart(command=_command(payload), carries_note=False)
            case "Notification" if text(payload, "notification_type") == "ToolPermission":
                return PermissionAsked(carries_note=False)
            case "AfterTool":
                return _tool_end(payload)
            case "AfterAgent":
                reply = text(payload, "prompt_response")
                return Stop(reply="" if reply == _NO_REPLY else reply, accumulated=True)
        return None


def _without_hook_context(prompt: str) -> str:
    """In a headless run, what a SessionStart hook said stands before the user's first line."""
    if prompt.startswith("<hook_context>"):
        return prompt.partition("</hook_context>")[2].lstrip()
    return prompt


def _command(payload: Json) -> str:
    folder = text(table(payload, "tool_input"), "dir_path")
    is_project = folder in (".", text(payload, "cwd"))
    return in_folder(shell_command(payload, _SHELL), "" if is_project else folder)


def _tool_end(payload: Json) -> Event:
    tool, given = text(payload, "tool_name"), table(payload, "tool_input")
    response = table(payload, "tool_response")
    if command := _command(payload):
        return _shell_end(command, response, background=given.get("is_background") is True)
    if tool.startswith("mcp_"):
        result = _mcp_result(response)
        return outside_tools.tool_end(tool, given, result, failed=bool(response.get("error")))
    if response.get("error"):
        return ToolEnd()
    if tool in _EDIT_TOOLS and (path := text(given, "file_path")):
        return FileEdit(paths=(path,), texts=_texts(path, given, table(response, "returnDisplay")))
    if tool == "write_todos":
        return TodoChange(tasks=fields.task_list(given, "todos"))
    return ToolEnd()


def _texts(path: str, given: Json, shown: Json) -> tuple[EditText, ...]:
    before = "" if shown.get("isNewFile") is True else maybe_text(shown, "originalContent")
    after = maybe_text(shown, "newContent") or maybe_text(given, "content")
    changes = edits.replacements([given], "old_string", "new_string")
    return edits.rewritten(path, before, after) or edits.replaced(path, changes)


def _mcp_result(response: Json) -> Json | str:
    """A failed call's result comes only as JSON, inside a sentence."""
    shown = _unwrapped("\n".join(fields.texts(response, "llmContent")))
    quoted = json_object(shown.partition("} with response: [")[2].removesuffix("]"))
    return table(table(quoted, "functionResponse"), "response") or shown


def _unwrapped(content: str) -> str:
    if content.startswith("<untrusted_context>"):
        content = content.removeprefix("<untrusted_context>").rstrip()
        content = content.removesuffix("</untrusted_context>").strip("\n")
    return content


def _shell_end(command: str, response: Json, *, background: bool) -> ShellEnd:
    content = _unwrapped(text(response, "llmContent"))
    if background or content.startswith(_BACKGROUND):
        return ShellEnd(command=command, background=True)
    trailer = _TRAILER.search(content, max(0, len(content) - _TRAILER_CHARACTERS))
    if not content.startswith("Output: ") or trailer is None:
        # It was cancelled, timed out or was refused.
        return ShellEnd(command=command, cut_short=True)
    output = content[len("Output: ") : trailer.start()]
    return ShellEnd(
        command=command,
        output="" if output == "(empty)" else output,
        exit_code=int(trailer["status"] or 0),
        cut_short=not trailer["status"] and bool(trailer["signal"] or response.get("error")),
    )


ADAPTER = Gemini()
