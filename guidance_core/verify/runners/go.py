"""`go test`."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from guidance_core.lib.text import json_object
from guidance_core.verify.failures import MOST_READ
from guidance_core.verify.projects import (
    ROOT,
    Command,
    Files,
    Project,
    folder_of,
    is_inside,
    join,
    upwards,
)
from guidance_core.verify.results import PASSED, SKIPPED, Outcome, Result, Results, Test
from guidance_core.verify.runners.base import CRASH, Launch, Run, Runner, lines_of

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.M)
# Before 1.24, Go does not put these lines in JSON.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")
_COMPILING = re.compile(r"# (\S+)")
_FRAMING = re.compile(r"\s*(=== |--- )")
_PANIC = re.compile(r"^(panic|fatal error): ", re.M)
_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)


@dataclass
class _Package:
    # Each test's last action.
    actions: dict[str, str] = field(default_factory=dict)
    # By test, and under "" what belongs to none.
    output: dict[str, str] = field(default_factory=dict)
    has_failed: bool = False
    has_ended: bool = False

    def take(self, name: str, action: str, text: str) -> None:
        if text in ("PASS\n", "FAIL\n"):
            self.has_ended = True
        elif text:
            if not _FRAMING.match(text) and len(self.output.get(name, "")) < MOST_READ:
                self.output[name] = self.output.get(name, "") + text
        elif name and action != "output":
            self.actions[name] = action
            if action in ("pass", "skip"):
                self.output.pop(name, None)
        elif action == "fail":
            self.has_failed = True

    @property
    def crashed(self) -> list[str]:
        """The test that panicked, else those that were running."""
        if self.has_ended:
            return []
        failed = [name for name, action in self.actions.items() if action == "fail"]
        if any(_PANIC.search(self.output.get(name, "")) for name in failed):
            top = next(n for n in failed if _PANIC.search(self.output.get(n, ""))).split("/")[0]
            return [name for name in failed if name.split("/")[0] == top][-1:]
        return [name for name, action in self.actions.items() if action in ("run", "cont")]


class Go(Runner):
    family = "go"
    unit_noun = "package"

    def unit_of(self, path: str) -> str:
        return folder_of(path)

    def choice_of(self, test: Test) -> Test:
        return Test(test.unit, "" if self._chooses else test.name.partition("/")[0])

    @property
    def _chooses(self) -> bool:
        return any(re.match("--?run", word) for word in self.command)

    def prepare(self, run: Run) -> Launch:
        start = self.command.index("test") + 1
        # Go wants this option before any other.
        first = "".join(self.command[start : start + 1])
        start += 2 if first == "-C" else first.startswith("-C=")
        module = (run.folder / self.subfolder).resolve()
        rest = [word for word in self.command[start:] if not re.match("--?failfast", word)]
        units, names = run.units, {test.name for test in run.wanted or ()}
        if run.without and not self._chooses:
            # `-skip` came only with Go 1.20.
            units = [run.copy.root / unit for unit in sorted({test.unit for test in run.without})]
            every = {name for unit in units for name in _functions(unit)}
            names = (names if names and all(names) else every) - _left_out(run) or {"$"}
        if names and all(names):
            rest.append(f"-run=^({'|'.join(sorted(names))})$")
        packages = [
            f"./{os.path.relpath(unit, module)}"
            for unit in units
            if _module_of(unit) == _module_of(module)
            and unit.is_relative_to(module)
            and any(unit.glob("*.go"))
        ]
        if packages and self.narrows:
            rest[rest.index("./...") : rest.index("./...") + 1] = packages
        return [*self.command[:start], "-json", "-count=1", *rest], {}

    def read(self, run: Run) -> Results | None:
        packages, errors = _packages(run)
        results, modules = Results(), _modules(run)
        for path, package in packages.items():
            unit, crashed = _folder(path, modules), package.crashed
            for name in package.actions:
                if result := _result(run, unit, package, name, name in crashed):
                    results.add(Test(unit, name), result)
            results.crashed |= {Test(unit, name) for name in crashed}
            if package.actions and not package.has_ended:
                results.cut_short.add(unit)
            elif package.has_failed and "fail" not in package.actions.values():
                outcome = Outcome.FAILED if package.actions else Outcome.UNLOADED
                said = errors.get(path) or "".join(errors.values()) or package.output.get("", "")
                results.add(Test(unit), run.failures.read(said, unit=unit, outcome=outcome))
        for unit in {test.unit for test in run.without}:
            # A subtest's siblings were left out with it, and so was a namesake in this package.
            own = {test.name for test in run.without if test.unit == unit}
            if _left_out(run) & _functions(run.copy.root / unit) - own:
                results.cut_short.add(unit)
        return results if packages else None


def _packages(run: Run) -> tuple[dict[str, _Package], dict[str, str]]:
    """By import path: each package's events, and the compiler's errors."""
    packages: dict[str, _Package] = {}
    errors: dict[str, str] = {}
    compiling = ""
    for line in lines_of(run.log):
        event = json_object(line) if line.startswith("{") else {}
        path, name, action, text = (
            str(event.get(key, "")) for key in ("Package", "Test", "Action", "Output")
        )
        if not_built := _NOT_BUILT.match(line):
            packages.setdefault(not_built[1], _Package()).has_failed = True
        elif path:
            packages.setdefault(path, _Package()).take(name, action, text)
        elif heading := _COMPILING.match(text if event else line):
            compiling = heading[1].removesuffix("_test")
        elif compiling and len(errors.get(compiling, "")) < MOST_READ:
            errors[compiling] = errors.get(compiling, "") + (text if event else line)
    return packages, errors


def _result(run: Run, unit: str, package: _Package, name: str, has_crashed: bool) -> Result | None:
    action, said = package.actions[name], package.output.get(name, "")
    if action in ("pass", "skip"):
        return PASSED if action == "pass" else SKIPPED
    if action != "fail":
        return CRASH if has_crashed else None
    if not said and any(other.startswith(f"{name}/") for other in package.actions):
        # Its subtests have results of their own.
        return PASSED
    kind = "panic" if _PANIC.search(said) else "fail"
    return run.failures.read(said.partition("\ngoroutine ")[0], said, kind, unit)


def _left_out(run: Run) -> set[str]:
    return {test.name.split("/")[0] for test in run.without}


def _functions(package: Path) -> set[str]:
    texts = (file.read_text(errors="replace") for file in package.glob("*_test.go"))
    return {name for text in texts for name in _TEST_FUNCTION.findall(text)}


def _module_of(package: Path) -> Path | None:
    return next((up for up in (package, *package.parents) if (up / "go.mod").exists()), None)


def _modules(run: Run) -> dict[str, str]:
    """Each module's folder, by its name."""
    paths = run.copy.git("ls-files", "-z", "go.mod", "*/go.mod").split("\0")[:-1]
    texts = {path: (run.copy.root / path).read_text(errors="replace") for path in paths}
    found = sorted(texts, key=lambda path: (run.copy.root / path).parent == run.folder)
    return {name: folder_of(path) for path in found for name in _MODULE.findall(texts[path])}


def _folder(package: str, modules: dict[str, str]) -> str:
    module = max((name for name in modules if is_inside(package, name)), key=len, default="")
    return join(modules[module], f".{package.removeprefix(module)}") if module else package


def recognise(command: Command, folder: str, files: Files) -> Runner | None:
    words = [part for word in command for part in re.split("(?<=^-C)=", word)]
    subfolder = next((value for option, value in pairwise(words) if option == "-C"), ROOT)
    verb = words[3:4] if words[1:2] == ["-C"] else words[1:2]
    if Path(command[0]).name != "go" or verb != ["test"]:
        return None
    is_module = any(files.has(up, "go.mod") for up in upwards(join(folder, subfolder)))
    return Go(command, narrows="./..." in command and is_module, subfolder=subfolder)


def projects(files: Files) -> Iterator[Project]:
    for folder in files.folders_with("go.mod"):
        text = files.read(folder, "go.mod")
        needs = {f"./{join(folder, path)}" for path in re.findall(r"=>\s*(\.\S*)", text)}
        if any(files.has(up, "go.work") for up in upwards(folder)):
            # A workspace's modules need not require each other.
            needs |= {
                f"./{other}"
                for other in files.folders_with("go.mod")
                if _is_imported(files, other, folder)
            }
        yield Project(Go.family, folder, ("go", "test", "./..."), needs=frozenset(needs))


def _is_imported(files: Files, module: str, by: str) -> bool:
    name = "".join(_MODULE.findall(files.read(module, "go.mod")))
    own = (path for path in files.paths if path.endswith(".go") and is_inside(path, by))
    return module != by and any(f'"{name}' in files.read(ROOT, path) for path in own)
