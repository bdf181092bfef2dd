"""Our own format, for the condensate loop and for anyone's own agent."""

from guidance_core.engines import edits, fields
from guidance_core.engines.base import (
    INTRODUCTION_FIELD,
    Adapter,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, text
from guidance_core.judge.events import (
    Event,
    FileEdit,
    ShellEnd,
    Stop,
    TodoChange,
    ToolEnd,
    ToolStart,
)


class Condensate(Adapter):
    def sign(self, answer: Json) -> Json:
        """The client shows a send-back as it likes."""
        return answer

    def event(self, name: str, payload: Json) -> Event | None:
        match name:
            case "SessionStart" if INTRODUCTION_FIELD in payload:
                return session_start(payload)
            case "UserPromptSubmit":
                return prompt_event(text(payload, "prompt"))
            case "PreToolUse":
                command = shell_command(payload, "bash")
                return ToolStart(call_id=text(payload, "tool_use_id"), command=command)
            case "PostToolUse":
                return _tool_end(payload)
            case "Stop":
                return Stop(reply=text(payload, "last_assistant_message"))
        return None


def _tool_end(payload: Json) -> Event:
    call_id = text(payload, "tool_use_id")
    given, response = table(payload, "tool_input"), table(payload, "tool_response")
    match text(payload, "tool_name"):
        case "bash":
            return ShellEnd(
                call_id=call_id,
                command=text(given, "command"),
                output=text(response, "output"),
                exit_code=fields.whole_number(response, "exit_code"),
                seconds=fields.seconds(response, "duration_ms"),
            )
        case "edit" if path := text(given, "path"):
            old, new = maybe_text(given, "old_string"), maybe_text(given, "new_string")
            return FileEdit(call_id=call_id, paths=(path,), texts=edits.rewritten(path, old, new))
        case "todo":
            return TodoChange(call_id=call_id, tasks=fields.task_list(given, "todos"))
    return ToolEnd(call_id=call_id)


ADAPTER = Condensate()
