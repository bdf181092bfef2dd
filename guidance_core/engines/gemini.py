"""Gemini CLI's hooks. They have no call ids, and a shell result is one block of text."""

import posixpath
import re

from guidance_core.engines import edits, fields
from guidance_core.engines.base import Adapter, prompt_event, session_start, shell_command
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
                return prompt_event(_without_hook_context(text(payload, "prompt")))
            case "BeforeTool":
                return ToolStart(command=shell_command(payload, _SHELL), carries_note=False)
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


def _tool_end(payload: Json) -> Event:
    tool, given = text(payload, "tool_name"), table(payload, "tool_input")
    response = table(payload, "tool_response")
    if command := shell_command(payload, _SHELL):
        folder = text(given, "dir_path")
        cwd = posixpath.normpath(posixpath.join(text(payload, "cwd"), folder)) if folder else ""
        return _shell_end(command, cwd, response, background=given.get("is_background") is True)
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


def _shell_end(command: str, cwd: str, response: Json, *, background: bool) -> ShellEnd:
    content = text(response, "llmContent")
    if content.startswith("<untrusted_context>"):
        content = content.removeprefix("<untrusted_context>").rstrip()
        content = content.removesuffix("</untrusted_context>").strip("\n")
    if background or content.startswith(_BACKGROUND):
        return ShellEnd(command=command, cwd=cwd, background=True)
    trailer = _TRAILER.search(content, max(0, len(content) - _TRAILER_CHARACTERS))
    if not content.startswith("Output: ") or trailer is None:
        # It was cancelled, timed out or was refused.
        return ShellEnd(command=command, cwd=cwd, cut_short=True)
    output = content[len("Output: ") : trailer.start()]
    return ShellEnd(
        command=command,
        cwd=cwd,
        output="" if output == "(empty)" else output,
        exit_code=int(trailer["status"] or 0),
        cut_short=not trailer["status"] and bool(trailer["signal"] or response.get("error")),
    )


ADAPTER = Gemini()
