"""Read a command line once, before or after it ran."""

from dataclasses import dataclass, field

from guidance_core.judge.shell import steps, traits
from guidance_core.judge.shell.budget import Budget
from guidance_core.judge.shell.changes import moves_tree, read_changes
from guidance_core.judge.shell.effects import (
    CHECKS,
    Change,
    Edited,
    Effect,
    Moved,
    Ran,
    Result,
    RunKind,
)
from guidance_core.judge.shell.flow import Stage, lay_out
from guidance_core.judge.shell.git_hooks import read_hooks
from guidance_core.judge.shell.lengths import lines_asked_for
from guidance_core.judge.shell.listed import listed_words, read_listed
from guidance_core.judge.shell.outcomes import read_outcomes
from guidance_core.judge.shell.own_code import runs_own_code
from guidance_core.judge.shell.paths import PathKind, absolute, is_project_file
from guidance_core.judge.shell.plain_words import sieve_of
from guidance_core.judge.shell.runs import Run, read_run, signature
from guidance_core.judge.shell.shares import read_coverage
from guidance_core.judge.shell.statuses import find_masked
from guidance_core.judge.shell.steps import Step
from guidance_core.judge.shell.tables.programs import CI_REPORTS, READERS
from guidance_core.judge.shell.verdicts import read_verdict


@dataclass(frozen=True)
class Command:
    runs: bool
    edits: bool
    check: bool
    masked: bool
    ungated_heavy: bool
    times_without_limit: bool
    shows_diff: bool
    endless: bool
    # Only a part was read. The rest may have done anything, and the exit status may be its own.
    is_cut: bool = False
    # Kept out of the repr, so that a traceback or a log cannot quote the command.
    _stages: list[Stage] = field(default_factory=list, repr=False, compare=False)
    _runs: list[Run | None] = field(default_factory=list, repr=False, compare=False)
    _changes: list[tuple[Change, ...]] = field(default_factory=list, repr=False, compare=False)

    @property
    def checks_out_of_sight(self) -> set[RunKind]:
        """The kinds of check whose result the agent can learn where the judge does not see it."""
        kinds = set()
        for stage, run in zip(self._stages, self._runs, strict=True):
            if run and stage.background and run.kind in CHECKS:
                kinds.add(run.kind)
            elif stage.call.match(CI_REPORTS):
                kinds |= CHECKS
        return kinds

    @property
    def lines_asked_for(self) -> int:
        return lines_asked_for(self._stages)

    @property
    def is_chore(self) -> bool:
        """It installs, or works with git or a forge, and runs nothing else."""
        if self.is_cut:
            return False
        if self.runs:
            return all(run.kind is RunKind.SETUP for run in self._runs if run)
        return any(stage.call.name in ("git", "gh", "glab") for stage in self._stages)

    @property
    def may_run_unseen(self) -> bool:
        """It could not be read, or git may start its hooks."""
        heads = {stage.call.head[:2] for stage in self._stages}
        return (
            self.is_cut or not heads or not heads.isdisjoint({("git", "commit"), ("git", "push")})
        )

    @property
    def only_reads(self) -> bool:
        return not (self.is_cut or self.runs or self.edits) and all(
            stage.call.match(READERS) and not stage.writes for stage in self._stages
        )

    @property
    def steps(self) -> list[Step]:
        return steps.read_steps(self._stages, self._runs)

    @property
    def is_sequence(self) -> bool:
        return steps.is_sequence(self._stages)

    def endings(self, output: str, exit_code: int | None, *, trust_output: bool) -> dict[int, bool]:
        """Whether each stage passed, by index, for those that ran on the code as the line left it.

        Without `trust_output`, only the exit status shows a pass.
        """
        if self.is_cut:
            return {}
        endings: dict[int, bool] = {}
        outcomes = read_outcomes(self._stages, self._runs, output, exit_code)
        for stage, run, changes, outcome in zip(
            self._stages, self._runs, self._changes, outcomes, strict=True
        ):
            if outcome.reached and (
                moves_tree(stage.call, output) or any(map(_changes_code, changes))
            ):
                endings.clear()
            passed = steps.ending(stage, run, outcome, exit_code)
            if passed is False or (passed and (trust_output or not outcome.masked)):
                endings[stage.index] = passed
        return endings

    def effects(
        self, output: str, exit_code: int | None, *, moves: bool = False
    ) -> tuple[Effect, ...]:
        """What the line did, in execution order. `exit_code` is None if the engine sent none.

        `moves` adds each checkout or merge, which edits no file by name.
        """
        exit_code = None if self.is_cut else exit_code
        moving = {s.index for s in self._stages if moves and moves_tree(s.call, output)}
        hooks = read_hooks(self._stages, self._runs, output)
        if not (self.runs or any(self._changes) or moving or hooks):
            return ()
        effects: list[Effect] = []
        outcomes = read_outcomes(self._stages, self._runs, output, exit_code)
        coverage = read_coverage(self._stages, self._runs, outcomes)
        for stage, run, changes, outcome in zip(
            self._stages, self._runs, self._changes, outcomes, strict=True
        ):
            if outcome.reached and (run or outcome.result is not Result.FAILED):
                effects += (Moved(),) if stage.index in moving else changes
            effects += hooks.get(stage.index, ()) if outcome.reached else ()
            if run and run.verifies:
                verdict = read_verdict(stage, self._stages, outcome, output, exit_code)
                effects += [verdict] if verdict else []
            elif run:
                selection, report = coverage[stage.index]
                effects.append(
                    Ran(
                        kind=RunKind.SETUP if stage.background else run.kind,
                        result=outcome.result,
                        masked=outcome.masked,
                        narrowed=run.narrowed,
                        signature=signature(stage.call, run, stage.step.stdin),
                        output_seen=outcome.output_seen,
                        reported=outcome.reported,
                        searched=bool(sieve_of(stage)),
                        rewrote=run.rewrites and outcome.reached,
                        selection=selection,
                        report=report,
                        own_code=run.kind is not RunKind.PROGRAM or runs_own_code(stage),
                    )
                )
        return tuple(effects)


def read_command(
    text: str, *, cwd: str = "", check_commands: tuple[str, ...] = (), heavy_gate: str = ""
) -> Command:
    """Read `text`. `check_commands` are extra leading words that count as a run of tests."""
    budget = Budget()
    stages = lay_out(text, cwd, heavy_gate.strip(), budget)
    listed = read_listed(check_commands, heavy_gate.strip())
    runs = [read_run(stage.call, listed_words(stage, listed)) for stage in stages]
    pairs = list(zip(stages, runs, strict=True))
    checks = [stage for stage, run in pairs if run and run.kind in CHECKS]
    reporting: set[Stage] = set(checks)
    for stage in stages:
        if stage.source in reporting and "xargs" not in stage.call.wrappers:
            reporting.add(stage)
    changes = [read_changes(stage, cwd, is_log=stage in reporting) for stage in stages]
    masked = find_masked(stages) if checks and not budget.is_cut else []
    return Command(
        runs=any(runs),
        edits=any(in_project for _, in_project in changes)
        or any(run.rewrites and _in_project(stage, cwd) for stage, run in pairs if run),
        check=bool(checks),
        masked=bool(masked) and any(masked[stage.index] for stage in checks),
        ungated_heavy=any(map(traits.is_ungated_heavy, stages)),
        times_without_limit=traits.times_without_limit(stages, runs),
        shows_diff=any(map(traits.shows_diff, stages)),
        endless=any(map(traits.is_endless, stages, runs)),
        is_cut=budget.is_cut,
        _stages=stages,
        _runs=runs,
        _changes=[made for made, _ in changes],
    )


def _changes_code(change: Change) -> bool:
    return not isinstance(change, Edited) or change.kind in (PathKind.SOURCE, PathKind.TEST)


def _in_project(stage: Stage, cwd: str) -> bool:
    last = stage.call.words[-1]
    return is_project_file(absolute(last if "/" in last else ".", stage.folder), cwd)
