"""How an agent is started, and how it stands."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

# Of the last brief or reply that was to be typed. Empty once it has arrived.
Delivery = Literal["", "pending", "unsure"]
_DELIVERY_NOTES = {
    "pending": "A text is on its way. It waits while the agent works or shows a dialog.",
    "unsure": "The last text may not have arrived. Look at the screen before you send it again.",
}


@dataclass(frozen=True, kw_only=True)
class Launch:
    argv: list[str]
    # The whole environment, not additions to it.
    env: dict[str, str] = field(repr=False)
    cwd: str
    # Typed at the first quiet prompt: a first task, or the reply that restarted the agent.
    typed: str = field(default="", repr=False)
    # Whether it has ever been given a task or a reply.
    has_task: bool = True
    # Patterns for the `regex` library, searched in the screen with IGNORECASE and MULTILINE.
    working: str = ""
    waiting: str = ""
    submit: str = "\r"
    settle_ms: int = 3000


def can_run(program: str, cwd: str, env: Mapping[str, str]) -> bool:
    """By the agent's folder and PATH, not by ours."""
    path = os.pathsep.join(str(Path(cwd, folder)) for folder in os.get_exec_path(env))
    return bool(shutil.which(str(Path(cwd, program)) if "/" in program else program, path=path))


class State(StrEnum):
    """In the order in which they need a person."""

    BLOCKED = "blocked"
    FAILED = "failed"
    DONE = "done"
    WORKING = "working"
    STOPPED = "stopped"


@dataclass(frozen=True, kw_only=True)
class Status:
    state: State
    # "dialog", "question", "first-prompt" or "delivery".
    blocked_on: str = ""
    question: str = ""
    summary: str = ""
    # Set once the process has ended. An agent can be `done` and still alive.
    ended_at: float | None = None
    exit_code: int | None = None
    error: str = ""
    delivery: Delivery = ""

    @property
    def delivery_note(self) -> str:
        return _DELIVERY_NOTES.get(self.delivery, "")

    @property
    def is_idle(self) -> bool:
        return self.state is State.DONE and self.ended_at is None

    @property
    def failure(self) -> str:
        has_code = self.state is State.FAILED and (self.exit_code or 0) > 0
        return f"Exit status {self.exit_code}. {self.error}".strip() if has_code else self.error
