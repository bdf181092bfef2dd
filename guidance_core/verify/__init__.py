"""Run a change's tests with and without it, and say whether they prove it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from guidance_core.verify import receipts
from guidance_core.verify.change import Tree, read_change
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.judging import Judging
from guidance_core.verify.places.weighing import Terms
from guidance_core.verify.scratch import scratch_for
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
    reuses: bool = False,
    progress: Callable[[str], None] = lambda line: None,
) -> Verdict:
    """Judge the working tree that holds `folder`. Raises `Refused` if it cannot be judged.

    With `reuses`, a verdict that this tree has already had on this base stands.
    """
    repository = Repository.at(folder)
    base_commit = repository.merge_base(base)
    with scratch_for(repository.root) as scratch:
        copy = Copy(repository, scratch.folder)
        change = read_change(copy, base_commit, progress)
        is_plain = not (command or refactor or accept or strict)
        trees = change.trees[Tree.BASE], change.snapshot
        if reuses and is_plain and (known := receipts.find(repository.root, *trees)):
            return known
        plan = Plan(change, tuple(command), str(folder.resolve().relative_to(repository.root)))
        judging = Judging(plan, scratch.cache, progress)
        verdict = judging.by_tests(seconds, refactor=refactor, accept=accept)
        verdict = judging.with_places(verdict, Terms(strict, accept, budget))
        if is_plain:
            receipts.keep(repository.root, *trees, verdict)
        return verdict
