"""Copilot CLI's hooks, under Claude Code's names for them. They have no call ids."""

import re
from collections.abc import Iterable
from dataclasses import replace

from guidance_core.engines import edits, outside_tools
from guidance_core.engines.base import (
    MAX_BACKGROUND_TASKS,
    RECORD_FIELD,
    SIGNATURE,
    Adapter,
    Hook,
    patched_paths,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.decisions import Decision
from guidance_core.judge.events import (
    BackgroundTask,
    Compaction,
    EnginePrompt,
    Event,
    FileEdit,
    PermissionAsked,
    ShellEnd,
    Stop,
    ToolEnd,
    ToolStart,
)

_SHELL = "Bash"
# The last line of a shell's result.
_COMPLETED = re.compile(r"<shellId: (.{1,200}) completed with exit code (-?\d{1,10})>")
_GOES_ON = re.compile(
    r"<command (?:with shellId: (.{1,200}?) is still running .*"
    r"|started in (?:\w+ )?background with shellId: (.{1,200}))>"
)
_NOTIFIED = re.compile(
    r"\(shellId: (.{1,200}?)\) has (?:completed successfully|exited with exit code (-?\d{1,10}))\."
)
_NOTIFICATION = "<system_notification>"
_TOO_LARGE = "Output too large to read at once"


class Copilot(Adapter):
    def parse(self, payload: Json) -> Hook:
        # A subagent has an id of its own, and a notification spells the field in another way.
        names = (text(payload, key) for key in ("parent_agent_id", "session_id", "sessionId"))
        mode = text(table(payload, RECORD_FIELD), "mode")
        known = {"session_id": next(filter(None, names), ""), "permission_mode": mode}
        return super().parse(payload | known)

    def render(self, hook: Hook, decisions: Iterable[Decision], notice: str = "") -> Json:
        answer = super().render(hook, decisions, notice)
        if nested := answer.pop("hookSpecificOutput", None):
            answer["additionalContext"] = nested["additionalContext"]
        return answer

    def event(self, name: str, payload: Json) -> Event | None:
        match name, text(payload, "notification_type"):
            case "SessionStart", _:
                return session_start(payload)
            case "PreCompact", _:
                return Compaction(carries_note=False)
            case "UserPromptSubmit", _ if text(payload, "agent_id"):
                return EnginePrompt(carries_note=False)
            case "UserPromptSubmit", _:
                return _prompt(text(payload, "prompt"))
            case "PreToolUse", _:
                return ToolStart(command=shell_command(payload, _SHELL))
            # PermissionRequest fires also for what is allowed without asking.
            case "Notification", "permission_prompt":
                return PermissionAsked(carries_note=False)
            case "Notification", "shell_completed":
                # A note here would start a turn of its own.
                return replace(_notified(text(payload, "message")), carries_note=False)
            case "PostToolUse", _:
                return _tool_end(payload)
            case "PostToolUseFailure", _:
                return _tool_failure(payload)
            case "Stop", _ if not text(payload, "agent_id"):
                return _stop(table(payload, RECORD_FIELD))
        return None


def _prompt(prompt: str) -> Event:
    if prompt.startswith(_NOTIFICATION):
        return _notified(prompt)
    # A send-back comes again as a prompt, and is known by its unsigned text.
    return prompt_event(prompt.removeprefix(SIGNATURE))


def _notified(message: str) -> EnginePrompt:
    # The model's own description of the command comes first.
    if ended := _NOTIFIED.match(message, max(0, message.rfind("(shellId: "))):
        return EnginePrompt(call_id=ended[1], exit_code=int(ended[2] or 0))
    return EnginePrompt()


def _tool_end(payload: Json) -> Event:
    tool, given = text(payload, "tool_name"), table(payload, "tool_input")
    result = text(table(payload, "tool_result"), "text_result_for_llm")
    if command := shell_command(payload, _SHELL):
        return _shell_end(command, result)
    if tool == "read_bash" and (ended := _COMPLETED.fullmatch(result.rpartition("\n")[2])):
        return EnginePrompt(call_id=ended[1], exit_code=int(ended[2]))
    if paths := patched_paths(maybe_text(payload, "tool_input")):
        return FileEdit(paths=paths, texts=edits.patched(text(payload, "tool_input")))
    if tool in ("Edit", "Write") and (path := text(given, "path")):
        # It creates only a file that is not there.
        created = edits.rewritten(path, "", maybe_text(given, "file_text"))
        changes = edits.replacements([given], "old_str", "new_str")
        return FileEdit(paths=(path,), texts=created or edits.replaced(path, changes))
    if tool in ("read_bash", "stop_bash", "list_bash", "sql"):
        return ToolEnd()
    return outside_tools.tool_end(tool, given, result)


def _shell_end(command: str, result: str) -> ShellEnd:
    output, _, last = result.rpartition("\n")
    if going := _GOES_ON.fullmatch(last):
        return ShellEnd(command=command, call_id=going[1] or going[2], background=True)
    if not (ended := _COMPLETED.fullmatch(last)):
        return ShellEnd(command=command, cut_short=True)
    is_cut = output.startswith(_TOO_LARGE)
    return ShellEnd(command=command, output=output, exit_code=int(ended[2]), end_lost=is_cut)


def _tool_failure(payload: Json) -> ToolEnd:
    if command := shell_command(payload, _SHELL):
        # It was refused. One that ran is a success, whatever its exit code.
        return ShellEnd(command=command, cut_short=True)
    tool, given = text(payload, "tool_name"), table(payload, "tool_input")
    return outside_tools.tool_end(tool, given, text(payload, "error"), failed=True)


def _stop(record: Json) -> Stop:
    running = tuple(
        BackgroundTask(id=text(task, "id"), command=text(task, "command"))
        for task in tables(record, "running")[:MAX_BACKGROUND_TASKS]
    )
    background = running if "running" in record else None
    return Stop(reply=text(record, "reply"), background=background, carries_note=False)


ADAPTER = Copilot()
