"""What the judge remembers of a session: counts, flags, keyed digests and checklist items.

It is stored as JSON. A new field has a default, and any other change needs a migration that raises
`VERSION`. What one rule alone needs is in that rule's `Memory`.
Every collection is capped, so an event costs the same however long the session has run.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from guidance_core.judge.proof.records import Evidence, OpenCall

__all__ = [
    "Complaint",
    "Evidence",
    "JudgedItem",
    "OpenCall",
    "Record",
    "State",
    "Step",
    "Task",
    "Turn",
    "digest",
    "recall",
    "remember",
]

V = TypeVar("V")
# [time, "edit", "source" or "test", edits], or [time, kind of run, result, passed, failed, skipped]
# without the last three where the output has no counts.
Step = list[Any]
# [id, need, covered, reason, label]. `reasons` makes and reads it.
JudgedItem = list[Any]

# The fields of each rule's `Memory`, by its signal.
Memories = dict[str, dict[str, Any]]

VERSION = 1
KEPT_ENTRIES = 32
SKIPS = "skips"


@dataclass
class Turn:
    """Since the user's last message."""

    notes: dict[str, int] = field(default_factory=dict)
    # The digest of each send-back's text, and its signal.
    send_backs: dict[str, str] = field(default_factory=dict)
    # From an answer given through a tool until the stop that follows it.
    gave_final_answer: bool = False
    # The length and digest of the last accumulated reply, with which the next one begins.
    reply_length: int = 0
    reply_digest: str = ""
    # The keys of the shell calls that were already open at the message, joined by spaces.
    earlier_calls: str = ""
    # A subagent's own tool calls have been seen, so its runs are too.
    saw_subagent: bool = False
    memories: Memories = field(default_factory=dict)


@dataclass
class Complaint:
    """The fault that the user's last message reported, or that a bare go-ahead still refers to."""

    stands: bool = False
    # An earlier fix did not work.
    again: bool = False
    # The user message that made it.
    made_at: int = 0
    # What fails may be the tests themselves, or a build, linter or type check.
    of_tests: bool = False
    of_static_check: bool = False
    # The message holds the failure's own output.
    shows_failure: bool = False
    edited: bool = False
    # Since the last edit: a build, linter or type check has run; a test or a program may have.
    checked: bool = False
    tried: bool = False
    # Since the first edit, a test or a program has run and not failed.
    once_passed: bool = False


@dataclass
class Task:
    """What the current task has been told and has answered. `tasks` says where one begins."""

    brief_items: list[list[str]] = field(default_factory=list)
    # The reasons for which lines of the brief's list were dropped, until the ledger has them.
    dropped_lines: dict[str, int] = field(default_factory=dict)
    # The brief's list belongs to work that was finished under a checklist.
    brief_spent: bool = False
    answered: dict[str, bool] = field(default_factory=dict)
    # The profile under which a tool was last called.
    worked_under: str = ""
    # Its assignment came while work had no proof, so that two changes in a row are no way out.
    inherits_work: bool = False
    # `verify` last found it broken. An edit makes that finding stale, and does not mend it.
    was_broken: bool = False
    # Once-only notes that have fired, and what each was about.
    noted: dict[str, str] = field(default_factory=dict)
    # The user has written again since work began.
    followed_up: bool = False
    # It is what the user asked for after a proven task, so the profile's checklist is spent.
    follows_proof: bool = False
    memories: Memories = field(default_factory=dict)


@dataclass
class Record:
    """A task's verdict and steps, which are kept after it has ended."""

    profile: str = ""
    # A digest of the checklist that the profile had.
    terms: str = ""
    proof: str = "none"
    missing: list[str] = field(default_factory=list)
    items: list[JudgedItem] = field(default_factory=list)
    only_tests: bool = False
    # What `verify` made of the code as it stands, if it has run.
    ruling: str = ""
    stopped: bool = False
    stopped_at: float | None = None
    was_proven: bool = False
    gap: bool = False
    gap_times: list[float] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    steps_left_out: int = 0
    # For each stretch of those, the time of its last and their number.
    holes: list[list[float]] = field(default_factory=list)
    sent_back_at: list[float] = field(default_factory=list)
    # The last stop or note. Edits before it and after it are different steps.
    told_at: float = 0
    # The last stop that left no work half done, and the `Evidence` of what came after it alone.
    finished_at: float | None = None
    since_finish: dict[str, Any] = field(default_factory=dict)
    asked_since_finish: bool = False

    @property
    def skipped(self) -> int:
        """The tests that were skipped in the runs that the verdict rests on."""
        return max((item[3].get(SKIPS, 0) for item in self.items), default=0)


@dataclass
class Conversations:
    """The engine's conversations that have used the session's name, by their digests."""

    owner: str = ""
    # Agents that the owner started, and whether each has had its prompt.
    nested: dict[str, bool] = field(default_factory=dict)
    # Running commands that could start an agent: whether each names one, and when it began.
    launches: dict[str, tuple[bool, float]] = field(default_factory=dict)
    # The owner that lost the name in mid-turn, with its `Turn` and `Task`, in case it is alive.
    displaced: dict[str, Any] = field(default_factory=dict)


@dataclass
class Project:
    """The checks of the project's own file, which outlast tasks."""

    # Each one's id and command, as the session's introduction gave them.
    checks: dict[str, str] = field(default_factory=dict)
    # Source has changed.
    due: bool = False
    # Since the last edit, whether each part of a check passed.
    results: dict[str, bool] = field(default_factory=dict)


@dataclass
class Sight:
    """The work tree that the hook looks at."""

    # The mark of its root, and the digest of `Tree.store`.
    root: str = ""
    store: str = ""
    # Since the last look: the kind of each file that a tool has edited, by its name's mark,
    edited: dict[str, str] = field(default_factory=dict)
    # and whether a call may have written to any other.
    may_have_written: bool = False
    # A shell command has ended with no look, so the guesses of its edits have counted.
    is_behind: bool = False


@dataclass
class State:
    turn: Turn = field(default_factory=Turn)
    task: Task = field(default_factory=Task)
    evidence: Evidence = field(default_factory=Evidence)
    user_messages: int = 0
    tool_calls: int = 0
    stops: int = 0
    # Signals that have fired, while it is still open whether the agent follows them.
    watching: dict[str, bool] = field(default_factory=dict)
    # False until a user's message arrives.
    in_step: bool = False
    # Digests of the latest tool events, joined by spaces, to know one that is delivered twice.
    delivered: str = ""
    # Shell calls that have started and not ended.
    open_calls: dict[str, OpenCall] = field(default_factory=dict)
    # Each background task seen at a stop, and the user message it was first seen under.
    background: dict[str, int] = field(default_factory=dict)
    # How often any file has changed, or git has moved the tree.
    changes: int = 0
    record: Record = field(default_factory=Record)
    # The `Record` of each task that has ended, until the store takes it.
    ended_tasks: list[dict[str, Any]] = field(default_factory=list)
    conversations: Conversations = field(default_factory=Conversations)
    # From a user's message or a tool call to a stop that is allowed.
    in_turn: bool = False
    # Since the user's last message an event was lost or, if the agent went on meanwhile, may be.
    missed_events: bool = False
    maybe_missed: bool = False
    # A loss before this time is already taken into account.
    accounted_until: float = 0
    # Marks of the folders that the agent has been in, the first one first.
    folders: str = ""
    # The host that started the agent found `condensate verify` ready for it to run.
    can_verify: bool = False
    complaint: Complaint = field(default_factory=Complaint)
    project: Project = field(default_factory=Project)
    sight: Sight = field(default_factory=Sight)
    # Since the last edit, a command has run something, or may have, whatever came of it.
    may_have_run: bool = False
    # The digest of the last verdict line, and whether code was edited or run after it.
    last_line: str = ""
    worked_since_line: bool = False
    # As `Record.terms`, at the last event.
    terms: str = ""
    # Digests of the prompts that the agent has scheduled, where they would speak for the user.
    scheduled: str = ""
    memories: Memories = field(default_factory=dict)
    version: int = VERSION

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        if stored.get("version") != VERSION:
            raise ValueError(f"A session's state has version {stored.get('version')}.")
        parts = {name: part(**stored.get(name, {})) for name, part in _PARTS.items()}
        return cls(**stored | parts)

    def dump(self) -> dict[str, Any]:
        return vars(self) | {name: vars(getattr(self, name)) for name in _PARTS}

    def copy(self) -> Self:
        # Several times faster than deepcopy, and it fails early on a value that JSON cannot hold.
        return self.load(json.loads(json.dumps(self.dump())))


_PARTS: dict[str, Any] = {
    "turn": Turn,
    "task": Task,
    "evidence": Evidence,
    "record": Record,
    "conversations": Conversations,
    "complaint": Complaint,
    "project": Project,
    "sight": Sight,
}


def recall(memory: type[V], signal: str, lifetime: State | Task | Turn) -> V:
    """A rule's own part of the state, which is forgotten with `lifetime`. Writes to it are kept."""
    if signal not in lifetime.memories:
        lifetime.memories[signal] = vars(memory())
    view = object.__new__(memory)
    view.__dict__ = lifetime.memories[signal]
    return view


def remember(entries: dict[str, V], key: str, value: V, most: int = KEPT_ENTRIES) -> None:
    """Set an entry, and forget another if there are too many."""
    entries.pop(key, None)
    if len(entries) >= most:
        del entries[next(iter(entries))]
    entries[key] = value


def digest(key: bytes, *parts: str) -> str:
    hasher = hashlib.blake2b(key=key[:64], digest_size=6)
    for part in parts:
        hasher.update(part.encode(errors="surrogatepass") + b"\0")
    return hasher.hexdigest()
