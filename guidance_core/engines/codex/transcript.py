"""Codex's rollouts, with those of the session's subagents.

A rollout holds what the model saw (`response_item`) and what the user saw (`event_msg`). Versions
differ in which of the two has a fact, and the oldest have only the first, with no envelope.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from guidance_core.engines.base import RECORD_FIELD
from guidance_core.engines.codex import calls
from guidance_core.engines.codex.adapter import ADAPTER, SCRIPT_TOOLS
from guidance_core.engines.fields import Json, table, text, texts
from guidance_core.judge.events import Event, Stop
from guidance_core.lib.home import expanded
from guidance_core.replay.transcripts.base import (
    PastRun,
    Timed,
    profile_set,
    time_of,
    with_subagents,
)
from guidance_core.replay.transcripts.source import LINE, Source, first_record

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_ADDED_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md")
_BEYOND_PATCHES = re.compile(r"\btools(\[|\.(?!apply_patch|update_plan)\w+\s*\()|exec_command")
_SESSION_ID = re.compile(r"rollout-.*-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def own_folders() -> list[Path]:
    home = expanded("CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex")
    return [home / "sessions", home / "archived_sessions"]


def recognises(record: Json) -> bool:
    if text(record, "type") in _ENVELOPES:
        return bool(table(record, "payload"))
    return "record_type" in record or {"id", "timestamp", "instructions"} <= record.keys()


def read(records: Iterable[Json], source: Source) -> Iterator[PastRun]:
    records = iter(records)
    first = next(records)
    run_id = named[1] if (named := _SESSION_ID.fullmatch(source.stem)) else source.stem
    subagents = (
        timed
        for path in _descendants(source.path, text(table(first, "payload"), "id"))
        for timed in _Session(run_id, subagent=True).events(source.records_of(path))
    )
    own = _Session(run_id, subagent=_is_subagent(first)).events(chain([first], records))
    yield PastRun(run_id, "codex", with_subagents(own, subagents))


def is_subagent_file(path: Path) -> bool:
    return path.name.startswith("rollout-") and _is_subagent(first_record(path))


def _is_subagent(first: Json) -> bool:
    return "subagent" in table(table(first, "payload"), "source")


def _descendants(path: Path, session_id: str) -> Iterator[Path]:
    # Rollouts are filed under YYYY/MM/DD, and a subagent may start on a later day than its parent.
    day = "".join(path.absolute().parent.parts[-3:])
    dated = len(day) == len("YYYYMMDD") and day.isdigit()
    folder = path.absolute().parents[3 if dated else 0]
    children = _children(folder, "*/*/*/rollout-*.jsonl" if dated else "rollout-*.jsonl")
    parents, seen = [session_id], {session_id}
    while parents:
        for child_id, child in children.get(parents.pop(), []):
            if child_id not in seen:
                seen.add(child_id)
                parents.append(child_id)
                yield child


@functools.lru_cache(maxsize=2)
def _children(folder: Path, pattern: str) -> dict[str, list[tuple[str, Path]]]:
    found: dict[str, list[tuple[str, Path]]] = {}
    for path in folder.glob(pattern):
        meta = table(first_record(path), "payload")
        spawn = table(table(table(meta, "source"), "subagent"), "thread_spawn")
        if parent := text(spawn, "parent_thread_id"):
            found.setdefault(parent, []).append((text(meta, "id"), path))
    return found


@dataclass
class _Call:
    id: str
    tool: str
    given: Json
    # How it ended, if Codex recorded that apart from what it told the model.
    record: Json = field(default_factory=dict)
    # It is a script, and the calls that it made have records of their own.
    is_itemised: bool = False


class _Session:
    def __init__(self, conversation: str, *, subagent: bool) -> None:
        self.conversation = conversation
        self.subagent = subagent
        self.time = 0.0
        self.line = self.reply_line = 0
        self.cwd = self.mode = ""
        self.calls: dict[str, _Call] = {}
        # Commands that outlived their call, by the number that the agent polls them with.
        self.running: dict[str, _Call] = {}
        self.seen: set[str] = set()
        # The model's last words, while it has called no tool since.
        self.reply: str | None = None
        # A copy that a stop hook took ends at the final answer, before the turn's end is marked.
        self.is_final = False
        # Older versions do not mark a turn's start and end.
        self.marks_turns = False
        self.last_prompt: str | None = None

    def events(self, records: Iterable[Json]) -> Iterator[Timed]:
        for record in records:
            self.time, self.line = time_of(record, self.time), record[LINE]
            for event in filter(None, self._record(record)):
                yield self.time, self.reply_line if isinstance(event, Stop) else self.line, event
        if (self.is_final or not self.marks_turns) and (stop := self._stop()):
            yield self.time, self.reply_line, stop

    def _record(self, record: Json) -> Iterator[Event | None]:
        payload = table(record, "payload")
        match text(record, "type"):
            case "session_meta" | "turn_context":
                self.cwd = text(payload, "cwd") or self.cwd
                self.mode = text(table(payload, "collaboration_mode"), "mode") or self.mode
            case "compacted" if not self.subagent:
                yield self._hook("SessionStart", source="compact")
            case "event_msg":
                yield from self._shown(table(payload, "item") or payload, text(payload, "type"))
            case "response_item":
                yield from self._item(payload)
            case "message" if text(record, "role") == "user":
                prompt = "\n".join(texts(record, "content"))
                if not prompt.startswith(_ADDED_CONTEXT):
                    yield from self._prompt(prompt)
            case _ if not payload:
                yield from self._item(record)

    def _hook(self, name: str, **fields: object) -> Event | None:
        payload: Json = {
            "session_id": self.conversation.strip() or "replay",
            "hook_event_name": name,
            "cwd": self.cwd,
            "permission_mode": self.mode,
            "agent_id": "subagent" if self.subagent else "",
        }
        return ADAPTER.parse(payload | fields).event

    def _shown(self, item: Json, envelope: str) -> Iterator[Event | None]:
        if envelope == "item_started":
            return
        match text(item, "type"):
            case "task_started" | "turn_started":
                self.marks_turns, self.reply, self.last_prompt = True, None, None
                self.mode = text(item, "collaboration_mode_kind") or self.mode
            case "task_complete" | "turn_complete":
                self.reply_line = self.line if self.reply is None else self.reply_line
                self.reply = text(item, "last_agent_message") or self.reply
                yield self._stop()
            case "turn_aborted":
                self.reply = self.last_prompt = None
            case "user_message":
                yield from self._prompt(text(item, "message"))
            case "UserMessage":
                yield from self._prompt("\n".join(texts(item, "content")))
            case "exec_command_end" | "CommandExecution" if item.get("source") != "user_shell":
                yield self._ended(item, "Bash", calls.shell_input(item))
            case "patch_apply_end" | "FileChange":
                yield self._ended(item, "apply_patch", calls.patch_input(item))

    def _item(self, item: Json) -> Iterator[Event | None]:
        call_id = text(item, "call_id")
        match text(item, "type"):
            case "message":
                words = "\n".join(texts(item, "content"))
                if text(item, "role") == "assistant":
                    self.last_prompt, self.reply_line = None, self.line
                    self.is_final = text(item, "phase") == "final_answer"
                    self.reply = None if text(item, "phase") == "commentary" else words
                elif words.startswith("<hook_prompt"):
                    yield self._stop()
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self.reply = self.last_prompt = None
                if call_id not in self.seen:
                    self.seen.add(call_id)
                    self.calls[call_id] = _Call(call_id, *calls.as_hook(item))
            case "function_call_output" | "custom_tool_call_output" if call_id in self.calls:
                yield self._answered(self.calls.pop(call_id), calls.Output.of(item))

    def _prompt(self, prompt: str) -> Iterator[Event | None]:
        # Some versions record a message in both its old and its new shape.
        if self.subagent or prompt == self.last_prompt:
            return
        if not self.marks_turns:
            yield self._stop()
        self.last_prompt = prompt
        yield self._hook("UserPromptSubmit", prompt=prompt)

    def _stop(self) -> Event | None:
        reply, self.reply = self.reply, None
        return None if reply is None else self._hook("Stop", last_assistant_message=reply)

    def _ended(self, item: Json, tool: str, given: Json) -> Event | None:
        call_id = text(item, "call_id") or text(item, "id")
        for call in (*self.calls.values(), *self.running.values()):
            if call.id == call_id:
                call.record = item
                if tool == "apply_patch":
                    call.tool, call.given = tool, given
                return None
        if call_id in self.seen:
            return None
        # The model's own script made this call, so nothing else records it.
        self.seen.add(call_id)
        for call in self.calls.values():
            # Some versions record a script's patches, and none of its commands.
            is_whole = tool == "Bash" or not _BEYOND_PATCHES.search(text(call.given, "script"))
            call.is_itemised = call.tool in SCRIPT_TOOLS and is_whole
        output = text(item, "aggregated_output") or text(item, "stdout")
        return self._finish(_Call(call_id, tool, given, item), calls.Output(output))

    def _answered(self, call: _Call, output: calls.Output) -> Event | None:
        if call.is_itemised:
            return None
        if call.tool == "write_stdin":
            polled = str(call.given.get("session_id"))
            if output.exit_code is None or polled not in self.running:
                return None
            return self._finish(self.running.pop(polled), output)
        if call.tool == "Bash" and output.process:
            self.running[output.process] = call
            return self._hook(
                "PreToolUse", tool_name="Bash", tool_input=call.given, tool_use_id=call.id
            )
        return profile_set(call.tool, call.given, output.text) or self._finish(call, output)

    def _finish(self, call: _Call, output: calls.Output) -> Event | None:
        facts = calls.facts(call.record, output, call.given, self.cwd)
        fields = {"tool_input": call.given, "tool_response": output.text, RECORD_FIELD: facts}
        if call.tool == "apply_patch":
            fields |= {"cwd": facts["cwd"], "workspace_cwd": self.cwd}
        return self._hook("PostToolUse", tool_name=call.tool, tool_use_id=call.id, **fields)
