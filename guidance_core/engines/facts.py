"""What any part of Condensate may know of an agent CLI, without loading its code."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Engine:
    title: str
    # The programs that start it. The first has the engine's own name.
    commands: tuple[str, ...]
    # On npm.
    package: str
    # The variables, or PREFIX*, by which it marks the processes that it starts.
    marks: tuple[str, ...]
    # Marks that its editor extension also sets in a person's terminal.
    editor_marks: tuple[str, ...] = ()
