"""A hook's body as an event, and the choice of where that event is judged."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from guidance_core.engines.base import INTRODUCTION_FIELD, Adapter, Hook, OwnCall
from guidance_core.engines.fields import Json
from guidance_core.judge.decisions import Verdict
from guidance_core.judge.events import Event, ToolEnd
from profiles_app.services import budget

# Up to these sizes the work is short whatever the input, and cheaper than a process.
PARSED_HERE_BYTES = 256 * 1024
_JUDGED_HERE_BYTES = 64 * 1024
_JUDGED_HERE_COMMAND = 4 * 1024
_OUTLINE_LENGTH = 64 * 1024


@dataclass(frozen=True)
class Reading:
    # Of a body that was parsed elsewhere, its event is only an outline.
    hook: Hook
    own_call: OwnCall | None
    introduction: Json | None
    scheduled: list[str]


@dataclass(frozen=True)
class Source:
    adapter: Adapter
    parse: Callable[[], Json]
    size: int
    is_large: bool
    deadline: float = field(default_factory=lambda: time.monotonic() + budget.SECONDS)

    def read(self) -> Reading:
        if self.size <= PARSED_HERE_BYTES:
            return self._read()
        return budget.within(self._outline, until=self.deadline, is_large=self.is_large)

    def judge(self, event: Event, ask: Callable[[Event], Verdict]) -> Verdict:
        """`event` is the one that `read` gave."""
        has_text = type(event) is not ToolEnd
        is_long = len(getattr(event, "command", "")) > _JUDGED_HERE_COMMAND
        if not (is_long or (has_text and self.size > _JUDGED_HERE_BYTES)):
            return ask(event)

        def work() -> Verdict:
            # Parsing again costs the server less than taking the whole event in.
            whole = self._read().hook.event if self.size > PARSED_HERE_BYTES else None
            verdict = ask(whole or event)
            if any(fault.error == "MemoryError" for fault in verdict.faults):
                raise budget.OverBudget
            return verdict

        return budget.within(work, until=self.deadline, is_large=self.is_large)

    def _read(self) -> Reading:
        payload = self.parse()
        hook, told = self.adapter.parse(payload), payload.get(INTRODUCTION_FIELD)
        return Reading(
            hook,
            None if hook.event else self.adapter.own_call(payload),
            told if isinstance(told, dict) else None,
            self.adapter.scheduled_prompts(payload),
        )

    def _outline(self) -> Reading:
        """Enough to find the session and to act on a user's first line."""
        reading = self._read()
        if (event := reading.hook.event) is None:
            return reading
        cut: dict[str, Any] = {}
        for part in fields(event):
            value = getattr(event, part.name)
            if isinstance(value, str):
                cut[part.name] = value[:_OUTLINE_LENGTH]
            elif isinstance(value, tuple | dict):
                cut[part.name] = type(value)()
        return replace(reading, hook=replace(reading.hook, event=replace(event, **cut)))
