"""Claude Code's transcripts, with those of the session's subagents."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from guidance_core.engines.claude.adapter import ADAPTER, NOTIFICATION, STILL_GOING
from guidance_core.engines.fields import Json, table, tables, text, texts, whole_number
from guidance_core.judge.events import Event, Prompt, Stop
from guidance_core.judge.keyboard import requested_profile
from guidance_core.lib.home import expanded
from guidance_core.replay.transcripts.base import (
    PastRun,
    Timed,
    profile_set,
    time_of,
    with_subagents,
)
from guidance_core.replay.transcripts.source import LINE, Source, first_record

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")
_INTERRUPTED = "[Request interrupted by user"
_LOCAL_OUTPUT = ("<local-command-", "<bash-input>", "<bash-stdout>", "<user-memory-input>")
_ADDED_CONTEXT = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>")
_COMMAND = ("<command-name>", "<command-message>")
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]*)<")
# Before 2.1, a command's failure may come with no "Exit code" line, just as a refusal does.
_OLD_VERSION = re.compile(r"$|[01]\.|2\.0\.")
_NO_BARE_FAILURE = re.compile(
    r"(?i)\s*$|(Error: )?(Exit code |<tool_use_error>|\[Request interrupted|Interrupted|The user"
    r"|.{0,200}\b(permissions? (to|for)|(was|been) (denied|blocked|rejected)|blocked|hook"
    r"|approval|unavailable|timed out|aborted|cancell?ed)\b)"
)
_TASK_ID = re.compile(r"<task-id>([^<]{1,200})</task-id>")


def own_folders() -> list[Path]:
    named = os.environ.get("CLAUDE_CONFIG_DIR")
    return [expanded("CLAUDE_CONFIG_DIR", named or "~/.claude") / "projects"]


def recognises(record: Json) -> bool:
    kind = text(record, "type")
    return kind in _BOOKKEEPING or (
        kind in ("user", "assistant") and bool(table(record, "message"))
    )


def read(records: Iterable[Json], source: Source) -> Iterator[PastRun]:
    subagents = (
        timed
        for path in _subagent_files(source)
        for timed in _Session(source.stem, subagent=True).events(source.records_of(path))
    )
    events = with_subagents(_Session(source.stem).events(records), subagents)
    yield PastRun(source.stem, "claude", events)


def is_subagent_file(path: Path) -> bool:
    if "subagents" in path.parent.parts[-3:]:
        return path.name.startswith(("agent-", "journal."))
    return path.name.startswith("agent-") and first_record(path).get("isSidechain") is True


def _subagent_files(source: Source) -> list[Path]:
    nested = source.path.parent.joinpath(source.stem, "subagents").rglob("agent-*.jsonl")
    return sorted(nested) + _subagents_beside(source.path.parent).get(source.stem, [])


@functools.lru_cache(maxsize=8)
def _subagents_beside(folder: Path) -> dict[str, list[Path]]:
    """Older versions put every session's subagents in the project's one folder."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("agent-*.jsonl")):
        found.setdefault(text(first_record(path), "sessionId"), []).append(path)
    return found


@dataclass
class _Call:
    tool: str
    given: Json
    time: float
    # From the engine's progress reports, which leave out the wait for permission.
    ran_seconds: int | None = None


class _Session:
    def __init__(self, conversation: str, *, subagent: bool = False) -> None:
        self.conversation = conversation
        self.subagent = subagent
        self.time = self.last_result_time = 0.0
        self.cwd = self.mode = ""
        self.seen: set[str] = set()
        self.calls: dict[str, _Call] = {}
        # What a live hook is told of each background task, by its id.
        self.background: dict[str, Json] = {}
        # The one-shot timers set in this turn. A transcript does not say when one fires.
        self.timers: set[str] = set()
        # The model's latest message. Only what follows it shows whether it ended the turn.
        self.message_id = self.stop_reason = ""
        self.reply: list[str] = []
        # The session has a stop hook, so each of its stops leaves a record.
        self.marks_stops = False
        # A slash command is a prompt only if the model answers it.
        self.command = ""
        self.line = self.reply_line = self.prompt_line = 0

    def events(self, records: Iterable[Json]) -> Iterator[Timed]:
        for record in records:
            self.line = record[LINE]
            yield from map(self._placed, filter(None, self._record(record)))
        yield from map(self._placed, filter(None, self._stop()))

    def _placed(self, event: Event) -> Timed:
        """A stop and a slash command are known only from a later record."""
        lines = {Stop: self.reply_line, Prompt: self.prompt_line}
        return self.time, lines.get(type(event), self.line), event

    def _record(self, record: Json) -> Iterator[Event | None]:
        if uuid := text(record, "uuid"):
            # A resumed session may write its history again.
            if uuid in self.seen:
                return
            self.seen.add(uuid)
        kind, aside = text(record, "type"), self.subagent or record.get("isSidechain") is True
        if kind == "user" and not aside and not _blocks(record, "tool_result"):
            # Before the clock and the mode move on to the next turn.
            yield from self._end_turn(record)
        self.time = time_of(record, self.time)
        if not aside:
            self.mode = text(record, "permissionMode") or self.mode
        self.cwd = text(record, "cwd") or self.cwd
        match kind:
            case "assistant":
                if not aside:
                    yield from self._message(record)
                for block in _blocks(record, "tool_use"):
                    call = _Call(text(block, "name"), table(block, "input"), self.time)
                    self.calls[text(block, "id")] = call
            case "user" if results := _blocks(record, "tool_result"):
                for block in results:
                    yield self._result(record, block, aside=aside)
            case "user" if not aside:
                yield self._user(record)
            case "progress":
                yield from self._progress(record)
            case "attachment" if not aside:
                yield from self._attachment(table(record, "attachment"))
            case "system" if not aside:
                yield from self._system(text(record, "subtype"))

    def _hook(self, name: str, **fields: object) -> Event | None:
        common = {
            "session_id": self.conversation.strip() or "replay",
            "cwd": self.cwd,
            "permission_mode": self.mode,
        }
        return ADAPTER.parse(common | {"hook_event_name": name} | fields).event

    def _message(self, record: Json) -> Iterator[Event | None]:
        message = table(record, "message")
        if record.get("isApiErrorMessage") or text(message, "model") == "<synthetic>":
            return
        if self.command:
            yield self._prompt(self.command)
        if not text(message, "id") or text(message, "id") != self.message_id:
            if self.stop_reason == "end_turn":
                yield from self._stop()
            self.message_id, self.stop_reason, self.reply = text(message, "id"), "", []
        self.reply += texts(message, "content")
        self.reply_line = self.line
        if _blocks(record, "tool_use"):
            self.stop_reason = "tool_use"
        reason = text(message, "stop_reason").replace("stop_sequence", "end_turn")
        self.stop_reason = self.stop_reason or reason

    def _end_turn(self, record: Json) -> Iterator[Event | None]:
        # A message can also arrive between the model's words and the call that they lead up to.
        leads_on = self.marks_stops or "".join(self.reply).rstrip().endswith(":")
        if (leads_on or _typed(record).startswith(_INTERRUPTED)) and self.stop_reason != "end_turn":
            self.reply = []
        yield from self._stop()

    def _stop(self) -> Iterator[Event | None]:
        # Older versions leave the reason empty.
        if self.stop_reason == "end_turn" or (self.reply and not self.stop_reason):
            self.stop_reason = ""
            tasks = [{"id": task} | facts for task, facts in self.background.items()]
            timers = [{"id": timer, "recurring": False} for timer in sorted(self.timers)]
            self.timers = set()
            reply = "\n".join(self.reply)
            yield self._hook(
                "Stop", last_assistant_message=reply, background_tasks=tasks, session_crons=timers
            )
        self.reply = []

    def _user(self, record: Json) -> Event | None:
        typed = _typed(record)
        if typed.startswith(NOTIFICATION):
            return self._prompt(typed)
        origin = text(table(record, "origin"), "kind")
        if record.get("isMeta") or record.get("isCompactSummary") or origin not in ("", "human"):
            return None
        self.command, self.prompt_line = "", self.line
        if typed.startswith(_COMMAND):
            name = _COMMAND_NAME.search(typed)
            arguments = typed.partition("<command-args>")[2].partition("</command-args>")[0]
            self.command = f"/{name[1] if name else ''} {arguments}".strip()
            # `/condensate off` gets no reply from the model, and still counts.
            return self._prompt(self.command) if requested_profile(self.command) else None
        if typed.startswith((_INTERRUPTED, "Stop hook feedback:", *_LOCAL_OUTPUT)):
            return None
        return self._prompt(typed) if typed or _blocks(record, "image") else None

    def _prompt(self, prompt: str) -> Event | None:
        self.command = ""
        # A monitor also notifies of each line that it prints.
        if prompt.startswith(NOTIFICATION) and "<summary>Monitor event:" not in prompt:
            for task in _TASK_ID.findall(prompt):
                self.background.pop(task, None)
        return self._hook("UserPromptSubmit", prompt=prompt)

    def _attachment(self, attachment: Json) -> Iterator[Event | None]:
        match text(attachment, "type"):
            case "queued_command" if not attachment.get("isMeta"):
                self.prompt_line = self.line
                yield self._prompt("\n".join(texts(attachment, "prompt")))
            case "plan_mode":
                self.mode = "plan"
            case "plan_mode_exit" if self.mode == "plan":
                self.mode = "default"

    def _system(self, subtype: str) -> Iterator[Event | None]:
        self.marks_stops |= subtype == "stop_hook_summary"
        if subtype in ("stop_hook_summary", "turn_duration", "compact_boundary"):
            yield from self._stop()
        if subtype == "compact_boundary":
            yield self._hook("SessionStart", source="compact")

    def _progress(self, record: Json) -> Iterator[Event | None]:
        data = table(record, "data")
        match text(data, "type"):
            case "bash_progress" if call := self.calls.get(text(record, "parentToolUseID")):
                call.ran_seconds = whole_number(data, "elapsedTimeSeconds")
            case "agent_progress" if text(table(data, "message"), "type") != "progress":
                yield from self._record(table(data, "message") | {"isSidechain": True})

    def _result(self, record: Json, block: Json, *, aside: bool) -> Event | None:
        """A call is one event, at its result: calls that are asked for together run in turn."""
        call_id = text(block, "tool_use_id")
        if not (call := self.calls.pop(call_id, None)):
            return None
        shown = "\n".join(texts(block, "content"))
        fields = {
            "tool_name": call.tool,
            "tool_input": call.given,
            "tool_use_id": call_id,
            "agent_id": "subagent" if aside else "",
            "duration_ms": self._milliseconds(call, record),
        }
        self.last_result_time = self.time
        if block.get("is_error"):
            is_old = call.tool == "Bash" and _OLD_VERSION.match(text(record, "version"))
            if is_old and not _NO_BARE_FAILURE.match(shown):
                shown = f"Exit code 1\n{shown}"
            return self._hook("PostToolUseFailure", error=shown, **fields)
        shown_as = "content" if call.tool.startswith("mcp__") else "stdout"
        response = table(record, "toolUseResult") or {shown_as: shown}
        if not aside:
            self._follow(call, response)
        if call.tool == "StructuredOutput" and not aside:
            self.stop_reason = "end_turn"
        return profile_set(call.tool, call.given, shown) or self._hook(
            "PostToolUse", tool_response=response, **fields
        )

    def _milliseconds(self, call: _Call, record: Json) -> float | None:
        """The timestamps include any wait for permission, so they count only if there was none."""
        allowed_by = text(table(record, "permissionDecision"), "source")
        if call.time and (allowed_by == "config" or self.mode == "bypassPermissions"):
            return max(0.0, self.time - max(call.time, self.last_result_time)) * 1000
        return None if call.ran_seconds is None else call.ran_seconds * 1000

    def _follow(self, call: _Call, response: Json) -> None:
        """Keep up with plan mode and background work, which a live hook is simply told."""
        named = [text(call.given, key) for key in ("task_id", "shell_id", "bash_id", "agentId")]
        status = text(table(response, "task") or response, "status")
        if task := text(response, "taskId" if call.tool == "Monitor" else "backgroundTaskId"):
            self.background[task] = {"command": text(call.given, "command")}
        elif status == "teammate_spawned":
            self.background[text(response, "teammate_id")] = {"type": "teammate"}
        elif call.tool == "CronCreate" and call.given.get("recurring") is False:
            self.timers.add(text(response, "id"))
        elif call.tool == "ScheduleWakeup" and not call.given.get("stop"):
            self.timers.add(f"wake-up {call.time}")
        elif call.tool == "CronDelete":
            self.timers.discard(text(call.given, "id"))
        elif status == "async_launched":
            self.background[text(response, "agentId") or text(response, "taskId")] = {}
        elif call.tool in ("KillShell", "KillBash", "TaskStop") or status not in STILL_GOING:
            for task in named:
                self.background.pop(task, None)
        elif call.tool in ("EnterPlanMode", "ExitPlanMode"):
            self.mode = "plan" if call.tool == "EnterPlanMode" else "default"


def _blocks(record: Json, kind: str) -> list[Json]:
    blocks = tables(table(record, "message"), "content")
    return [block for block in blocks if block.get("type") == kind]


def _typed(record: Json) -> str:
    parts = texts(table(record, "message"), "content")
    return "\n".join(part for part in parts if not part.startswith(_ADDED_CONTEXT)).strip()
