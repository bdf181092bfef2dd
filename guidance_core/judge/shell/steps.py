"""Compare the simple commands of two lines, whatever wraps them or reads their output."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from guidance_core.judge.shell.effects import CHECKS, Result, RunKind
from guidance_core.judge.shell.exits import Outcome
from guidance_core.judge.shell.flow import EXIT_ZERO, Stage
from guidance_core.judge.shell.invocation import Invocation
from guidance_core.judge.shell.runs import Run, chooses_tests, signature

_HOUSEKEEPING = frozenset({"", "cd", "pushd", "popd", "set", "export", "source", ".", "echo"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# A wrapper's words whose value says where the program runs.
_PLACES = frozenset(
    {"--directory", "--project", "--package", "-C", "--chdir", "--cwd", "--workspace", "-w"}
    | {"workspace", "ssh"}
)


@dataclass(frozen=True)
class Step:
    index: int
    kind: RunKind | None
    words: tuple[str, ...] = field(repr=False)
    folder: str = field(repr=False)
    # The variables that it is given, and what else may change how much it covers.
    variables: frozenset[str] = field(repr=False)
    choices: frozenset[str] = field(repr=False)

    def does(self, wanted: "Step") -> bool:
        same = (self.kind, self.words, self.choices) == (wanted.kind, wanted.words, wanted.choices)
        return same and wanted.variables <= self.variables


def is_housekeeping(call: Invocation) -> bool:
    return call.name in _HOUSEKEEPING and "/" not in call.path


def read_steps(stages: list[Stage], runs: list[Run | None]) -> list[Step]:
    steps = []
    exported: set[str] = set()
    for stage, run in zip(stages, runs, strict=True):
        call = stage.call
        if is_housekeeping(call):
            exported.update(stage.step.assignments if call.name == "export" else ())
            continue
        words = call.words
        if run:
            words = tuple(signature(call, run, stage.step.stdin).split())
        if run and run.kind in CHECKS:
            words = tuple(sorted(word for word in words if word not in (".", "./")))
        before = list(takewhile(call.path.__ne__, stage.step.words)) if call.wrappers else []
        variables = frozenset(
            {*exported, *stage.step.assignments, *filter(_ASSIGNMENT.match, before)}
        )
        parted = [part for word in before for part in word.split("=", 1)]
        choices = {value for option, value in pairwise(parted) if option in _PLACES} - {"."}
        choices |= {*filter(chooses_tests, variables), *{"xargs"}.intersection(call.wrappers)}
        kind = run.kind if run else None
        steps.append(Step(stage.index, kind, words, stage.folder, variables, frozenset(choices)))
    return steps


def is_sequence(stages: list[Stage]) -> bool:
    """Whether the line is commands in a row, so that it passes if each of them does."""
    return all(
        stage.on_success == (EXIT_ZERO if stage is stages[-1] else stage.index + 1)
        and not (stage.sink or stage.in_loop or stage.background or stage.step.parts)
        for stage in stages
    )


def ending(stage: Stage, run: Run | None, outcome: Outcome, exit_code: int | None) -> bool | None:
    """Whether the stage passed, if the line shows that."""
    proves_nothing = outcome.result is Result.VOID and run and run.kind is not RunKind.SETUP
    if stage.background or not outcome.reached:
        return None
    if proves_nothing and (exit_code != 0 or outcome.masked):
        return None
    return outcome.succeeded
