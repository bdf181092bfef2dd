"""Jest, Vitest, Mocha and `node --test`, started directly or by a package's script.

We run a script's steps ourselves, as each tree has them, so that each runner gets our reporter and
no linter can keep it from starting.
"""

import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from guidance_core.lib.text import json_object
from guidance_core.verify.projects import ROOT, Command, Files, join
from guidance_core.verify.results import Results
from guidance_core.verify.runners import npm
from guidance_core.verify.runners.base import INJECTED, Launch, Run, Runner, read_rows
from guidance_core.verify.steps import Step

_TAKES_NO_CHOICE = re.compile(
    r"-c|--(config|import|require|loader|maxWorkers|env|environment|reporters?|pool|testTimeout"
    r"|dir|project)"
)
_CHOOSES_FILES = re.compile(r"--(testPathPatterns?|selectProjects|shard|changed)\b")
_CHOOSES_NAMES = re.compile(r"-t$|--test-?[nN]ame-?[pP]attern")
_COVERAGE = {"--coverage", "--collect-coverage", "--collectCoverage"}
_NO_NAME = r"--testNamePattern=^\b$"
# These take a value, and ours must be the only one.
_REPLACED = re.compile(r"--test-reporter(-destination)?|--bail")


def _jest(inject: Path) -> list[str]:
    reporters = ["--reporters=default", f"--reporters={inject}/jest_reporter.cjs"]
    return [*reporters, "--bail=0", "--passWithNoTests"]


def _vitest(inject: Path) -> list[str]:
    reporters = ["--reporter=dot", f"--reporter={inject}/vitest_reporter.mjs"]
    return [*reporters, "--bail=0"]


def _mocha(inject: Path) -> list[str]:
    return [f"--reporter={inject}/mocha_reporter.cjs", "--no-bail", "--no-parallel"]


def _node(inject: Path) -> list[str]:
    return [f"--test-reporter={(inject / 'node_reporter.mjs').as_uri()}"]


@dataclass(frozen=True)
class Tool:
    options: Callable[[Path], list[str]]
    # The words before the files to run. None if its reporter chooses and lists the tests.
    before_files: Command | None
    lists: bool


_TOOLS = {
    "jest": Tool(_jest, ("--runTestsByPath",), lists=True),
    "vitest": Tool(_vitest, (), lists=True),
    "mocha": Tool(_mocha, None, lists=True),
    "--test": Tool(_node, (), lists=False),
}
_OTHER_NAMES = {"_mocha": "mocha", "ts-mocha": "mocha", "react-scripts": "jest", "craco": "jest"}


@dataclass(frozen=True)
class Use:
    """A step that starts a runner."""

    tool: Tool
    # Up to the runner's name, and after it.
    start: Command
    arguments: Command

    @property
    def narrows(self) -> bool:
        """A further file would add to a choice that the command makes, and not narrow it."""
        return self.tool.before_files is None or not any(
            _CHOOSES_FILES.match(word)
            or not (
                word[:1] == "-" or word in ("run", "test") or _TAKES_NO_CHOICE.fullmatch(before)
            )
            for before, word in pairwise(["", *self.arguments])
        )

    @property
    def lists(self) -> bool:
        return self.tool.lists and not any(map(_CHOOSES_NAMES.match, self.arguments))

    def words(self, inject: Path, *more: str) -> list[str]:
        kept = [
            word
            for before, word in pairwise(["", *self.arguments])
            if not _REPLACED.fullmatch(word.partition("=")[0])
            if not (_REPLACED.fullmatch(before) and (before != "--bail" or word.isdigit()))
        ]
        options = self.tool.options(inject)
        # Node takes all that follows a file for more files.
        middle = [*options, *kept] if self.start[-1] == "--test" else [*kept, *options]
        return [*self.start, *middle, *more]


@dataclass(frozen=True)
class JavaScript(Runner):
    call: npm.Call | None = None
    family = npm.FAMILY
    # A list takes a start of its own.
    lists_after_seconds = 3

    def hides_tests(self, text: str) -> bool:
        return False

    def prepare(self, run: Run) -> Launch:
        run.write_choice()
        package = run.folder / self.subfolder
        found = _steps(self.command, self.call, npm.scripts_of(npm.manifest_in(package)))
        # Vite loads a file from outside its root only if it takes it for a package's.
        inject = shutil.copytree(INJECTED, run.reports / "node_modules/condensate")
        lines = [f"cd {shlex.quote(str(package))}"] if package.is_dir() else ["exit"]
        for number, step in enumerate(found):
            if use := _use(step):
                for name, more in self._starts(use, run, is_alone=sum(map(_is_use, found)) == 1):
                    rows = shlex.quote(str(run.reports / f"{number}-{name}.jsonl"))
                    left_out = run.lacks | (_COVERAGE if run.wanted is not None else set())
                    line = step.line([w for w in use.words(inject, *more) if w not in left_out])
                    lines += [f"export CONDENSATE_VERIFY_ROWS={rows}; : >{rows}"]
                    # Its failures have been reported, so the script goes on.
                    lines += [f'({line}) || grep -Eq \'"event":"(failed|unloaded)"\' {rows}']
            elif not step.is_linter and (run.wanted is None or any(map(_is_use, found[number:]))):
                lines.append(f"({step.line()})")
        script = run.reports / "script.sh"
        script.write_text("\n".join(["set -e", *lines]), errors="surrogateescape")
        is_pnp = any((up / ".pnp.cjs").exists() for up in (package, *package.parents))
        command = [*(("yarn", "exec") if is_pnp else ()), "sh", str(script)]
        return command, npm.variables(package, run.copy.root)

    def read(self, run: Run) -> Results | None:
        results = read_rows(run)
        if results:
            results.status_cleared = True
        has_runner = "CONDENSATE_VERIFY_ROWS" in (run.reports / "script.sh").read_text("latin-1")
        return results or (None if has_runner else Results(status_cleared=True))

    def _starts(self, use: Use, run: Run, *, is_alone: bool) -> list[tuple[str, Sequence[str]]]:
        """The name of each start that the runner needs, and its further arguments."""
        if run.wanted is None or use.tool.before_files is None or not (is_alone and use.narrows):
            return [("run", ())]
        files = [*use.tool.before_files, *map(str, run.units)]
        starts: list[tuple[str, Sequence[str]]] = [("run", files)] if run.units else []
        return [("list", [_NO_NAME]), *starts] if run.lists and use.lists else starts


def recognise(command: Command, folder: str, files: Files) -> Runner | None:
    call = npm.call_of(command)
    package = join(folder, call.folder) if call else folder
    scripts = npm.scripts_of(json_object(files.read(package, "package.json")))
    call = call if call and call.script in scripts else None
    found = _steps(command, call, scripts)
    if not (uses := list(filter(None, map(_use, found)))):
        return None
    narrows = len(uses) == 1 and uses[0].narrows
    return JavaScript(
        command,
        narrows=narrows,
        lists=narrows and uses[0].lists,
        subfolder=call.folder if call else ROOT,
        checks=tuple(step for step in found if step.is_linter and not _use(step)),
        call=call,
    )


def _steps(command: Command, call: npm.Call | None, scripts: dict[str, str]) -> list[Step]:
    if call:
        return npm.expand(call.script, call.arguments, scripts)
    # The package's own programs are on the path, and npx would look further for a missing one.
    is_npx = command[0] == "npx" and all(word[:1] != "-" or word == "--no" for word in command[:2])
    return [Step(tuple(w for w in command[1:] if w != "--no") if is_npx else command)]


def _is_use(step: Step) -> bool:
    return _use(step) is not None


def _use(step: Step) -> Use | None:
    names = [re.sub(r"\.[cm]?js$", "", word.rpartition("/")[2]) for word in step.words]
    for number, name in enumerate(names):
        if not (tool := _TOOLS.get(_OTHER_NAMES.get(name, name))):
            continue
        start, arguments = step.words[: number + 1], step.words[number + 1 :]
        is_node = name != "--test" or not {"node", "tsx"}.isdisjoint(names[:number])
        is_test = name not in ("react-scripts", "craco") or arguments[:1] == ("test",)
        is_value = number and step.words[number - 1] in ("-k", "-m", "--env", "--plugin")
        if is_node and is_test and not is_value and not Step(start).is_linter:
            return Use(tool, start, arguments)
    return None
