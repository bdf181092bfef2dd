"""Lay a script out as stages in execution order, each knowing what follows success and failure.

Masking, reachability and printed statuses are all read off those two links.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from guidance_core.judge.shell.budget import Budget
from guidance_core.judge.shell.invocation import Invocation, find_actions, inner_script, unwrap
from guidance_core.judge.shell.paths import SOME_TEMPORARY_PATH, absolute
from guidance_core.judge.shell.syntax import MAX_DEPTH, Pipeline, Script, Step, parse

# Where a link leads when the line ends.
EXIT_ZERO, EXIT_NONZERO = -1, -2

_VARIABLE = re.compile(r"\$\{(\w+)(?::-[^}]{0,80})?\}|\$(\w+)")
_KNOWN_VARIABLES = {"HOME": "~", "TMPDIR": "/tmp", "TMP": "/tmp", "TEMP": "/tmp"}
_LONGEST_VALUE = 400
_STDOUT = (">", ">>", ">|", "1>", "1>>", "&>", "&>>", ">&")


@dataclass(eq=False)
class Stage:
    index: int
    call: Invocation
    step: Step
    folder: str
    writes: list[str]  # Files that its own redirects name.
    stdout: str  # The file that takes its output; "" if the output goes on.
    stderr_lost: bool
    background: bool
    in_loop: bool
    on_success: int = EXIT_ZERO
    on_failure: int = EXIT_NONZERO
    pipe_position: int = 0
    source: "Stage | None" = None  # The stage that is piped into this one.
    sink: "Stage | None" = None  # The stage that this one is piped into.
    pipefail: bool = False


@dataclass
class _Links:
    """Links that wait for a target, as (stage, its outcome), by the status that they carry."""

    zero: list[tuple[Stage, bool]] = field(default_factory=list)
    nonzero: list[tuple[Stage, bool]] = field(default_factory=list)

    def add(self, other: "_Links") -> "_Links":
        self.zero += other.zero
        self.nonzero += other.nonzero
        return self

    def forgiven(self) -> "_Links":
        self.zero += self.nonzero
        return _Links(self.zero)

    def failed(self) -> "_Links":
        return _Links([], self.forgiven().zero)


@dataclass
class _Shell:
    """The state that a subshell copies."""

    folder: str
    pipefail: bool = False
    errexit: bool = False
    exits: _Links = field(default_factory=_Links)
    # Where `cd -` and `popd` lead.
    previous: str | None = None
    pushed: tuple[str, ...] = ()


class _Context(NamedTuple):
    """What a command inherits from the compound commands round it."""

    depth: int = 0
    wrappers: tuple[str, ...] = ()
    stdout: str = ""
    stderr_lost: bool = False
    background: bool = False
    in_loop: bool = False
    tested: bool = False  # In a condition, where `set -e` does not apply.


def lay_out(text: str, cwd: str, heavy_gate: str, budget: Budget) -> list[Stage]:
    layout = _Layout(heavy_gate, budget)
    shell = _Shell(absolute(cwd, "") if cwd else "")
    end = layout.subshell(parse(text, budget), _Links(), shell, _Context())
    _connect(_Links(end.zero), EXIT_ZERO)
    _connect(_Links(end.nonzero), EXIT_NONZERO)
    return layout.stages


def _connect(links: _Links, target: int) -> None:
    for stage, succeeded in links.zero + links.nonzero:
        if succeeded:
            stage.on_success = target
        else:
            stage.on_failure = target


def _set_options(shell: _Shell, words: tuple[str, ...]) -> None:
    for previous, word in pairwise(words):
        if word == "pipefail":
            shell.pipefail = not previous.startswith(("+", "unset"))
        elif word == "errexit":
            shell.errexit = not previous.startswith("+")
        elif word[:1] in ("-", "+") and word[1:].isalpha() and "e" in word:
            shell.errexit = word[0] == "-"


def _apply_builtin(shell: _Shell, call: Invocation) -> None:
    if call.name in ("set", "setopt", "unsetopt"):
        _set_options(shell, call.words)
    elif call.words == ("cd", "-") and shell.previous is not None:
        shell.folder, shell.previous = shell.previous, shell.folder
    elif call.name == "popd" and shell.pushed:
        shell.folder, shell.pushed = shell.pushed[-1], shell.pushed[:-1]
    elif call.name in ("cd", "pushd") and "-" not in call.words:
        shell.previous = shell.folder
        shell.pushed += (shell.folder,) if call.name == "pushd" else ()
        folder = call.words[-1] if call.words[1:] else "~"
        shell.folder = absolute(SOME_TEMPORARY_PATH if "mktemp" in folder else folder, shell.folder)


class _Layout:
    def __init__(self, heavy_gate: str, budget: Budget) -> None:
        self.heavy_gate, self.budget = heavy_gate, budget
        self.stages: list[Stage] = []
        self.variables = dict(_KNOWN_VARIABLES)
        self.functions: dict[str, Script] = {}

    def subshell(self, script: Script, links: _Links, shell: _Shell, context: _Context) -> _Links:
        inner = replace(shell, exits=_Links())
        return self.script(script, links, inner, context).add(inner.exits)

    def script(self, script: Script, links: _Links, shell: _Shell, context: _Context) -> _Links:
        if context.depth >= MAX_DEPTH:
            self.budget.is_cut = True
            return links
        for position, pipeline in enumerate(script, 1):
            if not self.budget.allows_step():
                break
            skipping = _Links()
            if pipeline.joiner == "&&":
                links, skipping = _Links(links.zero), _Links([], links.nonzero)
            elif pipeline.joiner == "||":
                links, skipping = _Links([], links.nonzero), _Links(links.zero)
            tested = pipeline.negated or (position < len(script) and script[position].joiner != ";")
            inner = context._replace(
                depth=context.depth + 1,
                tested=context.tested or tested,
                background=context.background or pipeline.background,
            )
            links = self.pipeline(pipeline, links, shell, inner)
            if shell.errexit and not inner.tested:
                shell.exits.nonzero += links.nonzero
                links = _Links(links.zero)
            links = skipping.add(links)
        return links

    def pipeline(self, line: Pipeline, links: _Links, shell: _Shell, context: _Context) -> _Links:
        failures = _Links()
        upstream: list[Stage] = []
        for position, step in enumerate(line.steps):
            start = len(self.stages)
            links = self.step(step, links, shell, context)
            made = self.stages[start:]
            if made and upstream:
                made[-1].source = upstream[-1]
                made[-1].pipe_position = position
                for stage in upstream:
                    stage.sink = stage.sink or made[-1]
            upstream = made
            if shell.pipefail and position < len(line.steps) - 1:
                failures.nonzero += links.nonzero
                links = _Links(links.zero)
        links.add(failures)
        if line.background:
            return links.forgiven()
        return _Links(links.nonzero, links.zero) if line.negated else links

    def step(self, step: Step, links: _Links, shell: _Shell, context: _Context) -> _Links:
        if not self.budget.allows_step():
            return links
        self.budget.steps -= 1
        self.budget.words -= len(step.words) + len(step.assignments) + len(step.redirects)
        self.budget.words -= len(step.parts)
        writes = []
        for operator, written in step.redirects:
            target = self.expand(written)
            is_file = ">" in operator and not target.startswith(("/dev/std", "/dev/tty", ">("))
            if is_file and target and not (operator.endswith("&") and target.isdigit()):
                writes.append(target)
                if operator in _STDOUT:
                    context = context._replace(stdout=target)
                if operator.startswith("2"):
                    context = context._replace(stderr_lost=True)
        if step.form == "simple":
            return self.simple(step, writes, links, shell, context)
        if writes:
            links = self.stage(Invocation(), Step(), writes, links, shell, context).forgiven()
        return self.compound(step, links, shell, context)

    def compound(self, step: Step, links: _Links, shell: _Shell, context: _Context) -> _Links:
        if step.form == "function":
            self.functions[step.words[0]] = step.parts[0]
            return links
        if step.form == "subshell":
            return self.subshell(step.parts[0], links, shell, context)
        if step.form == "block":
            return self.script(step.parts[0], links, shell, context)
        if step.form == "loop":
            self.assign(step.assignments)
            context = context._replace(in_loop=True)
            # Only the last round's status survives, so a failure in any other is lost.
            return self.script(step.parts[0], links, shell, context).forgiven()
        parts = step.parts
        if step.form == "case":
            choice = [Pipeline(";", [Step(words=["test", *step.words])])]
            parts = [script for branch in parts for script in (choice, branch)]
        done = _Links()
        for condition, branch in zip(parts[::2], parts[1::2], strict=False):
            links = self.script(condition, links, shell, context._replace(tested=True))
            done.add(self.script(branch, _Links(links.zero), shell, context))
            links = _Links(links.nonzero)
        return done.add(self.script(parts[-1], links, shell, context) if len(parts) % 2 else links)

    def simple(
        self, step: Step, writes: list[str], links: _Links, shell: _Shell, context: _Context
    ) -> _Links:
        for script in step.parts:
            links = self.subshell(script, links, shell, context)
        words = [self.expand(word) for word in step.words]
        if words and step.words[0].startswith("$"):
            words[:1] = words[0].split() if "(" not in words[0] else words[:1]
        if not words or words[0] in ("export", "local", "declare", "readonly"):
            self.assign(step.assignments)
        if not words and step.parts:  # `out=$(pytest)` has the status of pytest.
            return links
        call = unwrap(words, self.heavy_gate)
        if context.wrappers:
            call = replace(call, wrappers=context.wrappers + call.wrappers)
        if call.name == "exit" and (words[1:] in ([], ["$?"]) or words[1].isdigit()):
            if words[1:] not in ([], ["$?"]):
                links = links.forgiven() if words[1] == "0" else links.failed()
            shell.exits.add(links)
            return _Links()
        if call.path in self.functions:
            return self.script(self.functions[call.path], links, shell, context)
        if (text := inner_script(call, step.stdin)) is not None:
            if writes:
                links = self.stage(Invocation(), Step(), writes, links, shell, context).forgiven()
            child = replace(shell) if call.name == "eval" else _Shell(shell.folder)
            _set_options(child, call.words)
            context = context._replace(wrappers=call.wrappers, tested=False)
            return self.subshell(parse(text, self.budget, context.depth), links, child, context)
        # Each stage's script and folder are read anew, however many share them.
        self.budget.handed -= len(shell.folder) + (0 if call.name == "cat" else len(step.stdin))
        links = self.stage(call, step, writes, links, shell, context)
        for action, keeps_status in find_actions(call):
            script = [Pipeline(";", [Step(words=action)])]
            links = self.script(script, links.forgiven(), shell, context)
            links = links if keeps_status else links.forgiven()
        _apply_builtin(shell, call)
        return links.failed() if call.name == "false" else links

    def stage(
        self,
        call: Invocation,
        step: Step,
        writes: list[str],
        links: _Links,
        shell: _Shell,
        context: _Context,
    ) -> _Links:
        stage = Stage(
            index=len(self.stages),
            call=call,
            step=step,
            folder=shell.folder,
            writes=writes,
            stdout=context.stdout,
            stderr_lost=context.stderr_lost,
            background=context.background,
            in_loop=context.in_loop,
            pipefail=shell.pipefail,
        )
        _connect(links, stage.index)
        self.stages.append(stage)
        return _Links([(stage, True)], [(stage, False)])

    def assign(self, assignments: list[str]) -> None:
        for assignment in assignments:
            name, _, value = assignment.partition("=")
            value = SOME_TEMPORARY_PATH if "mktemp" in value else self.expand(value)
            if len(value) <= _LONGEST_VALUE and "$" not in value:
                self.variables[name] = value
            elif value == "$?":
                self.variables.pop(name, None)

    def expand(self, word: str) -> str:
        if "$" in word and len(word) <= _LONGEST_VALUE and self.budget.allows_step():
            word = _VARIABLE.sub(lambda name: self.variables.get(name[1] or name[2], name[0]), word)
        self.budget.handed -= len(word)
        return word
