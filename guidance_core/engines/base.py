"""What the engines' hook formats have in common."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import get_args

from guidance_core.engines.fields import Json, table, text
from guidance_core.judge.bounds import MOST_ENTRIES
from guidance_core.judge.decisions import Decision, Kind
from guidance_core.judge.events import EnginePrompt, Event, Prompt, SessionStart, StartSource

# Asking for a profile is not work done under the one in force. Engines prefix MCP tool names.
OWN_TOOLS = ("harness__set_mode", "harness__get_mode")
INTRODUCTION_FIELD = "condensate_introduction"
# What the engine's `record.py` has found.
RECORD_FIELD = "condensate_record"
# What a line on the user's screen begins with.
SIGNATURE = "Condensate: "
MAX_BACKGROUND_TASKS = 32
_SOURCES: dict[str, StartSource] = {source: source for source in get_args(StartSource)}
_ENGINE_PROMPTS = re.compile(
    r"\s*+(?:<task-notification>|<hook_prompt|Stop hook feedback:"
    # What another agent wrote, whatever it quotes.
    r"|<(?:(?:agent|teammate|peer|cross-session)-message|subagent_notification)[\s>]"
    r"|Another Claude session sent a message(?: while you were working)?:)"
)
# Whether the call has ended by then.
_TOOL_HOOKS = dict.fromkeys(("PreToolUse", "BeforeTool"), False) | dict.fromkeys(
    ("PostToolUse", "PostToolUseFailure", "AfterTool"), True
)
_PASTE_TAG = re.compile(r'</?pasted_content(?: id="[^"\n]{0,40}")?>')
_PATCHED_PATH = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)", re.MULTILINE)


class BadPayload(ValueError):
    pass


@dataclass(frozen=True)
class OwnCall:
    """A call to one of OWN_TOOLS."""

    tool: str
    arguments: Json
    # Empty where the engine does not give its hook and the MCP server the same one.
    id: str = ""
    has_ended: bool = False


@dataclass(frozen=True)
class Hook:
    session_id: str
    # The engine's own name for the event.
    name: str
    # None for an event that the judge has no use for.
    event: Event | None
    # What the engine calls itself in the variable AI_AGENT. Only a stop has it.
    agent: str = ""


class Adapter(ABC):
    # Whether a prompt can be answered in the model's place.
    answers_prompts = False

    @abstractmethod
    def event(self, name: str, payload: Json) -> Event | None: ...

    def parse(self, payload: Json) -> Hook:
        session_id = text(payload, "session_id")
        if not session_id.strip():
            raise BadPayload("session_id is missing; every event needs it, as a string.")
        name = text(payload, "hook_event_name")
        event = (
            None if text(payload, "tool_name").endswith(OWN_TOOLS) else self.event(name, payload)
        )
        if event:
            event = replace(
                event,
                cwd=event.cwd or text(payload, "cwd"),
                plan_mode=text(payload, "permission_mode") == "plan",
                subagent=bool(text(payload, "agent_id")),
                conversation=session_id,
            )
        return Hook(session_id, name, event, text(payload, "condensate_agent"))

    def own_call(self, payload: Json) -> OwnCall | None:
        """The call to one of our tools that is about to be made, or has ended."""
        name = text(payload, "hook_event_name")
        if name not in _TOOL_HOOKS:
            return None
        given, call_id = table(payload, "tool_input"), text(payload, "tool_use_id")
        return own_call(text(payload, "tool_name"), given, call_id, has_ended=_TOOL_HOOKS[name])

    def scheduled_prompts(self, payload: Json) -> list[str]:
        """At a stop, what the agent's timers will send. Each arrives as if the user typed it."""
        return []

    def sign(self, answer: Json) -> Json:
        """Show who sends the agent back, since engines present that as a hook's fault."""
        return answer | {"reason": SIGNATURE + answer["reason"]} if "reason" in answer else answer

    def answer_prompt(self, notice: str) -> Json:
        return {"systemMessage": notice}

    def render(self, hook: Hook, decisions: Iterable[Decision], notice: str = "") -> Json:
        """The answer to the engine. `notice` is for the user's eyes, not the model's."""
        answer: Json = {"systemMessage": notice} if notice else {}
        notes = []
        for decision in decisions:
            if decision.suppressed:
                continue
            if decision.kind is Kind.SEND_BACK:
                return answer | {"decision": "block", "reason": decision.told}
            if decision.kind is Kind.NOTE:
                notes.append(decision.text)
        if notes:
            context = "\n\n".join(notes)
            answer["hookSpecificOutput"] = {
                "hookEventName": hook.name,
                "additionalContext": context,
            }
        return answer


def own_call(
    tool: str, arguments: Json, call_id: str = "", *, has_ended: bool = False
) -> OwnCall | None:
    """None for any other tool, and for a call that names its session."""
    own = next((name for name in OWN_TOOLS if tool.endswith(name)), None)
    if own is None or arguments.get("session"):
        return None
    # Engines add arguments of their own, which only the hook sees.
    ours = {name: text(arguments, name) for name in ("profile", "reason")}
    return OwnCall(own, ours, call_id, has_ended)


def session_start(payload: Json) -> SessionStart:
    # The brief is still to come, and may change what there is to say.
    source = _SOURCES.get(text(payload, "source"), "startup")
    return SessionStart(source=source, carries_note=False)


def prompt_event(prompt: str) -> Event:
    if _ENGINE_PROMPTS.match(prompt):
        return EnginePrompt()
    return Prompt(text=without_paste_tags(prompt))


def without_paste_tags(prompt: str) -> str:
    """Claude Code wraps what the user pasted, which would hide a first line."""
    return _PASTE_TAG.sub("", prompt)


def in_folder(command: str, folder: str) -> str:
    """A command with a folder of its own. The event's folder stays the project."""
    return f"cd {shlex.quote(folder)}\n{command}" if command and folder else command


def shell_command(payload: Json, shell_tool: str) -> str:
    """Empty if the call is to another tool."""
    is_shell = text(payload, "tool_name") == shell_tool
    return text(table(payload, "tool_input"), "command") if is_shell else ""


def patched_paths(patch: str | None) -> tuple[str, ...]:
    """Every file that the input of an `apply_patch` call names. Give it uncut."""
    found = islice(_PATCHED_PATH.finditer(patch or ""), MOST_ENTRIES + 1)
    return tuple(path[1].strip() for path in found)
