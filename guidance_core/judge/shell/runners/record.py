"""What Condensate knows of one family of test runners."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from guidance_core.judge.shell.effects import Case

SOME = r"[1-9]\d*"

Status = Literal["passing", "failing", "skipped"]
Mention = tuple[Status, Case]
# What an argument chooses: a path and a test's name. Either may be "".
Choice = tuple[str, str]


def as_path(word: str) -> Choice:
    return word, ""


@dataclass(frozen=True)
class Options:
    """How a runner is told which tests to run. Each text is a list of options."""

    names: str = ""  # The value is a name, or a regular expression for names.
    expressions: str = ""  # The value is names joined by `and`, `or` and `not`.
    paths: dict[str, str] = field(default_factory=dict)  # Each with a template for its value.
    excluded: str = ""
    opaque: str = ""  # The value names no test.
    opaque_flags: str = ""
    values: str = ""  # The value chooses nothing.
    flags: str = ""  # These take no value, whatever they mean to other tools.
    subcommands: str = ""
    operand: Callable[[str], Choice] = as_path
    default_path: str = ""  # What it runs when given no path, unless that is everything.


@dataclass(frozen=True)
class Runner:
    """Patterns match at the start of a line, stripped of colour and indentation."""

    name: str
    summaries: dict[str, tuple[str, ...]]  # By verdict, as in `tables/summaries.py`.
    commands: str = ""  # Leading words, with commas between commands.
    # One line for each way to fail. If a `grep` that would keep them all is silent, the run passed.
    failure_lines: tuple[str, ...] = ()
    void_statuses: tuple[int, ...] = ()  # Exit statuses that mean that no test ran.
    # The counts of a whole run. A group is named for what it counts, or is a `tally` such as
    # "1 failed, 2 passed".
    totals: tuple[str, ...] = ()
    subtotal: str = ""  # The counts of one package.
    lists_all: str = ""  # With this line every test is named, so the names can be counted.
    miscounts: str = ""  # With this line the counts do not add up to the tests.
    last_line: str = ""  # Ends a run's output, and so parts it from the next run's.
    # Reads the tests' names from lines that keep their indentation.
    cases: Callable[[list[str]], Iterable[Mention]] | None = None
    options: Options = field(default_factory=Options)
    per_package: bool = False  # It reports on each package, and the last may have no tests.
    faults_stand: bool = False  # A passing summary may follow a fault, and does not undo it.
    totals_span_lines: bool = False  # A filter may drop a part of them.
    skips_unchosen: bool = False  # It calls the tests that a filter left out skipped.


class Outline:
    """The groups that enclose a line of an indented list of tests."""

    def __init__(self, margin: int, step: int) -> None:
        self.margin, self.step = margin, step
        self.groups: list[str] = []

    def enter(self, line: str, title: str) -> str:
        """The line's full name, or "" if it is off the outline or its groups were cut off."""
        depth, rest = divmod(len(line) - len(line.lstrip()) - self.margin, self.step)
        if rest or not 0 <= depth <= len(self.groups):
            return ""
        self.groups[depth:] = [title]
        return " > ".join(self.groups)
