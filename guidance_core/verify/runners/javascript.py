"""Jest, Vitest and `node --test`, started directly or by a package's script."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from guidance_core.verify import detecting
from guidance_core.verify.runners.base import INJECTED, Launch, Run, Runner

# The words that make a command hand further arguments on to the runner.
Separator = tuple[str, ...]

_MANAGERS = ("npm", "pnpm", "yarn")
_TAKES_NO_CHOICE = re.compile(
    r"-c|--(config|import|require|loader|maxWorkers|env|environment|reporters?|pool|testTimeout)"
)
_CHOOSES_FILES = re.compile(r"--(testPathPatterns?|selectProjects|project|dir|shard|changed)\b")


@dataclass(frozen=True)
class JavaScript(Runner):
    separator: Separator = ()
    family = "javascript"

    def _with(self, run: Run, *options: str) -> list[str]:
        return [*self.command, *self.separator, *options, *map(str, run.units)]


class Jest(JavaScript):
    def prepare(self, run: Run) -> Launch:
        by_path = ("--runTestsByPath",) if run.units else ()
        reporters = ("--reporters=default", f"--reporters={INJECTED / 'jest_reporter.cjs'}")
        return self._with(run, *reporters, "--bail=0", "--passWithNoTests", *by_path), {}


class Vitest(JavaScript):
    def prepare(self, run: Run) -> Launch:
        # Vite loads a file from outside its root only if it takes it for a package's.
        package = shutil.copytree(INJECTED, run.reports / "node_modules/condensate")
        reporter = f"--reporter={package / 'vitest_reporter.mjs'}"
        return self._with(run, "--reporter=dot", reporter, "--bail=0"), {}


class Node(JavaScript):
    def prepare(self, run: Run) -> Launch:
        reporter = (INJECTED / "node_reporter.mjs").as_uri()
        options = f"--test-reporter={reporter} --test-reporter-destination=stdout"
        return self._with(run), {"NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {options}"}


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    *earlier, (words, separator) = _steps(list(command), _scripts(folder))
    if runner := _runner(command, words, separator):
        return runner
    # No argument reaches an earlier step, but Node takes its reporter from the environment.
    is_node = any(isinstance(_runner(command, *step), Node) for step in earlier)
    return Node(command) if is_node else None


def _runner(command: tuple[str, ...], words: list[str], separator: Separator) -> Runner | None:
    names = [re.sub(r"\.[cm]?js$", "", Path(word).name) for word in words]
    for name, kind in (("jest", Jest), ("vitest", Vitest), ("--test", Node)):
        if name in names:
            arguments = words[names.index(name) + 1 :]
            if kind is Node and ("node" not in names or any("--test-reporter" in w for w in words)):
                return None
            return kind(command, narrows=not _chooses_files(arguments), separator=separator)
    return None


def _scripts(folder: Path) -> dict[str, str]:
    package = folder / "package.json"
    text = package.read_text("utf-8-sig", "replace") if package.exists() else ""
    return {name: str(line) for name, line in detecting.scripts(text).items()}


def _steps(words: list[str], scripts: dict[str, str]) -> list[tuple[list[str], Separator]]:
    """The commands that this one starts through a package's scripts. The last gets arguments."""
    given = [word for word in words[1:] if word not in ("run", "run-script", "--silent", "--")]
    if not given or words[0] not in _MANAGERS or given[0] not in scripts:
        return [(words, ())]
    try:
        lines = [shlex.split(line) for line in re.split(r"&&|[;|]", scripts[given[0]])]
    except ValueError:
        return [(words, ())]
    lines[-1] += given[1:]
    own = ("--",) if words[0] == "npm" and "--" not in words else ()
    others = {name: line for name, line in scripts.items() if name != given[0]}
    return [(step, own + inner) for line in lines for step, inner in _steps(line, others)]


def _chooses_files(arguments: list[str]) -> bool:
    """A further file would then add to the command's choice, and not narrow it."""
    return any(
        _CHOOSES_FILES.match(word)
        or not (word.startswith("-") or word == "run" or _TAKES_NO_CHOICE.fullmatch(before))
        for before, word in pairwise(["", *arguments])
    )
