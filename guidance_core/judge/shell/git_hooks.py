"""Read the checks that a commit's or a push's hooks ran, from what they printed."""

import re

from guidance_core.judge.shell import output as reading
from guidance_core.judge.shell.effects import CHECKS, Ran, Report, Result, RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.reports import read_report
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runs import ANY_FAMILY, Run
from guidance_core.judge.shell.tables import names

_HOOKED = ("git commit", "git push")
# What these print may quote a runner.
_QUOTING = names("cat, sed, head, tail, grep, rg, git show, git diff, git log, gh pr view", ",")
# How a package manager, lint-staged, lefthook and pre-commit name a step.
_STEP = re.compile(r"(?:[$>\u276f✔✓]\ufe0f?|\[COMPLETED\]) (?![*]).*|.*\.{3}Passed$")
_NAMED = {
    RunKind.TEST: re.compile(r"(?i)\b(tests?|pytest|jest|vitest|rspec)\b"),
    RunKind.LINT: re.compile(r"(?i)lint(?!-staged)|\b(biome|ruff|flake8|clippy|vet|rubocop)\b"),
    RunKind.TYPES: re.compile(r"(?i)\b(tsc|type.?check|types|mypy|pyright)\b"),
    RunKind.BUILD: re.compile(r"(?i)\b(build|compile)\b"),
}
_ANY_TASK = Run(RunKind.TEST, (ANY_FAMILY,))


def read_hooks(stages: list[Stage], runs: list[Run | None], output: str) -> dict[int, list[Ran]]:
    """The checks, by the index of the stage that started them."""
    hooked = [stage for stage in stages if stage.call.match(_HOOKED)]
    if not hooked or any(map(_may_quote, stages)):
        return {}
    lines = [line.lstrip() for line in reading.output_lines(output)]
    found = reading.findings(_ANY_TASK, lines)
    kinds = {k for k, name in _NAMED.items() if any(map(name.search, filter(_STEP.match, lines)))}
    # A hook stops at a failure, and which step had it is not always plain.
    has_failed = reading.verdict(_ANY_TASK, found, reading.View(seen=True)) is Result.FAILED
    checks = {kind: _ran(kind, Result.UNKNOWN) for kind in _NAMED if kind in kinds}
    checks = {} if has_failed else checks
    if tests := [finding for finding in found if finding.family in RUNNERS]:
        view = reading.view_of(hooked[0], stages, len(lines))
        report = read_report(RUNNERS[tests[-1].family], lines, view, may_repeat=True)
        checks[RunKind.TEST] = _ran(RunKind.TEST, reading.verdict(_ANY_TASK, tests, view), report)
    own = {run.kind for run in runs if run}
    # A program on the same line may have printed any of this.
    unseen = set() if RunKind.PROGRAM in own else CHECKS - own
    return {hooked[0].index: [ran for kind, ran in checks.items() if kind in unseen]}


def _may_quote(stage: Stage) -> bool:
    is_brief = not {"--oneline", "--stat", "--name-only"}.isdisjoint(stage.call.words)
    reads_a_file = stage.source is None and not stage.step.stdin
    return bool(stage.call.match(_QUOTING)) and reads_a_file and not is_brief


def _ran(kind: RunKind, result: Result, report: Report | None = None) -> Ran:
    return Ran(
        kind,
        result,
        masked=False,
        narrowed=False,
        signature=f"git hook {kind}",
        output_seen=True,
        report=report or Report(),
    )
