"""Claude Code's hooks."""

import re
from collections.abc import Iterable
from dataclasses import replace

from guidance_core.engines import edits, fields, outside_tools
from guidance_core.engines.base import (
    MAX_BACKGROUND_TASKS,
    SIGNATURE,
    Adapter,
    Hook,
    OwnCall,
    prompt_event,
    session_start,
    shell_command,
)
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.decisions import Decision
from guidance_core.judge.events import (
    BackgroundTask,
    Compaction,
    EditText,
    EnginePrompt,
    Event,
    FileEdit,
    FinalAnswer,
    PermissionAsked,
    ShellEnd,
    Stop,
    TodoChange,
    ToolEnd,
    ToolStart,
    TreeDiscarded,
)

# The statuses of a background task that has not ended.
STILL_GOING = ("", "running", "pending")
NOTIFICATION = "<task-notification>"
# It drops what a command prints after this.
_MOST_OUTPUT = 30_000
_MIDDLE_CUT = re.compile(r"\n\.\.\. \[(\d{1,10}) characters truncated\] \.\.\.\n")
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_TIMED_OUT = re.compile(r"Command timed out after|\[Request interrupted")
_VERSION = re.compile(r"claude-code_(\d{1,5})-(\d{1,5})-(\d{1,5})")
# The first that was seen to. An older one may ignore it, and let the agent stop.
_TAKES_CONTEXT_AT_A_STOP = (2, 1, 358)
_NOTIFIED_CALL = re.compile(r"<tool-use-id>([^<]{1,200})</tool-use-id>")
_NOTIFIED_EXIT = re.compile(r'(?:exit(?: code)? (\d{1,10})\)?|" stream ended)</summary>')


class Claude(Adapter):
    answers_prompts = True

    def parse(self, payload: Json) -> Hook:
        return Hook("", "", None) if _is_foreign(payload) else super().parse(payload)

    def own_call(self, payload: Json) -> OwnCall | None:
        return None if _is_foreign(payload) else super().own_call(payload)

    def scheduled_prompts(self, payload: Json) -> list[str]:
        return [text(timer, "prompt") for timer in tables(payload, "session_crons")]

    def render(self, hook: Hook, decisions: Iterable[Decision], notice: str = "") -> Json:
        answer, version = super().render(hook, decisions, notice), _VERSION.match(hook.agent)
        if not ("reason" in answer and version):
            return answer
        if tuple(map(int, version.groups())) < _TAKES_CONTEXT_AT_A_STOP:
            return answer
        # This sends the agent back too, and is not shown as a problem.
        context = {"hookEventName": hook.name, "additionalContext": SIGNATURE + answer["reason"]}
        return super().render(hook, (), notice) | {"hookSpecificOutput": context}

    def sign(self, answer: Json) -> Json:
        # It heads the reason with "Stop hook reported a problem", and shows this line above that.
        line = f"{SIGNATURE}the agent is sent back, for the reason below."
        return {"systemMessage": line} | super().sign(answer) if "reason" in answer else answer

    def answer_prompt(self, notice: str) -> Json:
        # With `continue: false`, the model would read both at its next turn.
        unquoted = {"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": True}
        return {"decision": "block", "reason": notice, "hookSpecificOutput": unquoted}

    def event(self, name: str, payload: Json) -> Event | None:
        call_id = text(payload, "tool_use_id")
        match name:
            case "SessionStart" if text(payload, "source") == "compact":
                return Compaction()
            case "SessionStart":
                return session_start(payload)
            case "UserPromptSubmit" if text(payload, "agent_id"):
                # A teammate's task, which another agent wrote.
                return EnginePrompt(carries_note=False)
            case "UserPromptSubmit":
                return _prompt(text(payload, "prompt"))
            case "PreToolUse":
                command, carries_note = _command(payload), _takes_notes(payload)
                return ToolStart(call_id=call_id, command=command, carries_note=carries_note)
            case "PermissionRequest":
                return PermissionAsked(carries_note=False)
            case "PostToolUse":
                return replace(_tool_success(payload), call_id=call_id)
            case "PostToolUseFailure":
                return replace(_tool_failure(payload), call_id=call_id)
            case "Stop" if not text(payload, "agent_id"):
                reply = text(payload, "last_assistant_message")
                return Stop(reply=reply, background=_background_tasks(payload))
        return None


def _is_foreign(payload: Json) -> bool:
    """Other engines run a project's Claude hooks too. Their events count through their own."""
    is_dated = "timestamp" in payload and "permission_mode" not in payload
    return is_dated or ("tool_result" in payload and "tool_response" not in payload)


def _prompt(prompt: str) -> Event:
    if prompt.lstrip().startswith(NOTIFICATION) and (call := _NOTIFIED_CALL.search(prompt)):
        status = _NOTIFIED_EXIT.search(prompt)
        return EnginePrompt(call_id=call[1], exit_code=int(status[1] or 0) if status else None)
    return prompt_event(prompt)


def _command(payload: Json) -> str:
    return shell_command(payload, "Bash") or shell_command(payload, "PowerShell")


def _takes_notes(payload: Json) -> bool:
    """What the notes say of pipes holds for a POSIX shell alone."""
    return "|" not in shell_command(payload, "PowerShell")


def _tool_success(payload: Json) -> ToolEnd:
    tool = text(payload, "tool_name")
    given, response = table(payload, "tool_input"), table(payload, "tool_response")
    if command := _command(payload):
        return _shell_success(command, payload)
    if tool in _EDIT_TOOLS and (path := text(given, "file_path") or text(given, "notebook_path")):
        return FileEdit(paths=(path,), texts=_texts(tool, path, given, response))
    match tool:
        case "Monitor" if command := text(given, "command"):
            # Its pipes are filters by design, and its result comes as a notification.
            return ShellEnd(command=command, background=True, may_have_run=True, carries_note=False)
        case "ExitWorktree" if _discards(given, response):
            return TreeDiscarded()
        case "StructuredOutput":
            return FinalAnswer(carries_note=False)
    return _todo_change(tool, given, response) or outside_tools.tool_end(
        tool, given, payload.get("tool_response")
    )


def _shell_success(command: str, payload: Json) -> ShellEnd:
    given, response = table(payload, "tool_input"), table(payload, "tool_response")
    stdout = text(response, "stdout")
    # It reports a non-zero status that it thinks harmless, such as grep's, as a success.
    status = 1 if response.get("returnCodeInterpretation") else 0
    return ShellEnd(
        command=command,
        output="\n".join(filter(None, (stdout, text(response, "stderr")))),
        exit_code=status if isinstance(payload.get("tool_response"), dict) else None,
        seconds=fields.seconds(payload, "duration_ms"),
        cut_short=response.get("interrupted") is True,
        background=bool(response.get("backgroundTaskId") or given.get("run_in_background")),
        end_lost=bool(response.get("persistedOutputPath"))
        or stdout.startswith("<persisted-output>")
        or stdout.endswith(" lines truncated] ..."),
        hid_failure=bool(response.get("hiddenRunFailure")),
        carries_note=_takes_notes(payload),
    )


def _discards(given: Json, response: Json) -> bool:
    was_merged = response.get("discardedFiles") == 0 == response.get("discardedCommits")
    return given.get("discard_changes") is True and given.get("action") != "keep" and not was_merged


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


def _todo_change(tool: str, given: Json, response: Json) -> TodoChange | None:
    match tool:
        case "TodoWrite":
            return TodoChange(tasks=fields.task_list(given, "todos"))
        case "TaskCreate" if task_id := text(table(response, "task"), "id"):
            return TodoChange(tasks={task_id: True}, whole_list=False)
        case "TaskUpdate" if response.get("success") is not False:
            tasks = {text(given, "taskId"): fields.is_open(given)} if "status" in given else {}
            return TodoChange(tasks=tasks, whole_list=False)
    return None


def _tool_failure(payload: Json) -> ToolEnd:
    error = text(payload, "error")
    if not (command := _command(payload)):
        tool, given = text(payload, "tool_name"), table(payload, "tool_input")
        return outside_tools.tool_end(tool, given, error, failed=True)
    # With no exit code in the error, the command was refused or never started.
    status = _EXIT_CODE.match(error)
    output = error[status.end() :] if status else error
    cut = _MIDDLE_CUT.search(output)
    return ShellEnd(
        command=command,
        output=output,
        exit_code=int(status[1]) if status else None,
        seconds=fields.seconds(payload, "duration_ms"),
        cut_short=not status
        or payload.get("is_interrupt") is True
        or bool(_TIMED_OUT.match(output)),
        end_lost=cut is not None and int(cut[1]) + len(output) >= _MOST_OUTPUT,
        carries_note=_takes_notes(payload),
    )


def _background_tasks(payload: Json) -> tuple[BackgroundTask, ...]:
    tasks = (
        BackgroundTask(
            id=text(task, "id"),
            command=text(task, "command"),
            may_be_idle=text(task, "type").endswith("teammate"),
        )
        for task in tables(payload, "background_tasks")[:MAX_BACKGROUND_TASKS]
        if text(task, "status") in STILL_GOING
    )
    # A timer that recurs would switch the stop off for good.
    timers = (
        BackgroundTask(id=text(timer, "id"))
        for timer in tables(payload, "session_crons")[:MAX_BACKGROUND_TASKS]
        if timer.get("recurring") is False
    )
    return (*tasks, *timers)


ADAPTER = Claude()
