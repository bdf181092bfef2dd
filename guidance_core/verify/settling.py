"""Run what the verdict needs of each suite. One that cannot be judged does not stop the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from guidance_core.findings import AGAINST, Finding
from guidance_core.lib.errors import Refused
from guidance_core.verify import obstacles, reach
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison
from guidance_core.verify.git import GitFailed
from guidance_core.verify.kinds import Kind
from guidance_core.verify.observations import Observations
from guidance_core.verify.suites import Plan, Suite
from guidance_core.verify.trials import Trials

NONE_IS_NEAR = "No tests near the change can be run alone."


@dataclass(frozen=True)
class Settling:
    change: Change
    plan: Plan
    cache: Path
    seconds: float
    progress: Callable[[str], None]
    # A whole suite would take too long.
    only_nearest: bool = False

    def settle(self, *, refactor: bool) -> list[Comparison]:
        wants_no_fix = refactor or not self.change.of_kind(Kind.SOURCE, Kind.TEXT)
        comparisons = [self._compared(suite, wants_no_fix) for suite in self.plan.suites]
        for comparison in (one for one in comparisons if not one.error):
            found = {kind for c in comparisons if not c.error for kind in c.findings().values()}
            with _noting_errors(comparison):
                if not (comparison.wants_no_fix or found & {Finding.FIXED, Finding.CHANGED}):
                    comparison.search_everywhere()
                    comparison.confirm()
                if not found & set(AGAINST):
                    obstacles.check_that_nothing_is_missing(comparison.seen)
        return comparisons

    def _compared(self, suite: Suite, wants_no_fix: bool) -> Comparison:
        comparison = self._new(suite, wants_no_fix)
        if comparison.error:
            return comparison
        with _noting_errors(comparison):
            # Most suites run on the source, so nothing is built until one fails for want of it.
            if obstacles.may_want_a_build(comparison.seen) and (
                unbuilt := self.plan.unbuilt(suite)
            ):
                comparison = self._new(replace(suite, builds=unbuilt), wants_no_fix)
        if not comparison.error:
            with _noting_errors(comparison):
                comparison.observe()
                comparison.confirm()
        return comparison

    def _new(self, suite: Suite, wants_no_fix: bool) -> Comparison:
        is_alone = len(self.plan.suites) == 1

        def progress(line: str) -> None:
            self.progress(line if is_alone else f"{line}: {suite.name}")

        trials = Trials(self.change, suite, self.cache, self.seconds, progress)
        comparison = Comparison(
            Observations(trials), wants_no_fix or suite.is_check, may_be_empty=not is_alone
        )
        if self.only_nearest:
            trials.only = reach.nearest_tests(self.change, suite)
            comparison.error = "" if trials.only else NONE_IS_NEAR
        return comparison


@contextmanager
def _noting_errors(comparison: Comparison) -> Iterator[None]:
    try:
        yield
    except GitFailed:
        raise
    except Refused as error:
        comparison.error = str(error)
