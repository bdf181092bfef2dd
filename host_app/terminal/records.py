"""The files in a thread's folder through which our processes share what they know."""

import json
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

from guidance_core.hook import receipt
from guidance_core.lib.errors import Refused
from host_app.status import State, Status
from host_app.terminal.signals import Signals
from host_app.threads import Thread

SCREEN = "screen.txt"
# Holds the environment, and so is there only until the launcher has read it.
LAUNCH = "launch.json"
LAUNCH_LOCK = "launch.lock"
LAUNCH_ERROR = "launch.error"
STOP_ASKED = "stop-asked"
# The whole of a text that could not be typed.
UNTYPED = "untyped.txt"
# Held to start a run, to end it, or to write what was seen of it.
RUN_LOCK = "run.lock"
KEYBOARD_LOCK = "keyboard.lock"
WATCHER_LOCK = "watcher.lock"
# There from when a watcher is sent for until it holds its lock.
WATCHER_CALLED = "watcher-called"


@dataclass(frozen=True, kw_only=True)
class Record:
    FILE: ClassVar[str]

    def save(self, thread: Thread) -> None:
        thread.write(self.FILE, json.dumps(asdict(self)))

    @classmethod
    def load(cls, thread: Thread) -> Self | None:
        """None for a damaged file too: tmux and the locks tell enough to carry on without it."""
        try:
            return cls(**json.loads(thread.read(cls.FILE), object_hook=_revive))
        except (ValueError, TypeError):
            return None

    @classmethod
    def delete(cls, thread: Thread) -> None:
        (thread.folder / cls.FILE).unlink(missing_ok=True)


def _revive(fields: dict[str, Any]) -> dict[str, Any]:
    if "status" in fields:
        status = Status(**fields["status"] | {"state": State(fields["status"]["state"])})
        fields = fields | {"status": status}
    if "signals" in fields:
        fields = fields | {"signals": Signals(**fields["signals"])}
    return fields


@dataclass(frozen=True, kw_only=True)
class Started(Record):
    """One start of the agent."""

    FILE = "run.json"
    started_at: float
    pid: int = 0
    has_task: bool = True
    working: str = ""
    waiting: str = ""
    submit: str = "\r"
    settle: float = 3.0


@dataclass(frozen=True, kw_only=True)
class Watched(Record):
    """The watcher's latest word, and what its successor needs in order to carry on."""

    FILE = "signals.json"
    status: Status
    signals: Signals
    changed_at: float
    input_at: float
    keys: int


@dataclass(frozen=True, kw_only=True)
class Queued(Record):
    FILE = "queued.json"
    text: str
    # It has been handed to tmux, which from then on knows whether it was typed.
    loaded: bool = False
    # The screen, and the count of people's keys, before it was typed.
    screen: str = ""
    keys: int = 0


@dataclass(frozen=True, kw_only=True)
class Awaited(Record):
    """A text that is not known to have arrived, and the terminal just before its `submit`."""

    FILE = receipt.AWAITED
    words: str
    # Only the agent's prompt event counts.
    by_hook: bool
    screen: str
    canonical: bool
    keys: int


@dataclass(frozen=True, kw_only=True)
class Typed(Record):
    """When the host last typed, or gave up trying."""

    FILE = "typed.json"
    at: float
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class Ended(Record):
    FILE = "ended.json"
    status: Status


def live_run(thread: Thread) -> Started:
    if Ended.load(thread):
        raise Refused("Its agent has ended. A reply restarts it.")
    if not (run := Started.load(thread)):
        raise Refused("It is busy: its agent has not started yet. Try again in a moment.")
    return run
