"""`go test`."""

import os
import posixpath
import re
from pathlib import Path

from guidance_core.lib.text import json_object
from guidance_core.verify.results import Outcome, Results, Test
from guidance_core.verify.runners.base import Launch, Run, Runner

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.M)
# Before 1.24, Go does not put this line in JSON.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")


class Go(Runner):
    unit_noun = "package"

    def unit_of(self, path: str) -> str:
        return posixpath.dirname(path) or "."

    def prepare(self, run: Run) -> Launch:
        start = self.command.index("test") + 1
        packages = [
            f"./{os.path.relpath(unit, run.folder)}"
            for unit in run.units
            if unit.is_relative_to(run.folder) and any(unit.glob("*.go"))
        ]
        rest = [word for word in self.command[start:] if word != "-failfast"]
        if packages:
            rest[rest.index("./...") : rest.index("./...") + 1] = packages
        return [*self.command[:start], "-json", "-count=1", *rest], {}

    def read(self, run: Run) -> Results | None:
        results, started, failed_packages = Results(), set(), set()
        for line in run.output().splitlines():
            event = json_object(line) if line.startswith("{") else {}
            package, name, action = (event.get(key, "") for key in ("Package", "Test", "Action"))
            if not_built := _NOT_BUILT.match(line):
                failed_packages.add(not_built[1])
            elif name and action == "run":
                started.add(Test(package, name))
            elif name and action in _OUTCOMES:
                results.add(Test(package, name), _OUTCOMES[action])
            elif package and action == "fail":
                failed_packages.add(package)
        # A panic or a time-out ends a test with no result.
        for test in started - results.outcomes.keys():
            results.add(test, Outcome.FAILED if test.unit in failed_packages else Outcome.PASSED)
        for package in failed_packages - {test.unit for test in results.failing}:
            has_run = any(test.unit == package for test in started)
            results.add(Test(package, ""), Outcome.FAILED if has_run else Outcome.UNLOADED)
        module, root = _module(run)
        return (
            Results(
                {
                    Test(_folder(test.unit, module, root), test.name): outcome
                    for test, outcome in results.outcomes.items()
                }
            )
            if results.outcomes or '"Package"' in run.output()
            else None
        )


def _module(run: Run) -> tuple[str, str]:
    """The module's name, and its folder in the project."""
    for folder in (run.folder, *run.folder.parents):
        if folder.is_relative_to(run.copy.root) and (folder / "go.mod").exists():
            found = _MODULE.search((folder / "go.mod").read_text(errors="replace"))
            return found[1] if found else "", os.path.relpath(folder, run.copy.root)
    return "", "."


def _folder(package: str, module: str, root: str) -> str:
    is_own = module and f"{package}/".startswith(f"{module}/")
    return posixpath.normpath(root + package.removeprefix(module)) if is_own else package


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    if Path(command[0]).name != "go" or command[1:2] != ("test",):
        return None
    return Go(command, narrows="./..." in command and not (folder / "go.work").exists())
