"""OpenCode's plugin callbacks, as `{"hook", "input", "output"}`.

Our plugin adds what no callback holds: `cwd`, the `agent` in use, the `parent` session of a
subagent, the `source` of a new session, and at a stop the `reply` and the subagents still at work
in the `background`.
"""

import re
import shlex
from dataclasses import replace

from guidance_core.engines import edits, fields, outside_tools
from guidance_core.engines.base import (
    MAX_BACKGROUND_TASKS,
    OWN_TOOLS,
    Adapter,
    BadPayload,
    Hook,
    OwnCall,
    own_call,
    patched_paths,
    session_start,
)
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.bounds import MOST_CHARACTERS
from guidance_core.judge.events import (
    BackgroundTask,
    Compaction,
    EnginePrompt,
    Event,
    FileEdit,
    PermissionAsked,
    Prompt,
    ShellEnd,
    Stop,
    TodoChange,
    ToolEnd,
    ToolStart,
)
from guidance_core.lib.text import both_ends

_EDIT_TOOLS = ("edit", "multiedit", "write")
_BARE_QUOTE = re.compile(r'(?<!\\)"')


class OpenCode(Adapter):
    def parse(self, payload: Json) -> Hook:
        given, parent = table(payload, "input"), text(payload, "parent")
        own = text(given, "sessionID") or text(_properties(payload), "sessionID")
        if not own.strip():
            raise BadPayload(
                "sessionID is missing; every callback needs it, as a string, "
                "in input or in input.event.properties."
            )
        name = text(table(given, "event"), "type") or text(payload, "hook")
        event = None if text(given, "tool").endswith(OWN_TOOLS) else self.event(name, payload)
        # A subagent has a session of its own, whose prompt, context and stop are not the user's.
        if parent and isinstance(event, Prompt | EnginePrompt | Compaction | Stop):
            event = None
        if event:
            message = table(table(payload, "output"), "message")
            event = replace(
                event,
                cwd=text(payload, "cwd"),
                plan_mode=(text(payload, "agent") or text(message, "agent")) == "plan",
                subagent=bool(parent),
                conversation=parent or own,
            )
        return Hook(parent or own, name, event)

    def own_call(self, payload: Json) -> OwnCall | None:
        given, name = table(payload, "input"), text(payload, "hook")
        if name not in ("tool.execute.before", "tool.execute.after"):
            return None
        has_ended = name == "tool.execute.after"
        arguments = table(given if has_ended else table(payload, "output"), "args")
        return own_call(text(given, "tool"), arguments, has_ended=has_ended)

    def sign(self, answer: Json) -> Json:
        """Our plugin does."""
        return answer

    def event(self, name: str, payload: Json) -> Event | None:
        given, output = table(payload, "input"), table(payload, "output")
        match name:
            case "session.created" if not text(table(_properties(payload), "info"), "parentID"):
                return session_start(payload)
            case "chat.message":
                return _prompt(tables(output, "parts"))
            case "tool.execute.before":
                command = _command(payload, given, table(output, "args"))
                return ToolStart(call_id=text(given, "callID"), command=command, carries_note=False)
            case "tool.execute.after":
                return _tool_end(payload, given, output)
            case "message.part.updated":
                return _refused_command(payload, table(_properties(payload), "part"))
            case "permission.asked":
                return PermissionAsked(carries_note=False)
            case "session.compacted":
                return Compaction(carries_note=False)
            case "session.idle":
                working = tables(payload, "background")[:MAX_BACKGROUND_TASKS]
                background = tuple(BackgroundTask(id=text(task, "id")) for task in working)
                return Stop(reply=text(payload, "reply"), background=background)
        return None


def _properties(payload: Json) -> Json:
    return table(table(table(payload, "input"), "event"), "properties")


def _prompt(parts: list[Json]) -> Event:
    typed = [part for part in parts if part.get("synthetic") is not True]
    if parts and not typed:
        return EnginePrompt()
    words = (text(part, "text") for part in typed if text(part, "type") == "text")
    return Prompt(text=_unquoted(both_ends("\n".join(words), MOST_CHARACTERS)))


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes round an argument with a space, and they would hide line one."""
    inside = prompt[1:-1]
    if " " in inside and prompt == f'"{inside}"' and not _BARE_QUOTE.search(inside):
        return inside.replace('\\"', '"')
    return prompt


def _command(payload: Json, call: Json, arguments: Json) -> str:
    command = text(arguments, "command") if text(call, "tool") == "bash" else ""
    folder = text(arguments, "workdir")
    if command and folder not in ("", ".", text(payload, "cwd")):
        return f"cd {shlex.quote(folder)} && {command}"
    return command


def _tool_end(payload: Json, call: Json, result: Json) -> Event:
    call_id, tool, arguments = text(call, "callID"), text(call, "tool"), table(call, "args")
    if command := _command(payload, call, arguments):
        # It is null after a timeout or an abort.
        exit_code = fields.whole_number(table(result, "metadata"), "exit")
        return ShellEnd(
            call_id=call_id,
            command=command,
            output=text(result, "output"),
            exit_code=exit_code,
            cut_short=exit_code is None,
        )
    if tool in _EDIT_TOOLS and (path := text(arguments, "filePath")):
        listed = tables(arguments, "edits") or [arguments]
        texts = edits.replaced(path, edits.replacements(listed, "oldString", "newString"))
        texts = texts or edits.rewritten(path, None, maybe_text(arguments, "content"))
        return FileEdit(call_id=call_id, paths=(path,), texts=texts)
    if tool == "apply_patch" and (paths := patched_paths(maybe_text(arguments, "patchText"))):
        texts = edits.patched(text(arguments, "patchText"))
        return FileEdit(call_id=call_id, paths=paths, texts=texts)
    if tool == "todowrite":
        return TodoChange(call_id=call_id, tasks=fields.task_list(arguments, "todos"))
    if "_" not in tool:
        return ToolEnd(call_id=call_id)
    # An MCP tool's result has `content`, and a plugin's tool has `output`.
    ended = outside_tools.tool_end(tool, arguments, text(result, "output") or result)
    return replace(ended, call_id=call_id)


def _refused_command(payload: Json, part: Json) -> Event | None:
    state = table(part, "state")
    command = _command(payload, part, table(state, "input"))
    if not command or text(state, "status") != "error":
        return None
    call_id = text(part, "callID")
    return ShellEnd(call_id=call_id, command=command, cut_short=True, carries_note=False)


ADAPTER = OpenCode()
