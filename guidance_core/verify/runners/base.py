"""What every runner is given, and the runner for a command that we do not know."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object
from guidance_core.verify import junit, python_imports
from guidance_core.verify.change import Change
from guidance_core.verify.copies import Copy
from guidance_core.verify.failures import Failures
from guidance_core.verify.kinds import Kind
from guidance_core.verify.results import Outcome, Result, Results, Test
from guidance_core.verify.steps import Step

INJECTED = Path(__file__).resolve().parents[1] / "inject"
CRASH = Result(Outcome.FAILED, ("crash",), "It was still running when the runner ended.")
_LONGEST_LINE = 200_000

Launch = tuple[list[str], dict[str, str]]


@dataclass(frozen=True)
class Run:
    copy: Copy
    folder: Path
    # An empty folder for the runner's reports.
    reports: Path
    cache: Path
    # Each is a `Runner.choice_of` some test. None is the whole suite.
    wanted: frozenset[Test] | None
    # The tests that are not wanted are to be named all the same.
    lists: bool = False
    # These have crashed the runner.
    without: frozenset[Test] = frozenset()
    # Words of the command that name tests which this tree does not have.
    lacks: frozenset[str] = frozenset()

    @property
    def units(self) -> list[Path]:
        """Those wanted that this tree has."""
        paths = (self.copy.root / unit for unit in sorted({t.unit for t in self.wanted or ()}))
        return [path for path in paths if path.exists()]

    @property
    def log(self) -> Path:
        return self.reports / "output"

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.copy.root, self.folder)

    def write_choice(self) -> None:
        """For the code in `inject/`."""

        def spelled(tests: frozenset[Test]) -> list[tuple[str, str]]:
            return [(str(self.copy.root / test.unit), test.name) for test in tests]

        wanted = None if self.wanted is None else spelled(self.wanted)
        choice = {"wanted": wanted, "lists": self.lists, "without": spelled(self.without)}
        (self.reports / "choice.json").write_text(json.dumps(choice))

    def test(self, file: str, name: str) -> Test:
        root = f"{self.copy.root}/"
        # A parameter may hold a path, and the copy's means nothing to a reader.
        return Test(file.removeprefix(root), name.replace(root, ""))


@dataclass(frozen=True)
class Runner:
    """Any command. It may start pytest, write JUnit XML, or give only its exit status."""

    command: tuple[str, ...]
    # Whether it can be told to run some units alone, and no test that the command leaves out.
    narrows: bool = False
    # Whether it can name the tests that it does not run.
    lists: bool = False
    # Where the project is, if the command names a folder.
    subfolder: str = "."
    # The linters that the command would start too. Each is judged by itself.
    checks: tuple[Step, ...] = ()
    # The family of languages that it tests. Empty if the command could test any.
    family: ClassVar[str] = ""
    # A suite that is quicker than this is run whole in place of a list.
    lists_after_seconds: ClassVar[float] = 0
    # It needs no build output that the copy lacks.
    builds_itself: ClassVar[bool] = False
    unit_noun: ClassVar[str] = "file"

    @property
    def is_known(self) -> bool:
        return bool(self.family)

    def unit_of(self, path: str) -> str:
        return path

    def choice_of(self, test: Test) -> Test:
        """The least that must be asked for to run this test."""
        return Test(test.unit)

    def hides_tests(self, text: str) -> bool:
        """Whether a file of this text may have tests that only a run can name."""
        return "subtest" in text.lower()

    def lives_in_source(self, test: Test, change: Change) -> bool:
        """Whether it came or went with its code, as a doctest does with its function."""
        name = re.compile(rf"\b{re.escape(test.name.rpartition('.')[2])}\b")
        return any(
            not (name.search(change.text(file.old)) and name.search(change.text(file.new)))
            for file in change.of_kind(Kind.SOURCE)
            if file.path == test.unit
        )

    def prepare(self, run: Run) -> Launch:
        run.write_choice()
        if not self.is_known:
            python_imports.keep_ours_in_scripts(run.copy)
        options = f"{os.environ.get('PYTEST_ADDOPTS', '')} -p condensate_verify_pytest"
        variables = {"PYTEST_ADDOPTS": options}
        # A Makefile may expect the project's environment to be active.
        venv = next(
            (up / ".venv/bin" for up in (run.folder, run.copy.root) if (up / ".venv").exists()),
            None,
        )
        if venv and not self.is_known:
            variables["PATH"] = os.pathsep.join([str(venv), *os.get_exec_path()])
        return list(self.command), variables

    def read(self, run: Run) -> Results | None:
        """None if nothing reported on tests."""
        if (results := read_rows(run)) or self.is_known:
            return results
        words = (word.rpartition("=")[2] for word in self.command)
        named = (run.folder / word for word in words if word.endswith(".xml"))
        started = (run.reports / "choice.json").stat().st_mtime_ns
        files = {*run.copy.written_files("*.xml"), *named}
        fresh = [file for file in files if file.is_file() and file.stat().st_mtime_ns >= started]
        return junit.read(sorted(fresh), run.failures)


def lines_of(file: Path) -> Iterator[str]:
    """A longer line comes in pieces, so that no output can fill the memory."""
    with file.open(errors="replace", newline="\n") as lines:
        yield from iter(partial(lines.readline, _LONGEST_LINE), "")


def read_rows(run: Run) -> Results | None:
    """What the reporters in `inject/` wrote: a file for each process, and a line for each event."""
    files = sorted(run.reports.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns)
    results = Results()
    for file in files:
        running: set[Test] = set()
        has_ended = False
        for line in lines_of(file):
            row = json_object(line)
            test, event = run.test(row.get("file", ""), row.get("name", "")), row.get("event")
            if event == "started":
                running.add(test)
            elif event == "paused":
                running.discard(test)
            elif event == "cut short":
                results.cut_short.add(test.unit)
            elif event == "ended":
                has_ended = True
                results.status_cleared |= bool(row.get("cleared"))
            elif event in tuple(Outcome):
                running.discard(test)
                results.add(test, _result(run, Outcome(event), row))
            elif line.endswith("\n"):
                raise Refused(
                    f"The runner's report does not parse: a line of it begins {line[:40]!r}. "
                    "See that no test writes to files that it did not open."
                )
        results.crashed |= {results.add(test, CRASH) for test in running}
        if running or not has_ended:
            results.cut_short.add("")
    return results if files else None


def _result(run: Run, outcome: Outcome, row: dict[str, str]) -> Result:
    if outcome not in (Outcome.FAILED, Outcome.UNLOADED):
        return Result(outcome)
    message, trace, kind = (row.get(key) or "" for key in ("message", "trace", "kind"))
    return run.failures.read(message, trace, kind, outcome=outcome)
