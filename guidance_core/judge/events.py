"""What happened in a session, in terms that no engine owns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Event:
    cwd: str = ""
    plan_mode: bool = False
    subagent: bool = False
    # Whether the engine would pass a note in the answer on to the model.
    carries_note: bool = True


@dataclass(frozen=True, kw_only=True)
class SessionStart(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class Compaction(Event):
    """The engine shortened its context, and earlier notes went with it."""


@dataclass(frozen=True, kw_only=True)
class Prompt(Event):
    text: str


@dataclass(frozen=True, kw_only=True)
class EnginePrompt(Event):
    """A prompt that no person typed. It may report how a background command ended."""

    call_id: str = ""
    exit_code: int | None = None


@dataclass(frozen=True, kw_only=True)
class ToolEvent(Event):
    call_id: str = ""


@dataclass(frozen=True, kw_only=True)
class ToolStart(ToolEvent):
    # Empty for any tool but the shell.
    command: str = ""


@dataclass(frozen=True, kw_only=True)
class PermissionAsked(Event):
    """The engine waits for the user. No engine says when the wait ends."""


@dataclass(frozen=True, kw_only=True)
class ToolEnd(ToolEvent):
    """A tool call ended. Used as it is for tools that neither run nor edit anything."""


@dataclass(frozen=True, kw_only=True)
class ShellEnd(ToolEnd):
    command: str
    output: str = ""
    exit_code: int | None = None
    seconds: float | None = None
    # Interrupted, timed out or refused: the command proves nothing either way.
    cut_short: bool = False
    background: bool = False


@dataclass(frozen=True, kw_only=True)
class FileEdit(ToolEnd):
    paths: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TodoChange(ToolEnd):
    # Each task's key, and whether the task is still open.
    tasks: Mapping[str, bool]
    whole_list: bool = True


@dataclass(frozen=True, kw_only=True)
class BackgroundTask:
    id: str
    # Empty for a subagent.
    command: str = ""


@dataclass(frozen=True, kw_only=True)
class Stop(Event):
    reply: str = ""
    # The reply holds all that the agent has said since the user's message, not just its last words.
    accumulated: bool = False
    # None where the engine does not say what is still running.
    background: tuple[BackgroundTask, ...] | None = None
