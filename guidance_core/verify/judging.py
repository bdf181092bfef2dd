"""The stages that follow once a change has been read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from guidance_core.findings import AGAINST, Finding
from guidance_core.lib.errors import Refused
from guidance_core.verify import report
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison
from guidance_core.verify.concluding import conclude
from guidance_core.verify.kinds import Kind
from guidance_core.verify.places.weighing import Terms, with_places
from guidance_core.verify.secrecy import Mask
from guidance_core.verify.settling import Settling
from guidance_core.verify.suites import Plan
from guidance_core.verify.verdict import Verdict


@dataclass
class Judging:
    plan: Plan
    cache: Path
    progress: Callable[[str], None]
    _comparisons: list[Comparison] = field(default_factory=list)

    def by_tests(
        self,
        seconds: float,
        *,
        refactor: bool = False,
        accept: Sequence[str] = (),
        only_nearest: bool = False,
    ) -> Verdict:
        """`seconds` is the limit for each run. Raises `Refused` if it cannot be judged."""
        plan, copy = self.plan, self.plan.change.copy
        if len(plan.change.of_kind(Kind.DOCS)) == len(plan.change.files):
            return conclude(plan.change, [], [], Mask.of(copy, []), refactor=refactor, accept=())
        mask = self._mask
        for suite in plan.suites if plan.origin else ():
            self.progress(f"{plan.origin}: {mask.name(suite.name)}")
        if plan.suites:
            self.fill()
        settling = Settling(
            self._change,
            plan,
            self.cache,
            seconds,
            lambda s: self.progress(mask.name(s)),
            only_nearest,
        )
        self._comparisons = settling.settle(refactor=refactor)
        verdict = conclude(
            self._change,
            self._comparisons,
            plan.in_no_suite(),
            mask,
            refactor=refactor,
            accept=accept,
        )
        if any(suite.error for suite in verdict.suites) and not verdict.standing(AGAINST):
            raise Refused(report.without_verdict(verdict))
        return verdict

    def with_places(self, verdict: Verdict, terms: Terms) -> Verdict:
        may_be_proven = verdict.tests[Finding.FIXED] or verdict.tests[Finding.CHANGED]
        if verdict.refactor or not may_be_proven or verdict.standing(AGAINST):
            return verdict
        return with_places(
            verdict, self._change, self._comparisons, terms, self._mask, self.progress
        )

    def fill(self) -> None:
        plan = self.plan
        plan.change.copy.fill(plan.change.snapshot, plan.built_from, plan.outdated)

    @cached_property
    def _change(self) -> Change:
        change = self.plan.change
        for suite in self.plan.suites:
            change = change.run_by(suite.step.words, Path(suite.folder))
        return change

    @cached_property
    def _mask(self) -> Mask:
        lines = (suite.step.line().split() for suite in self.plan.suites)
        return Mask.of(self.plan.change.copy, [self.plan.given, *lines])
