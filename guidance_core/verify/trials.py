"""Run one suite on a tree, and read how each test ended."""

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.path_kinds import is_test
from guidance_core.lib.text import count, one_line
from guidance_core.verify import additions, process
from guidance_core.verify.builds import Builds
from guidance_core.verify.change import Change, ChangedFile, Tree
from guidance_core.verify.failures import LINES_KEPT, first_lines, readable_lines
from guidance_core.verify.languages import language_of
from guidance_core.verify.launching import launch
from guidance_core.verify.results import PASSED, WHOLE_COMMAND, Outcome, Result, Results, Test
from guidance_core.verify.runners import Runner
from guidance_core.verify.runners.base import Run
from guidance_core.verify.suites import Suite

# The tests to run, or None for the whole suite.
Wanted = frozenset[Test] | None

_LINES_SHOWN = 15
_MOST_CRASHES = 10
# A fix may end an endless loop. The old source gets this long, and this many times the first run.
_PATIENCE_SECONDS, _PATIENCE_FACTOR = 10, 2
_FIRST_ERROR = re.compile(r"(?im)^\W*(error\b|\w*Error\b|E  |not ok\b|fail(ed|ure)?\b)")
_KNOCK_OUT_SECONDS, _KNOCK_OUT_FACTOR = 5, 4


@dataclass
class Trials:
    change: Change
    suite: Suite
    cache: Path
    seconds: float
    progress: Callable[[str], None]
    # These tests stand for the whole suite.
    only: Wanted = None
    # Only exit statuses are known. The first run decides.
    is_coarse: bool | None = None
    first_seconds: float | None = None
    # How long the last run that was ended had been at one test.
    _quiet_seconds: float = 0
    # The seconds of the longest run of each choice of tests.
    _longest: dict[Wanted, float] = field(default_factory=dict)

    @property
    def runner(self) -> Runner:
        return self.suite.runner

    @property
    def lists(self) -> bool:
        is_slow = (self.first_seconds or 0) >= self.runner.lists_after_seconds
        return self.runner.lists and is_slow and self.only is None

    @cached_property
    def tests(self) -> list[ChangedFile]:
        """The changed tests that may be this suite's."""
        return [] if self.suite.is_check else list(filter(self._is_own, self.change.tests))

    @cached_property
    def added(self) -> frozenset[Test] | None:
        """The new tests, if the old ones are as they were. Two trees then answer for four."""
        return additions.added_tests(self.change, self.tests) if self.runner.narrows else None

    def is_added(self, test: Test) -> bool:
        parts = self.runner.choice_of(test).name.split("::")
        names = ("::".join(parts[:length]) for length in range(len(parts) + 1))
        return bool(self.added) and any(Test(test.unit, n) in (self.added or ()) for n in names)

    @property
    def trees(self) -> dict[Tree, str]:
        trees = self.change.trees
        old = trees[Tree.WITHOUT_FIX if self.tests else Tree.BASE]
        two = {tree: old if tree.has_old_source else trees[Tree.CHANGED] for tree in Tree}
        return trees if self.tests and self.added is None else two

    def run(
        self, tree: Tree, wanted: Wanted, *, lists: bool = False, again: bool = False
    ) -> Results:
        """After a crash it runs on, without the test that crashed."""
        root, wanted = self.change.copy.root, self.only if wanted is None else wanted
        reports = self.change.copy.scratch / "reports"
        run = Run(self.change.copy, root / self.suite.folder, reports, self.cache, wanted, lists)
        results = self._attempt(tree, run, "again: " if again else "")
        while results.crashed - run.without and len(run.without) < _MOST_CRASHES:
            run = replace(run, without=run.without | results.crashed)
            rest = self._attempt(tree, run, "on after a crash: ")
            earlier = {
                test: r for test, r in results.tests.items() if r.outcome is not Outcome.UNSEEN
            }
            results = replace(rest, tests=results.tests | rest.tests | earlier)
        return results

    def run_knock_out(self, tree: str, wanted: Wanted) -> Results | None:
        """None past its time limit. Code that has lost a part may loop, or eat memory."""
        copy = self.change.copy
        run = Run(copy, copy.root / self.suite.folder, copy.scratch / "reports", self.cache, wanted)
        copy.become(tree)
        if failed := self._build(run, tree):
            return failed
        usual = self._longest.get(wanted) or max(self._longest.values(), default=0)
        limit = min(_KNOCK_OUT_SECONDS + _KNOCK_OUT_FACTOR * usual, self.seconds)
        status = self._launch(run, limit, process.within_memory())
        return None if status is None else self._read(run, status)

    def _attempt(self, tree: Tree, run: Run, heading: str) -> Results:
        run.copy.become(self.trees[tree])
        lacks = self._named_but_absent(run)
        has_none = run.wanted is not None and not run.units and not run.lists
        if lacks is None or has_none or not run.folder.is_dir():
            self.is_coarse = bool(self.is_coarse)
            return Results()
        run = replace(run, lacks=lacks)
        version = self.change.trees[Tree.BASE if tree.has_old_source else Tree.CHANGED]
        if failed := self._build(run, version):
            return failed
        scope = "" if run.wanted is None else f" ({count(len(run.units), self.runner.unit_noun)})"
        shown = Tree.WITHOUT_FIX if self.added and tree is Tree.BASE else tree
        self.progress(f"Running {heading}{shown.value}{scope}")
        patience = self.seconds
        if tree.has_old_source and self.first_seconds is not None:
            patience = min(_PATIENCE_SECONDS + _PATIENCE_FACTOR * self.first_seconds, patience)
        while (status := self._launch(run, patience)) is None:
            found = self.runner.read(run) if tree.has_old_source else None
            if found and found.crashed and self._quiet_seconds > patience / 2:
                return found
            if patience >= self.seconds:
                raise Refused(self._too_slow(tree, run))
            patience = min(2 * patience, self.seconds)
            run.copy.become(self.trees[tree])
            self._build(run, version)
        return self._read(run, status)

    def _build(self, run: Run, version: str) -> Results | None:
        """What stands for the run, if a build has failed."""
        run.reports.mkdir(exist_ok=True)
        builds = Builds(run.copy, self.seconds, self.progress)
        if builds.provide(self.suite.builds, version, run.log):
            return None
        self.is_coarse = bool(self.is_coarse)
        return Results({WHOLE_COMMAND: _not_started(run)}, last_lines=_last_lines(run))

    def _is_own(self, file: ChangedFile) -> bool:
        language = language_of(file.path)
        if self.runner.is_known and language and language.family != self.runner.family:
            return False
        # From outside its folder, only settings and shared helpers reach it.
        folder = os.path.normpath(f"/{self.suite.folder}/{self.runner.subfolder}")
        common = os.path.commonpath([folder, f"/{file.path}"])
        top, _, rest = os.path.relpath(f"/{file.path}", common).partition("/")
        return common == folder or not rest or is_test(f"{top}/")

    def _named_but_absent(self, run: Run) -> frozenset[str] | None:
        """The command's words for new tests, which this tree lacks. None if it names no other."""
        new = [f"{file.path}/" for file in self.change.tests if not file.old]
        paths = {word: word.partition("::")[0] for word in self.runner.command if word[:1] != "-"}
        present = [path for path in paths.values() if os.access(run.folder / path, os.F_OK)]
        lacks = frozenset(
            word
            for word, path in paths.items()
            if path not in present
            and any(
                file.startswith(
                    f"{os.path.normpath(run.folder.relative_to(run.copy.root) / path)}/"
                )
                for file in new
            )
        )
        names_another = any(is_test(path) or is_test(f"{path}/") for path in present)
        return lacks if names_another or not lacks else None

    def _launch(self, run: Run, seconds: float, wrapper: Sequence[str] = ()) -> int | None:
        """The exit status, or None past the time limit."""
        shutil.rmtree(run.reports, ignore_errors=True)
        run.reports.mkdir()
        command, variables = self.runner.prepare(run)
        command = self.suite.step.argv([word for word in command if word not in run.lacks])
        started, start = time.monotonic(), run.copy.root / self.suite.start
        try:
            return launch(run.copy, command, start, variables, run.log, seconds, wrapper)
        except process.TimedOut as error:
            self._quiet_seconds = error.quiet_seconds
            return None
        finally:
            took = time.monotonic() - started
            self.first_seconds = self.first_seconds or took
            if not wrapper and took < seconds:
                self._longest[run.wanted] = max(took, self._longest.get(run.wanted, 0))

    def _too_slow(self, tree: Tree, run: Run) -> str:
        running = sorted((self.runner.read(run) or Results()).crashed)
        culprit = f" {one_line(str(running[0]))} was still running." if running else ""
        return (
            f"The tests of {tree.value} did not end within {self.seconds:g} seconds.{culprit} "
            f"Mend what hangs, raise --timeout, or give a narrower command.\n{_last_lines(run)}"
        ).rstrip()

    def _read(self, run: Run, status: int) -> Results:
        found = self.runner.read(run)
        if self.is_coarse is None:
            # A runner that we know has failed to start if it reports nothing.
            self.is_coarse = found is None and not self.runner.is_known
        elif self.is_coarse and found and found.tests:
            raise Refused(
                "With the change, the command ends before it reports on any test. "
                "Find what ends it early."
            )
        results = Results() if self.is_coarse or found is None else found
        results.last_lines = _last_lines(run)
        results.rebuilt = {
            path
            for path in run.copy.withheld
            if self.runner.builds_itself or (run.copy.root / path).exists()
        }
        if self.is_coarse and status in (126, 127):
            raise Refused(
                f"The command could not start. Install what it needs.\n{results.last_lines}"
            )
        red = Result(Outcome.FAILED, text=first_lines(_cause(run)))
        if self.is_coarse:
            results.add(WHOLE_COMMAND, red if status else PASSED)
        elif found is None or (results.cut_short and not results.tests):
            results.add(WHOLE_COMMAND, _not_started(run))
        # Part of a suite may miss a threshold of coverage, and to find no tests is no failure.
        elif status and results.tests and run.wanted is None and not results.explains_status:
            results.add(WHOLE_COMMAND, red)
        return results


def _last_lines(run: Run) -> str:
    lines = readable_lines(process.tail(run.log).replace(f"{run.copy.root}/", ""))
    return "\n".join(f"  {line}" for line in lines[-_LINES_SHOWN:])


def _cause(run: Run) -> str:
    """The output from its first error, else its end."""
    output = process.tail(run.log).replace(f"{run.copy.root}/", "")
    error = _FIRST_ERROR.search(output)
    return output[error.start() :] if error else "\n".join(readable_lines(output)[-LINES_KEPT:])


def _not_started(run: Run) -> Result:
    said = _cause(run).strip() or "It ended with no report."
    return run.failures.read(said, outcome=Outcome.UNLOADED)
