"""Run the tests of each tree, as few of them and as seldom as the verdict allows."""

import hashlib
import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_core.lib.text import count, plain
from guidance_core.verify.change import Change, Tree
from guidance_core.verify.launching import launch
from guidance_core.verify.results import WHOLE_COMMAND, Outcome, Results, Test
from guidance_core.verify.runners import Runner
from guidance_core.verify.runners.base import Run

# The units to run, or None for the whole suite.
Units = frozenset[str] | None

_RESULT_SECONDS = 24 * 3600
_MOST_UNITS = 200
_LINES_SHOWN = 15
_LIBRARY = re.compile(r"node_modules|/python\d|/usr/")


@dataclass
class Trials:
    change: Change
    runner: Runner
    # Where the command runs, below the project's root.
    place: Path
    cache: Path
    seconds: float
    progress: Callable[[str], None]
    # Only exit statuses are known. The first run decides.
    is_coarse: bool | None = None
    _known: dict[tuple[str, Units], Results] = field(default_factory=dict)

    def results(self, tree: Tree, units: Collection[str] | None = None) -> Results:
        """Results that cover at least these units."""
        wanted, tree_id = self._narrowed(units), self.change.trees[tree]
        if wanted == frozenset():
            return Results()
        for (known_id, ran), results in self._known.items():
            if known_id == tree_id and (ran is None or (wanted is not None and wanted <= ran)):
                return results
        is_base = tree_id == self.change.trees[Tree.BASE]
        results = self._of_base(tree, wanted) if is_base else self._run(tree, wanted)
        self._known[tree_id, wanted] = results
        return results

    def again(self, tree: Tree, units: Collection[str] | None) -> Results:
        return self._run(tree, self._narrowed(units), "again: ")

    def _narrowed(self, units: Collection[str] | None) -> Units:
        if units is None or (units and (self.is_coarse or not self.runner.narrows)):
            return None
        return None if "" in units or len(units) > _MOST_UNITS else frozenset(units)

    def _of_base(self, tree: Tree, units: Units) -> Results:
        copy = self.change.copy
        stamps = [(path, _stamp(copy.repository.root / path)) for path in copy.carried]
        key = (self.change.trees[tree], self.runner.command, str(self.place), stamps)
        name = hashlib.sha256(repr((key, units and sorted(units))).encode()).hexdigest()
        file = self.cache / f"{name}.json"
        with suppress(FileNotFoundError):
            if file.stat().st_mtime > time.time() - _RESULT_SECONDS:
                self.progress(f"{tree.value}: as in an earlier run")
                rows = json.loads(file.read_text())
                return Results({Test(unit, name): Outcome(ended) for unit, name, ended in rows})
        results = self._run(tree, units)
        if results.ran_a_test:
            write_private(file, json.dumps([(*t, ended) for t, ended in results.outcomes.items()]))
        return results

    def _run(self, tree: Tree, units: Units, heading: str = "") -> Results:
        copy = self.change.copy
        if self._known or tree is not Tree.CHANGED:
            copy.become(self.change.trees[tree])
        reports = copy.scratch / "reports"
        shutil.rmtree(reports, ignore_errors=True)
        reports.mkdir()
        run = Run(copy, copy.root / self.place, reports, self.cache, units)
        if units is not None and not run.units:
            return Results()
        scope = "" if units is None else f" ({count(len(run.units), self.runner.unit_noun)})"
        self.progress(f"Running {heading}{tree.value}{scope}")
        command, variables = self.runner.prepare(run)
        try:
            status = launch(copy, command, run.folder, variables, run.log, self.seconds)
        except subprocess.TimeoutExpired:
            raise Refused(
                f"The tests of {tree.value} did not end within {self.seconds:g} seconds. "
                "Raise --timeout, or give a narrower command."
            ) from None
        return self._read(run, status, is_narrowed=units is not None)

    def _read(self, run: Run, status: int, *, is_narrowed: bool) -> Results:
        found = self.runner.read(run)
        if self.is_coarse is None:
            # A runner that we know has failed to start if it reports nothing and fails.
            self.is_coarse = found is None and (type(self.runner) is Runner or not status)
        elif self.is_coarse and found is not None and type(self.runner) is not Runner:
            raise Refused(
                "With the change, the test runner exits before it reports on any test. "
                "Find what ends it early."
            )
        results = Results() if self.is_coarse or found is None else found
        lines = run.output()[-200_000:].strip().splitlines()
        folders = [f"/{Path(path).name}/" for path in run.copy.withheld]
        own_lines = [line for line in lines if not _LIBRARY.search(line)]
        results.names_withheld = any(folder in line for folder in folders for line in own_lines)
        shown = "\n".join(f"  {plain(line)[:200]}" for line in lines[-_LINES_SHOWN:])
        results.last_lines = shown.replace(str(run.copy.root), ".")
        if self.is_coarse and status in (126, 127):
            raise Refused(
                f"The command could not start. Install what it needs.\n{results.last_lines}"
            )
        if self.is_coarse:
            results.add(WHOLE_COMMAND, Outcome.FAILED if status else Outcome.PASSED)
        elif status and not results.failing and not results.outcomes:
            # A runner that wrote an empty report has found no tests, which is no failure.
            if found is None:
                results.add(WHOLE_COMMAND, Outcome.UNLOADED)
        elif status and not results.failing and not is_narrowed:
            results.add(WHOLE_COMMAND, Outcome.FAILED)
        return results


def _stamp(path: Path) -> list[int]:
    """Changes when a package is installed or removed."""
    folders = (path, *path.glob("lib/python*/site-packages"))
    return [folder.lstat().st_mtime_ns for folder in folders]
