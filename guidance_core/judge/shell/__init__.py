"""What a shell command means: what it edits, what it runs, and how each run ended."""

from guidance_core.judge.shell.command import Command, read_command
from guidance_core.judge.shell.effects import (
    CHECKS,
    Case,
    Counts,
    Edited,
    Moved,
    Ran,
    Report,
    Restored,
    Result,
    RunKind,
    Said,
    Selection,
    SetAside,
    Verified,
)
from guidance_core.judge.shell.exits import ended_from_outside
from guidance_core.judge.shell.paths import CODE, PathKind, classify_path

__all__ = [
    "CHECKS",
    "CODE",
    "Case",
    "Command",
    "Counts",
    "Edited",
    "Moved",
    "PathKind",
    "Ran",
    "Report",
    "Restored",
    "Result",
    "RunKind",
    "Said",
    "Selection",
    "SetAside",
    "Verified",
    "classify_path",
    "ended_from_outside",
    "read_command",
]
