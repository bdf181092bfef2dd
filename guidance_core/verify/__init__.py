"""Run a change's tests with and without it, and say whether they prove it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify import report
from guidance_core.verify.change import read_change
from guidance_core.verify.concluding import conclude
from guidance_core.verify.copies import Copy
from guidance_core.verify.findings import AGAINST, Finding
from guidance_core.verify.git import Repository
from guidance_core.verify.kinds import Kind
from guidance_core.verify.places.weighing import Terms, with_places
from guidance_core.verify.scratch import scratch_for
from guidance_core.verify.secrecy import Mask
from guidance_core.verify.settling import Settling
from guidance_core.verify.suites import Plan
from guidance_core.verify.verdict import Verdict

__all__ = ["DEFAULT_BUDGET", "DEFAULT_SECONDS", "Verdict", "verify"]

DEFAULT_SECONDS = 1800
DEFAULT_BUDGET = 60


def verify(
    folder: Path,
    command: Sequence[str] = (),
    *,
    base: str | None = None,
    refactor: bool = False,
    accept: Sequence[str] = (),
    strict: bool = False,
    seconds: float = DEFAULT_SECONDS,
    budget: float = DEFAULT_BUDGET,
    progress: Callable[[str], None] = lambda line: None,
) -> Verdict:
    """Judge the working tree that holds `folder`. Raises `Refused` if it cannot be judged."""
    repository = Repository.at(folder)
    base_commit = repository.merge_base(base)
    with scratch_for(repository.root) as scratch:
        copy = Copy(repository, scratch.folder)
        change = read_change(copy, base_commit, progress)
        if len(change.of_kind(Kind.DOCS)) == len(change.files):
            return conclude(change, [], [], Mask.of(copy, []), refactor=refactor, accept=())
        plan = Plan(change, tuple(command), str(folder.resolve().relative_to(repository.root)))
        for suite in plan.suites:
            change = change.run_by(suite.step.words, Path(suite.folder))
        mask = Mask.of(copy, [command, *(s.step.line().split() for s in plan.suites)])
        for suite in plan.suites if plan.origin else ():
            progress(f"{plan.origin}: {mask.name(suite.name)}")
        if plan.suites:
            copy.fill(change.snapshot, plan.built_from, plan.outdated)
        settling = Settling(change, plan, scratch.cache, seconds, lambda s: progress(mask.name(s)))
        comparisons = settling.settle(refactor=refactor)
        verdict = conclude(
            change, comparisons, plan.in_no_suite(), mask, refactor=refactor, accept=accept
        )
        if any(suite.error for suite in verdict.suites) and not verdict.standing(AGAINST):
            raise Refused(report.without_verdict(verdict))
        may_be_proven = verdict.tests[Finding.FIXED] or verdict.tests[Finding.CHANGED]
        if refactor or not may_be_proven or verdict.standing(AGAINST):
            return verdict
        terms = Terms(strict, accept, budget)
        return with_places(verdict, change, comparisons, terms, mask, progress)
