"""Jest, Vitest and `node --test`, started directly or by a package's script."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from guidance_core.lib.text import json_object
from guidance_core.verify.results import Outcome, Results
from guidance_core.verify.runners.base import INJECTED, Launch, Run, Runner, read_rows

_MANAGERS = ("npm", "pnpm", "yarn")
_OUTCOMES = {"passed": Outcome.PASSED, "failed": Outcome.FAILED}
_TAKES_NO_CHOICE = re.compile(
    r"-c|--(config|import|require|loader|maxWorkers|env|environment|reporters?|pool|testTimeout)"
)
_CHOOSES_FILES = re.compile(r"--(testPathPatterns?|selectProjects|project|dir|shard|changed)\b")


@dataclass(frozen=True)
class JavaScript(Runner):
    # The words that make the command hand further arguments on to the runner.
    separator: tuple[str, ...] = ()

    def _with(self, run: Run, *options: str) -> list[str]:
        return [*self.command, *self.separator, *options, *map(str, run.units)]


class Jest(JavaScript):
    def prepare(self, run: Run) -> Launch:
        by_path = ("--runTestsByPath",) if run.units else ()
        report = f"--outputFile={run.reports / 'report.json'}"
        return self._with(run, "--json", report, "--bail=0", "--passWithNoTests", *by_path), {}

    def read(self, run: Run) -> Results | None:
        report = run.reports / "report.json"
        if not report.exists():
            return None
        results = Results()
        for file in json.loads(report.read_bytes())["testResults"]:
            cases = file["assertionResults"]
            for case in cases:
                name = " > ".join(filter(None, (*case["ancestorTitles"], case["title"])))
                outcome = _OUTCOMES.get(case["status"], Outcome.SKIPPED)
                results.add(run.test(file["name"], name), outcome)
            if file["status"] == "failed" and all(case["status"] != "failed" for case in cases):
                results.add(
                    run.test(file["name"], ""), Outcome.FAILED if cases else Outcome.UNLOADED
                )
        return results


class Vitest(Jest):
    def prepare(self, run: Run) -> Launch:
        report = f"--outputFile.json={run.reports / 'report.json'}"
        return self._with(run, "--reporter=dot", "--reporter=json", report), {}


class Node(JavaScript):
    def prepare(self, run: Run) -> Launch:
        reporter = (INJECTED / "node_reporter.mjs").as_uri()
        options = f"--test-reporter={reporter} --test-reporter-destination=stdout"
        return self._with(run), {"NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {options}"}

    def read(self, run: Run) -> Results | None:
        return read_rows(run)


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    words = list(command)
    separator: tuple[str, ...] = ()
    if script := _script(command, folder):
        words = script
        separator = ("--",) if command[0] == "npm" and "--" not in command else ()
    names = [re.sub(r"\.[cm]?js$", "", Path(word).name) for word in words]
    for name, kind in (("jest", Jest), ("vitest", Vitest), ("--test", Node)):
        if name in names:
            arguments = words[names.index(name) + 1 :]
            if kind is Node and ("node" not in names or any("--test-reporter" in w for w in words)):
                return None
            return kind(command, narrows=not _chooses_files(arguments), separator=separator)
    return None


def _script(command: tuple[str, ...], folder: Path) -> list[str] | None:
    """The words of the last command in a package's script, which gets any further arguments."""
    words = [word for word in command[1:] if word not in ("run", "run-script", "--silent", "--")]
    package = folder / "package.json"
    if command[0] not in _MANAGERS or not words or not package.exists():
        return None
    scripts = json_object(package.read_text("utf-8-sig", "replace")).get("scripts")
    line = scripts.get(words[0]) if isinstance(scripts, dict) else None
    try:
        return [*shlex.split(re.split(r"&&|[;|]", line)[-1]), *words[1:]] if line else None
    except ValueError:
        return None


def _chooses_files(arguments: list[str]) -> bool:
    """A further file would then add to the command's choice, and not narrow it."""
    return any(
        _CHOOSES_FILES.match(word)
        or not (word.startswith("-") or word == "run" or _TAKES_NO_CHOICE.fullmatch(before))
        for before, word in pairwise(["", *arguments])
    )
