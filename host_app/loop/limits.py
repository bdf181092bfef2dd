"""How much work one message may start."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, fields
from typing import TypeVar

from guidance_core.lib.errors import Refused

T = TypeVar("T")
_HIGHEST = 1_000_000


@dataclass(frozen=True)
class Limits:
    # Calls to the model for one user message.
    steps: int = 200
    # For one user message, less the time spent waiting for the user.
    seconds: int = 3600
    command_seconds: int = 300

    @classmethod
    def read(cls, env: Mapping[str, str]) -> "Limits":
        given = {}
        for field in fields(cls):
            name = f"CONDENSATE_LOOP_{field.name.upper()}"
            text = env.get(name, "").strip() or str(field.default)
            if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _HIGHEST):
                raise Refused(f"{name} is {text[:40]!r}; use a whole number from 1 to {_HIGHEST}.")
            given[field.name] = int(text)
        return cls(**given)


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raise TimeoutError on time. A socket's own timeout starts again at each byte and retry."""
    answer: Future[T] = Future()

    def attempt() -> None:
        try:
            answer.set_result(work())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return answer.result(seconds)
