"""What every runner is given, and the reports that any command may write."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError

from junitparser import JUnitXml, JUnitXmlError

from guidance_core.verify.copies import Copy
from guidance_core.verify.results import Outcome, Results, Test

INJECTED = Path(__file__).resolve().parents[1] / "inject"
Launch = tuple[list[str], dict[str, str]]


@dataclass(frozen=True)
class Run:
    copy: Copy
    folder: Path
    # An empty folder for the runner's reports.
    reports: Path
    cache: Path
    wanted: frozenset[str] | None

    @property
    def units(self) -> list[Path]:
        """Those wanted that this tree has."""
        paths = (self.copy.root / unit for unit in sorted(self.wanted or ()))
        return [path for path in paths if path.exists()]

    @property
    def log(self) -> Path:
        return self.reports / "output"

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def test(self, file: str, name: str) -> Test:
        # A parameter may hold a path, and the copy's means nothing to a reader.
        return Test(os.path.relpath(file, self.copy.root), name.replace(f"{self.copy.root}/", ""))


@dataclass(frozen=True)
class Runner:
    """Any command. It may start pytest, write JUnit XML, or give only its exit status."""

    command: tuple[str, ...]
    # Whether it can be told to run some units alone, and no test that the command leaves out.
    narrows: bool = False
    unit_noun = "file"

    def unit_of(self, path: str) -> str:
        return path

    def prepare(self, run: Run) -> Launch:
        options = f"{os.environ.get('PYTEST_ADDOPTS', '')} -p condensate_verify_pytest"
        return list(self.command), {"PYTEST_ADDOPTS": options}

    def read(self, run: Run) -> Results | None:
        """None if nothing reported on tests."""
        return read_rows(run) or self._read_junit(run)

    def _read_junit(self, run: Run) -> Results | None:
        named = (word.rpartition("=")[2] for word in self.command if word.endswith(".xml"))
        files = {*run.copy.written_files("*.xml"), *(run.folder / name for name in named)}
        started = run.reports.stat().st_mtime_ns
        results = None
        for file in sorted(files):
            try:
                is_fresh = file.stat().st_mtime_ns >= started
                report = JUnitXml.fromfile(str(file)) if is_fresh else None
            except (OSError, ParseError, JUnitXmlError):
                continue
            for suite in report or ():
                results = results or Results()
                for case in suite:
                    name = ".".join(filter(None, (case.classname or suite.name, case.name)))
                    passed = Outcome.SKIPPED if case.is_skipped else Outcome.PASSED
                    failed = case.is_failure or case.is_error
                    results.add(Test("", name), Outcome.FAILED if failed else passed)
        return results


def read_rows(run: Run) -> Results | None:
    """What our pytest plugin and our reporter for Node wrote."""
    results, files = Results(), sorted(run.reports.glob("*.jsonl"))
    for file in files:
        for line in file.read_bytes().splitlines():
            path, name, outcome = json.loads(line)
            results.add(run.test(path, name), Outcome(outcome))
    return results if files else None
