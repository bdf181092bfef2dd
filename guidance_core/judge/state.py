"""What the judge remembers of a session: counts, flags, keyed digests and checklist items.

It is stored as JSON, so a field is never renamed or given a new meaning, and each has a default.
Every collection is capped, so an event costs the same however long the session has run.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from guidance_core.judge.proof.records import Evidence, OpenCall

__all__ = ["Evidence", "State", "Task", "Turn", "digest", "remember"]

V = TypeVar("V")

_KEPT_ENTRIES = 32


@dataclass
class Turn:
    """Since the user's last message."""

    notes: dict[str, int] = field(default_factory=dict)
    # The digest of each send-back's text, and its signal.
    send_backs: dict[str, str] = field(default_factory=dict)
    touched_todos: bool = False
    # The length and digest of the last accumulated reply, with which the next one begins.
    reply_length: int = 0
    reply_digest: str = ""


@dataclass
class Task:
    """Since the session began, or since the user's last `profile:` line."""

    brief_items: list[list[str]] = field(default_factory=list)
    # The reasons for which lines of the brief's list were dropped, until the ledger has them.
    dropped_lines: dict[str, int] = field(default_factory=dict)
    answered: dict[str, bool] = field(default_factory=dict)
    # The profile under which a tool was last called.
    worked_under: str = ""
    # Once-only notes that have fired, and what each was about.
    noted: dict[str, str] = field(default_factory=dict)
    # Each set of missing items that was sent back, and the user message it was sent under.
    checklist_sent: dict[str, int] = field(default_factory=dict)


@dataclass
class State:
    turn: Turn = field(default_factory=Turn)
    task: Task = field(default_factory=Task)
    evidence: Evidence = field(default_factory=Evidence)
    user_messages: int = 0
    tool_calls: int = 0
    stops: int = 0
    # Whether the latest stop claimed a pass that the runs do not back.
    unbacked_claim: bool = False
    # Signals that have fired, while it is still open whether the agent follows them.
    watching: dict[str, bool] = field(default_factory=dict)
    # False until a user's message arrives, and again after an event that could not be read.
    in_step: bool = False
    # Digests of the latest tool events, joined by spaces, to know one that is delivered twice.
    delivered: str = ""
    # Shell calls that have started and not ended.
    open_calls: dict[str, OpenCall] = field(default_factory=dict)
    # Each background task seen at a stop, and the user message it was first seen under.
    background: dict[str, int] = field(default_factory=dict)
    open_todos: dict[str, bool] = field(default_factory=dict)
    # Each failing command's digest: the digest of its result, and how often in a row.
    repeats: dict[str, tuple[str, int]] = field(default_factory=dict)
    # A profile's own notes that matched a reply, and wait for an event that can carry them.
    deferred_notes: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        parts = {
            name: part(**_known_fields(part, stored.get(name, {}))) for name, part in _PARTS.items()
        }
        return cls(**_known_fields(cls, stored) | parts)

    def dump(self) -> dict[str, Any]:
        return vars(self) | {name: dict(vars(getattr(self, name))) for name in _PARTS}

    def copy(self) -> Self:
        # Several times faster than deepcopy, and it fails early on a value that JSON cannot hold.
        return self.load(json.loads(json.dumps(self.dump())))


_PARTS: dict[str, Any] = {"turn": Turn, "task": Task, "evidence": Evidence}


def _known_fields(part: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """A newer server that shares the database may have stored fields that this one lacks."""
    return {name: value for name, value in stored.items() if name in part.__dataclass_fields__}


def remember(entries: dict[str, V], key: str, value: V, most: int = _KEPT_ENTRIES) -> None:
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
