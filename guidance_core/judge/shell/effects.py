"""What a command did, in the terms that the rules use."""

from dataclasses import dataclass
from enum import StrEnum

from guidance_core.judge.shell.paths import PathKind


class RunKind(StrEnum):
    TEST = "test"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    PROGRAM = "program"
    SETUP = "setup"  # Executes, but can prove nothing: an install, a formatter, `--version`.


CHECKS = frozenset({RunKind.TEST, RunKind.BUILD, RunKind.LINT, RunKind.TYPES})


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"  # It ran, but neither a status nor a summary tells how it ended.
    VOID = "void"  # It proves nothing either way: not found, timed out, no tests, never reached.


@dataclass(frozen=True)
class Edited:
    kind: PathKind


@dataclass(frozen=True)
class SetAside:
    """The working tree's changes were stashed or reverted."""

    stashed: bool = False


@dataclass(frozen=True)
class Restored:
    """Stashed changes were brought back."""


@dataclass(frozen=True)
class Ran:
    kind: RunKind
    result: Result
    masked: bool  # The line's exit status cannot show this run's failure.
    narrowed: bool  # It names particular tests, files or packages.
    signature: str  # Runner and arguments; equal for two spellings of the same run.
    output_seen: bool
    # The line tells the agent how it ended, even where the judge cannot read that.
    reported: bool = False
    rewrote: bool = False  # It formatted or fixed files.


Change = Edited | SetAside | Restored
Effect = Change | Ran
