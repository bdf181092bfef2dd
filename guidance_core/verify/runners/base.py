"""What every runner is given, and the runner for a command that we do not know."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object
from guidance_core.verify import junit
from guidance_core.verify.change import Change
from guidance_core.verify.copies import Copy
from guidance_core.verify.failures import Failures
from guidance_core.verify.kinds import Kind
from guidance_core.verify.results import Outcome, Result, Results, Test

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
    # The family of languages that it tests. Empty if the command could test any.
    family: ClassVar[str] = ""
    # Whether it can name the tests that it does not run.
    lists: ClassVar[bool] = False
    unit_noun: ClassVar[str] = "file"

    @property
    def is_known(self) -> bool:
        return bool(self.family)

    def unit_of(self, path: str) -> str:
        return path

    def choice_of(self, test: Test) -> Test:
        """The least that must be asked for to run this test."""
        return Test(test.unit)

    def lives_in_source(self, test: Test, change: Change) -> bool:
        """Such as a doctest, which goes with its function."""
        return any(file.path == test.unit for file in change.of_kind(Kind.SOURCE, Kind.COMMENTS))

    def prepare(self, run: Run) -> Launch:
        def spelled(tests: frozenset[Test]) -> list[tuple[str, str]]:
            return [(str(run.copy.root / test.unit), test.name) for test in tests]

        wanted = None if run.wanted is None else spelled(run.wanted)
        choice = {"wanted": wanted, "lists": run.lists, "without": spelled(run.without)}
        (run.reports / "choice.json").write_text(json.dumps(choice))
        options = f"{os.environ.get('PYTEST_ADDOPTS', '')} -p condensate_verify_pytest"
        return list(self.command), {"PYTEST_ADDOPTS": options}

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
