"""`cargo test`. Stable Rust has no report but its harness's line for each test."""

import re
from pathlib import Path

from guidance_core.lib.text import ESCAPE_CODE
from guidance_core.verify.results import Outcome, Results, Test
from guidance_core.verify.runners.base import Launch, Run, Runner

_TARGET = re.compile(r"\s+(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-\w+\)|Doc-tests (\S+))")
_RESULT = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")
_CRASH = re.compile(r"\s*process didn't exit successfully: .*\(signal: ")
_OUTCOMES = {"ok": Outcome.PASSED, "FAILED": Outcome.FAILED, "ignored": Outcome.SKIPPED}


class Cargo(Runner):
    def prepare(self, run: Run) -> Launch:
        start = self.command.index("test") + 1
        # The quiet format names no test that passes.
        rest = [w for w in self.command[start:] if w not in ("-q", "--quiet", "--no-fail-fast")]
        command = [*self.command[:start], "--no-fail-fast", *rest]
        return command, {"CARGO_TARGET_DIR": str(run.cache / "target")}

    def read(self, run: Run) -> Results | None:
        results, unit = Results(), ""
        for line in ESCAPE_CODE.sub("", run.output()).splitlines():
            if target := _TARGET.match(line):
                file, binary, documented = target.groups()
                unit = f"{documented} docs" if documented else f"{binary} {file}"
            elif unit and (result := _RESULT.match(line)):
                results.add(Test(unit, _LINE_NUMBER.sub("", result[1])), _OUTCOMES[result[2]])
            elif unit and _CRASH.match(line):
                results.add(Test(unit, ""), Outcome.UNLOADED)
        return results if unit else None


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    return Cargo(command) if Path(command[0]).name == "cargo" and "test" in command[1:3] else None
