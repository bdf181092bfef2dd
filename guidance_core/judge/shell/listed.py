"""A profile's extra checks, read by the same reader as the agent's commands."""

from dataclasses import dataclass
from functools import lru_cache

from guidance_core.judge.shell.budget import Budget
from guidance_core.judge.shell.flow import Stage, lay_out
from guidance_core.judge.shell.steps import is_housekeeping
from guidance_core.judge.shell.syntax import Script


@dataclass(frozen=True)
class Listed:
    words: tuple[str, ...]
    # What the path of the folder that it runs in ends with. Empty for any folder.
    folder: str


@lru_cache(maxsize=256)
def read_listed(lines: tuple[str, ...], heavy_gate: str) -> tuple[Listed, ...]:
    """The longest first. A line of several commands names no single check, and is left out."""
    found = []
    for line in lines:
        if len(commands := commands_of(line, heavy_gate)) == 1:
            folder = commands[0].folder.strip("/")
            is_known = folder != "." and not any(mark in folder for mark in ("..", "~", "$", "`"))
            found.append(
                Listed(commands[0].call.words, f"/{folder}" if folder and is_known else "")
            )
    return tuple(sorted(found, key=lambda listed: -len(listed.words)))


def listed_words(stage: Stage, checks: tuple[Listed, ...]) -> int:
    """How many of the stage's leading words are one of the checks."""
    for check in checks:
        count = len(check.words)
        if stage.call.words[:count] == check.words and f"/{stage.folder}".endswith(check.folder):
            return count
    return 0


def commands_of(line: str, heavy_gate: str = "") -> list[Stage]:
    """A line's commands, less those that only prepare for another or fill in its arguments."""
    stages = [stage for stage in lay_out(line, "", heavy_gate, Budget()) if stage.call.name]
    inner = {step for stage in stages for step in _steps_in(stage.step.parts)}
    own = [stage for stage in stages if id(stage.step) not in inner]
    return [stage for stage in own if not is_housekeeping(stage.call)] or own


def _steps_in(scripts: list[Script]) -> set[int]:
    steps = [step for script in scripts for pipeline in script for step in pipeline.steps]
    return set(map(id, steps)).union(*(_steps_in(step.parts) for step in steps))
