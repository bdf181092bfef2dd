"""Trace an exit status back along a line's links, to the stages that it passes or blames."""

from dataclasses import dataclass, field

from guidance_core.judge.shell.effects import Result, RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.output import Excerpt
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runs import Run
from guidance_core.judge.shell.statuses import find_masked
from guidance_core.judge.shell.tables.programs import FAIL_SILENTLY

_VOID_STATUSES = frozenset({124, 126, 127, 129, 130, 137, 141, 142, 143, 144})


def ended_from_outside(status: int) -> bool:
    """Timed out, could not start, or was sent a signal. A crash (134, 139) is a failure."""
    return status in _VOID_STATUSES or status < 0


@dataclass
class Outcome:
    masked: bool
    result: Result = Result.UNKNOWN
    reached: bool = True
    output_seen: bool = True
    succeeded: bool | None = None  # By exit status, which a VOID run has too.
    has_spoken: bool = False  # Its summary shows, so it certainly ran.
    reported: bool = False
    excerpt: Excerpt | None = field(default=None, repr=False)

    def settle(self, succeeded: bool) -> None:
        self.succeeded = succeeded
        if self.result is not Result.VOID:
            self.result = Result.PASSED if succeeded else Result.FAILED


class Trace:
    """A line's stages, and what is known so far of how each one ended."""

    def __init__(self, stages: list[Stage], runs: list[Run | None]) -> None:
        self.stages, self.runs = stages, runs
        self.outcomes = [Outcome(masked) for masked in find_masked(stages)]

    def is_only_suspect(self, stage: Stage) -> bool:
        """In `a && b; echo $?` the status may be that of either."""
        if self.outcomes[stage.index].succeeded is not None:
            return not self.outcomes[stage.index].succeeded or stage.on_success == stage.on_failure
        return not any(
            other is not stage
            and other.on_failure == stage.on_failure
            and other.sink is None
            and (self.may_fail(other) or self.outcomes[other.index].succeeded is False)
            for other in self.stages
        )

    def may_fail(self, stage: Stage) -> bool:
        if self.outcomes[stage.index].succeeded is not None:
            return False
        compares = stage.call.name == "git" and not {"--exit-code", "--quiet"}.isdisjoint(
            stage.call.words
        )
        return bool(self.runs[stage.index] or stage.call.match(FAIL_SILENTLY) or compares)

    def fail(self, stage: Stage, run: Run | None, status: int) -> None:
        outcome = self.outcomes[stage.index]
        runner = RUNNERS.get(run.families[0]) if run and len(run.families) == 1 else None
        if ended_from_outside(status) or (runner and status in runner.void_statuses):
            outcome.result = Result.VOID
        outcome.settle(False)

    def credit_success(self) -> None:
        """Exit 0 passes every unmasked stage that certainly ran."""
        index = 0 if self.stages else -1
        is_certain = True
        while index >= 0:
            stage, outcome = self.stages[index], self.outcomes[index]
            # Some of rtk's commands exit 0 whatever became of the program that they ran.
            is_belied = outcome.succeeded is False and "rtk" in stage.call.wrappers
            if not (outcome.masked or is_belied) and (is_certain or outcome.succeeded is not None):
                outcome.settle(True)
            is_branch = stage.on_success != stage.on_failure
            if is_branch and outcome.masked and self.may_fail(stage):
                is_certain = is_certain and self._rejoins(stage)
            elif not is_certain and self._is_join(index):
                is_certain = True
                continue
            index = stage.on_failure if outcome.succeeded is False else stage.on_success

    def _rejoins(self, stage: Stage) -> bool:
        """Whether what follows success runs after a failure too, as in `a || true; b`."""
        return 0 <= stage.on_failure < stage.on_success

    def _is_join(self, index: int) -> bool:
        """Whether every way to exit 0 passes through this stage."""
        return index < 200 and all(
            0 <= target <= index or (target < 0 and not self.outcomes[stage.index].masked)
            for stage in self.stages[:index]
            for target in (stage.on_success, stage.on_failure)
        )

    def blame(self, exit_code: int) -> None:
        """Find the stage whose failure the non-zero status reports."""
        self.mark_unreached()
        pairs = list(zip(self.stages, self.outcomes, strict=True))
        spoke = max((s.index for s, o in pairs if o.has_spoken), default=0)
        visible = [(s, o) for s, o in pairs if not o.masked and o.reached]
        open_ = [(s, o) for s, o in visible if s.index >= spoke]
        suspects = [s for s, o in open_ if o.succeeded is False][:1]
        suspects = suspects or [s for s, _ in open_ if self.may_fail(s)]
        if exit_code != 1 and any(self.runs[s.index] for s in suspects):
            # grep and its kind say "no" with 1, and name themselves on any other failure.
            suspects = [s for s in suspects if self.runs[s.index] or s.call.name in ("git", "gh")]
        if len(suspects) > 1 and self._kind(suspects[-1]) is RunKind.PROGRAM:
            # In `make && ./app`, a failed build would have said so.
            suspects = [
                s
                for s in suspects
                if self._kind(s) is not RunKind.BUILD or not self.outcomes[s.index].output_seen
            ]
        if not suspects and open_ and self.runs[open_[-1][0].index]:
            # A passing summary and a failing status: a coverage floor, a crash at exit.
            suspects = [open_[-1][0]]
        first = suspects[0].index if suspects else spoke
        for stage, outcome in visible:
            if stage.index < first and not (stage.sink and stage.sink.index >= first):
                outcome.settle(True)
        if len(suspects) == 1:
            self.fail(suspects[0], self.runs[first], exit_code)

    def _kind(self, stage: Stage) -> RunKind | None:
        run = self.runs[stage.index]
        return run.kind if run else None

    def mark_unreached(self) -> None:
        possible = {0}
        for stage, outcome in zip(self.stages, self.outcomes, strict=True):
            outcome.reached = stage.index in possible or outcome.has_spoken
            if not outcome.reached:
                continue
            if outcome.succeeded is not False:
                possible.add(stage.on_success)
            if outcome.succeeded is False or self.may_fail(stage):
                possible.add(stage.on_failure)
            if stage.sink:
                possible.add(stage.sink.index)

    def void_the_rest(self, exit_code: int | None, *, interrupted: bool) -> None:
        was_cut_short = interrupted or (exit_code is not None and ended_from_outside(exit_code))
        for stage, run, outcome in zip(self.stages, self.runs, self.outcomes, strict=True):
            if run is None:
                continue
            is_undecided = outcome.result is Result.UNKNOWN or (
                exit_code != 0
                and not outcome.has_spoken
                and (outcome.result is Result.FAILED or outcome.masked)
            )
            proves_nothing = run.kind is RunKind.SETUP or stage.background or not outcome.reached
            if proves_nothing or (was_cut_short and is_undecided):
                outcome.result = Result.VOID
