"""What a command did, in the terms that the rules use."""

from dataclasses import dataclass, field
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
    written: tuple[str, ...] = field(default=(), repr=False, compare=False)
    removed: tuple[str, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Moved:
    """Git put other files in the tree: a checkout of a branch, a merge, a pull or a rebase."""


@dataclass(frozen=True)
class SetAside:
    """The working tree's changes were stashed or reverted."""

    stashed: bool = False


@dataclass(frozen=True)
class Restored:
    """Stashed changes were brought back."""


@dataclass(frozen=True)
class Selection:
    """What a check was asked to cover. With nothing but a folder, it is the whole suite there."""

    folder: str = ""
    # Files, folders, packages or path patterns, as written but for any test's name after them.
    paths: tuple[str, ...] = ()
    # Tests chosen by name or by a part of it. One that matches any of these runs.
    names: tuple[str, ...] = ()
    # Paths and names that are left out.
    excluded: tuple[str, ...] = ()
    # It chooses by something that names no test: a marker, the last failures, a changed file.
    opaque: bool = False


@dataclass(frozen=True)
class Case:
    """One test, as its runner names it."""

    file: str  # Or its package; "" if the runner does not say.
    name: str  # As its source spells it: no group, parameter or subtest. "" for a whole file.
    full_name: str  # With those.


@dataclass(frozen=True)
class Counts:
    passed: int
    failed: int  # Errors too.
    skipped: int  # Ignored, to-do and expected failures too, but not those that a filter left out.
    deselected: int = 0


@dataclass(frozen=True)
class Report:
    """What a run's own output says of its tests. A list holds only those that it names."""

    runner: str = ""
    counts: Counts | None = None  # None unless the totals of the whole run show.
    failing: tuple[Case, ...] = ()
    passing: tuple[Case, ...] = ()
    skipped: tuple[Case, ...] = ()
    # It failed for want of a dependency, a service or a login.
    setup_fault: bool = False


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
    searched: bool = field(default=False, compare=False)  # Its output went through `grep`.
    # Kept out of the repr, so that a traceback or a log cannot quote a path or a test's name.
    selection: Selection = field(default=Selection(), repr=False, compare=False)
    report: Report = field(default=Report(), repr=False, compare=False)
    # False for a tool that runs none of the project's code: `aws s3 ls`, `python -c "print(1)"`.
    own_code: bool = field(default=True, compare=False)


class Said(StrEnum):
    """As much of a verdict as could be seen, the gravest first."""

    UNPROVEN = "unproven"
    NEEDS_REVIEW = "needs-review"
    # The JSON's `proof` alone, which is the same for the two above.
    NOT_PROVEN = "not-proven"
    # It passed with findings that the agent let through, which only a person may.
    ACCEPTED = "accepted"
    NOTHING_TO_PROVE = "nothing-to-prove"
    PROVEN = "proven"
    # The exit status alone, which is the same for the two above.
    EXIT_ZERO = "exit-zero"


@dataclass(frozen=True)
class Verified:
    """`condensate verify` gave a verdict."""

    said: Said
    refactor: bool  # It was told to ask for no test that fails first.
    narrowed: bool  # It was given particular tests to run.


Change = Edited | Moved | SetAside | Restored
Effect = Change | Ran | Verified
