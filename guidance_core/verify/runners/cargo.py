"""`cargo test`. Stable Rust has no report but its harness's line for each test."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.lib.text import ESCAPE_CODE
from guidance_core.verify.change import Change
from guidance_core.verify.failures import MOST_READ
from guidance_core.verify.results import PASSED, SKIPPED, Results, Test
from guidance_core.verify.runners.base import CRASH, Launch, Run, Runner, lines_of

_TARGET = re.compile(r"\s+(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-\w+\)|Doc-tests (\S+))")
_PLANNED = re.compile(r"running (\d+) tests?$")
_TEST = re.compile(
    r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?"
)
_FAILURE = re.compile(r"---- (.+) stdout ----$")
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")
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

    def lives_in_source(self, test: Test, change: Change) -> bool:
        return test.unit.endswith(" docs") or any(
            not file.new and Path(file.path).stem in test.name.split("::") for file in change.files
        )

    def prepare(self, run: Run) -> Launch:
        start = self.command.index("test") + 1
        # The quiet format names no test that passes.
        rest = [w for w in self.command[start:] if w not in ("-q", "--quiet", "--no-fail-fast")]
        variables = {"CARGO_TARGET_DIR": str(run.cache / "target"), "RUST_BACKTRACE": "0"}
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


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    return Cargo(command) if Path(command[0]).name == "cargo" and "test" in command[1:3] else None
