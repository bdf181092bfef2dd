"""A hook's event with what its request says of it, and what is to be answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from guidance_core.engines.fields import Json
from guidance_core.judge.decisions import Decision
from guidance_core.judge.events import Event
from profiles_app.models import PendingChange


@dataclass(frozen=True, kw_only=True)
class Incoming:
    event: Event
    # Whether its client has stopped waiting.
    is_abandoned: Callable[[], bool]
    engine: str
    hook_event: str
    never_continue: bool
    client_missed: bool
    introduction: Json | None
    may_answer: bool


@dataclass
class Outgoing:
    decisions: Sequence[Decision] = ()
    # The change that a `profile:` line asked for, if it has to wait.
    waiting: PendingChange | None = None
    # For the person, and never the model.
    notices: list[str] = field(default_factory=list)
    # The prompt was for us alone, and the notices are its answer.
    is_answered: bool = False
    is_introduced: bool = False
    to_verify: Sequence[int] = ()
