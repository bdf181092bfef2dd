"""`cargo test` and nextest. Stable Rust's only report is a line for each test."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from guidance_core.lib.text import ESCAPE_CODE
from guidance_core.verify import junit
from guidance_core.verify.change import Change
from guidance_core.verify.failures import MOST_READ
from guidance_core.verify.kinds import Kind
from guidance_core.verify.projects import (
    ROOT,
    Command,
    Files,
    Project,
    Workspace,
    is_inside,
    join,
    upwards,
)
from guidance_core.verify.results import PASSED, SKIPPED, Results, Test
from guidance_core.verify.runners.base import CRASH, Launch, Run, Runner, lines_of

_TARGET = re.compile(r"\s+(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-\w+\)|Doc-tests (\S+))")
_PLANNED = re.compile(r"running (\d+) tests?$")
_TEST = re.compile(
    r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?"
)
_FAILURE = re.compile(r"---- (.+) stdout ----$")
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")
_SPOILS_THE_LINES = re.compile(
    r"-q|--quiet|-v+|--verbose|--no-?capture|--show-output|--no-fail-fast"
)
_STOPS_EARLY = re.compile(r"--(no-)?fail-fast|--n?ff|--max-fail=.*|--no-?capture")
_HOLDS_A_TEST = re.compile(r"#\[[\w:]*test|cfg\(test|```|include_str!")
_NOISE = re.compile(r"(?m)^note: run with .*\n|^stack backtrace:\n(\s.*\n)*| \(\d+\)(?= panicked)")


@dataclass
class _Target:
    unit: str
    planned: int = 0
    # None for a test that was still running.
    ended: dict[str, str | None] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Cargo(Runner):
    family = "rust"
    builds_itself = True

    def lives_in_source(self, test: Test, change: Change) -> bool:
        modules = (
            Path(file.path.removesuffix("/mod.rs")).stem
            for file in change.of_kind(Kind.SOURCE)
            if not (file.old and file.new)
        )
        return test.unit.endswith(" docs") or any(m in test.name.split("::") for m in modules)

    def prepare(self, run: Run) -> Launch:
        start = self.command.index("test") + 1
        rest = [word for word in self.command[start:] if not _SPOILS_THE_LINES.fullmatch(word)]
        variables = _variables(run)
        if run.without:
            # With one thread, a test is named before it runs, so the one that crashes is known.
            variables["RUST_TEST_THREADS"] = "1"
            skips = [word for test in run.without if test.name for word in ("--skip", test.name)]
            rest += [*(() if "--" in rest else ("--",)), "--exact", *skips] if skips else []
        return [*self.command[:start], "--no-fail-fast", *rest], variables

    def read(self, run: Run) -> Results | None:
        targets, results = _targets(run), Results()
        for target in targets:
            # A doctest's name holds its line, and the order in which tests end is chance.
            for name in sorted(target.ended, key=lambda name: (len(name), name)):
                test, ended = Test(target.unit, _LINE_NUMBER.sub("", name)), target.ended[name]
                if ended is None:
                    results.crashed.add(results.add(test, CRASH))
                elif ended == "FAILED":
                    said = _NOISE.sub("", target.failures.get(name, ""))
                    results.add(test, run.failures.read(_LINE_NUMBER.sub("", said), kind="panic"))
                else:
                    results.add(test, PASSED if ended == "ok" else SKIPPED)
            if sum(map(bool, target.ended.values())) < target.planned:
                results.cut_short.add(target.unit)
                results.crashed.add(Test(target.unit))
        return results if targets else None


class Nextest(Cargo):
    def prepare(self, run: Run) -> Launch:
        start, settings = self.command.index("run") + 1, run.reports / "nextest.toml"
        settings.write_text(f"[profile.default.junit]\npath = '{run.reports}/junit.xml'\n")
        rest = [word for word in self.command[start:] if not _STOPS_EARLY.fullmatch(word)]
        options = ("--no-fail-fast", f"--tool-config-file=condensate:{settings}")
        return [*self.command[:start], *options, *rest], _variables(run)

    def read(self, run: Run) -> Results | None:
        # A project's own settings may send the report elsewhere.
        files = [*run.reports.glob("junit.xml")] or run.copy.written_files("*nextest/*.xml")
        return junit.read(files, run.failures, Test)


def _variables(run: Run) -> dict[str, str]:
    return {
        "CARGO_TARGET_DIR": str(run.cache / "target"),
        "CARGO_TERM_VERBOSE": "false",
        "CARGO_TERM_QUIET": "false",
        "RUST_BACKTRACE": "0",
        "RUST_TEST_NOCAPTURE": "0",
    }


def _targets(run: Run) -> list[_Target]:
    targets: list[_Target] = []
    failing = ""
    for raw in lines_of(run.log):
        line = ESCAPE_CODE.sub("", raw)
        if found := _TARGET.match(line):
            file, binary, documented = found.groups()
            targets.append(_Target(f"{documented} docs" if documented else f"{binary} {file}"))
            failing = ""
        elif not targets:
            continue
        elif found := _FAILURE.match(line):
            failing = found[1]
        elif line.startswith("test result: ") or line == "failures:\n":
            failing = ""
        elif failing:
            said = targets[-1].failures.get(failing, "")
            # The panic comes after all that the test printed.
            targets[-1].failures[failing] = (
                line if " panicked at " in line else (said + line)[:MOST_READ]
            )
        elif found := _PLANNED.match(line):
            targets[-1].planned += int(found[1])
        elif found := _TEST.match(line):
            targets[-1].ended[found[1]] = found[2]
    return targets


def recognise(command: Command, folder: str, files: Files) -> Runner | None:
    if Path(command[0]).name != "cargo":
        return None
    verbs = [word for word in command[1:] if word[:1] not in "+-"]
    if verbs[:2] == ["nextest", "run"]:
        return Nextest(command)
    return Cargo(command) if verbs[:1] == ["test"] else None


def projects(files: Files) -> Iterator[Project]:
    whole = ("cargo", "test", "--workspace")
    for folder in files.folders_with("Cargo.toml"):
        manifest, top = _manifest(files, folder), _top(files, folder)
        name = str(manifest.get("package", {}).get("name", ""))
        # Wherever they are listed, and whichever name they are given there.
        text = files.read(folder, "Cargo.toml")
        needs = {f"./{join(folder, path)}" for path in re.findall(r'\bpath *= *"([^"]+)"', text)}
        needs |= set(re.findall(r"[\w-]+", text))
        yield Project(
            Cargo.family,
            folder,
            whole if name and _has_tests(files, folder) else (),
            name=name,
            needs=frozenset(needs if name else ()),
            workspace=Workspace(top, whole, ("cargo", "test")),
            selector=("-p", name) if name else (),
        )


def _has_tests(files: Files, folder: str) -> bool:
    """A crate with none, such as a fuzzer's, may need a toolchain that nobody has installed."""
    own = (path for path in files.paths if path.endswith(".rs") and is_inside(path, folder))
    return any(_HOLDS_A_TEST.search(files.read(ROOT, path)) for path in own)


def _top(files: Files, folder: str) -> str:
    for up in upwards(folder):
        if (workspace := _manifest(files, up).get("workspace")) is not None:
            left_out = (join(up, str(path)) for path in workspace.get("exclude", ()))
            return folder if any(fnmatchcase(folder, f"{path}*") for path in left_out) else up
    return folder


def _manifest(files: Files, folder: str) -> dict[str, dict[str, Any]]:
    try:
        tables = tomllib.loads(files.read(folder, "Cargo.toml"))
    except tomllib.TOMLDecodeError:
        return {}
    return {name: table for name, table in tables.items() if isinstance(table, dict)}
