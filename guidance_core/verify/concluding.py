"""Gather the findings of a change's suites and files into a verdict."""

from collections.abc import Sequence

from guidance_core.findings import AGAINST, FOR_REVIEW, Finding
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison, is_named
from guidance_core.verify.kinds import Kind
from guidance_core.verify.results import Outcome, Test
from guidance_core.verify.secrecy import Mask
from guidance_core.verify.verdict import SuiteCounts, Verdict

Names = dict[Finding, list[str]]


def conclude(
    change: Change,
    comparisons: Sequence[Comparison],
    in_no_suite: list[str],
    mask: Mask,
    *,
    refactor: bool,
    accept: Sequence[str],
) -> Verdict:
    names: Names = {finding: [] for finding in Finding}
    failures, not_loaded, accepted, new_failing = {}, [], [], []
    judged = [comparison for comparison in comparisons if not comparison.error]
    for comparison in judged:
        suite = comparison.seen.trials.suite
        for test, finding in comparison.findings().items():
            is_whole = len(comparisons) > 1 and test == Test("")
            spelled = suite.name if is_whole else str(test)
            names[finding].append(name := mask.name(spelled))
            if is_named(spelled, accept):
                accepted.append(name)
            if finding in (*AGAINST, *FOR_REVIEW) and (text := comparison.failure(test).text):
                failures[name] = mask.text(text)
            if comparison.record(test).without_fix.outcome is Outcome.UNLOADED:
                not_loaded.append(name)
            if finding is Finding.BROKEN and comparison.is_new(test):
                new_failing.append(name)
    names[Finding.UNPARSED], names[Finding.NO_SUITE] = change.unparsed, in_no_suite
    accepted += [name for found in names.values() for name in found if is_named(name, accept)]
    _weigh_together(change, names, accepted, refactor=refactor)
    suites = [_counts(comparison, mask) for comparison in comparisons]
    tested = [one.seen for one in judged if not one.seen.trials.suite.is_check]
    deciding = {name for kind in (*AGAINST, *FOR_REVIEW) for name in names[kind]}
    is_shown_text = names[Finding.FIXED] and change.of_kind(Kind.TEXT)
    return Verdict(
        base=change.base,
        head=change.copy.repository.head,
        uncommitted=not change.is_committed,
        command="; ".join(suite.name for suite in suites),
        coarse=bool(tested) and all(seen.trials.is_coarse for seen in tested),
        refactor=refactor,
        # A workspace's root and its member may both run a test.
        tests={finding: sorted(set(found)) for finding, found in names.items()},
        not_loaded=sorted(set(not_loaded) & set(names[Finding.FIXED])),
        accepted=sorted(deciding.intersection(accepted)),
        passing=sum(len(seen.now.passing) for seen in tested),
        source_changed=bool(change.of_kind(Kind.SOURCE) or is_shown_text),
        dependencies_changed=bool(change.of_kind(Kind.DEPENDENCIES)),
        failures=failures,
        left_out=list(change.copy.too_large),
        suites=suites,
        new_failing=sorted(set(new_failing)),
    )


def _counts(comparison: Comparison, mask: Mask) -> SuiteCounts:
    trials = comparison.seen.trials
    name = mask.name(trials.suite.name)
    if comparison.error:
        return SuiteCounts(name, error=mask.text(comparison.error))
    now = comparison.seen.now
    skipped = sum(result.outcome is Outcome.SKIPPED for result in now.tests.values())
    return SuiteCounts(name, len(now.passing), len(now.failing), skipped, bool(trials.is_coarse))


def _weigh_together(change: Change, names: Names, accepted: list[str], *, refactor: bool) -> None:
    """The findings that depend on more than one test's record."""

    def turn(old: Finding, new: Finding) -> None:
        names[new] += names[old]
        names[old] = []

    is_shown = refactor or names[Finding.FIXED] or names[Finding.CHANGED]
    if change.of_kind(Kind.SOURCE) and not is_shown:
        turn(Finding.REPAIRED, Finding.LOOSENED)
    if change.of_kind(Kind.DEPENDENCIES):
        turn(Finding.STILL_FAILING, Finding.UNEXCUSED)
    if not refactor:
        names[Finding.FIXED] += [name for name in names[Finding.CHANGED] if name in accepted]
