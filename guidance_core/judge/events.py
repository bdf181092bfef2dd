"""What happened in a session, in terms that no engine owns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

StartSource = Literal["startup", "resume", "clear", "fork"]


@dataclass(frozen=True, kw_only=True)
class FileChange:
    """A version is any text that stands for a file's content, and "" for no file."""

    # From the root. Empty for many files at once.
    path: str = field(repr=False)
    was: str
    now: str
    committed: str
    # The seconds since it was written.
    age: float = 0
    # By this, the hook can find the version that it replaced.
    entry: int = 0


@dataclass(frozen=True, kw_only=True)
class Tree:
    """The work tree, by what has changed since the hook last looked."""

    root: str = field(repr=False)
    changes: tuple[FileChange, ...] = ()
    # Names the hook's memory of its looks. It has no earlier one in a new memory.
    store: str = ""
    # Another session may have worked in it meanwhile.
    is_shared: bool = False
    # The hook can run `verify`, if it is asked to.
    verifies: bool = False


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What the hook found when it ran `verify`, or why it did not."""

    # The proof, flags, commits and counts, which are all that is kept. Empty with no verdict.
    found: Mapping[str, Any] = field(default_factory=dict)
    # Whether each of the project's checks passed, by its id.
    checks: Mapping[str, bool] = field(default_factory=dict)
    # The tests that decide the verdict, and the first lines of their failures.
    names: tuple[str, ...] = field(default=(), repr=False)
    failures: str = field(default="", repr=False)
    # A sentence for the person.
    obstacle: str = field(default="", repr=False)
    lacks_leave: bool = False


@dataclass(frozen=True, kw_only=True)
class Event:
    cwd: str = ""
    plan_mode: bool = False
    subagent: bool = False
    # Whether the engine would pass a note in the answer on to the model.
    carries_note: bool = True
    # The engine's own id for the conversation. Several may share one session's name.
    conversation: str = field(default="", compare=False)
    tree: Tree | None = None


@dataclass(frozen=True, kw_only=True)
class SessionStart(Event):
    source: StartSource = "startup"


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

    # The tool may have run something whose command or result we cannot read.
    may_have_run: bool = False
    # Nothing says that it ran anything, and nothing rules that out: it proves nothing, but the
    # agent is not told that nothing ran. A subagent is unread only while its calls go unseen.
    unread: Literal["", "tool", "subagent"] = field(default="", compare=False)
    # It gave work to a teammate, who answers in a later message.
    hands_off: bool = field(default=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class ShellEnd(ToolEnd):
    command: str
    output: str = ""
    exit_code: int | None = None
    seconds: float | None = None
    # Interrupted, timed out or refused: the command proves nothing either way.
    cut_short: bool = False
    background: bool = False
    # The engine sent only the start of the output.
    end_lost: bool = False
    # The engine read the whole output, and saw a check fail that the exit status hides.
    hid_failure: bool = False


@dataclass(frozen=True)
class EditText:
    """What an edit replaced, with what: whole files, or the same stretch before and after."""

    path: str
    # None if the engine does not say. Then `new` is the whole file.
    old: str | None = field(repr=False)
    # None if the file was deleted.
    new: str | None = field(repr=False)
    # Where the file is now, if the edit moved it.
    moved_to: str = ""


@dataclass(frozen=True, kw_only=True)
class FileEdit(ToolEnd):
    paths: tuple[str, ...]
    texts: tuple[EditText, ...] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class TreeDiscarded(ToolEnd):
    """A worktree was thrown away, with the edits in it."""


@dataclass(frozen=True, kw_only=True)
class FinalAnswer(ToolEnd):
    """The agent answered through a tool. The engine ends the turn, whatever a stop hook says."""


@dataclass(frozen=True, kw_only=True)
class TodoChange(ToolEnd):
    # Each task's key, and whether the task is still open.
    tasks: Mapping[str, bool]
    whole_list: bool = True
    # The engine's models often finish the work and leave the last steps unticked.
    lags: bool = field(default=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class BackgroundTask:
    id: str
    # Empty for a subagent or a timer.
    command: str = ""
    # It stays listed when it has nothing left to do, as a teammate does.
    may_be_idle: bool = False


@dataclass(frozen=True, kw_only=True)
class Stop(Event):
    reply: str = ""
    # The reply holds all that the agent has said since the user's message, not just its last words.
    accumulated: bool = False
    # None where the engine does not say what is still running.
    background: tuple[BackgroundTask, ...] | None = None
    # Prompts that the agent has arranged to be sent later.
    scheduled: tuple[str, ...] = field(default=(), compare=False)
    verification: Verification | None = None
