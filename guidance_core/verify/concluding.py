"""Gather the findings of a change's suites and files into a verdict."""

from collections.abc import Sequence

from guidance_core.verify import detecting
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison, is_named
from guidance_core.verify.findings import AGAINST, FOR_REVIEW, Finding
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import language_of
from guidance_core.verify.results import Outcome
from guidance_core.verify.secrecy import Mask
from guidance_core.verify.verdict import Verdict

Names = dict[Finding, list[str]]


def settle(comparisons: Sequence[Comparison]) -> None:
    """Run what the verdict needs."""
    for comparison in comparisons:
        comparison.observe()
        comparison.confirm()
    for comparison in comparisons:
        found = {kind for one in comparisons for kind in one.findings().values()}
        if not (comparison.wants_no_fix or found & {Finding.FIXED, Finding.CHANGED}):
            comparison.search_everywhere()
            comparison.confirm()
        if not found & set(AGAINST):
            comparison.check_that_nothing_is_missing()


def conclude(
    change: Change,
    comparisons: Sequence[Comparison],
    mask: Mask,
    *,
    refactor: bool,
    accept: Sequence[str],
) -> Verdict:
    names: Names = {finding: [] for finding in Finding}
    failures, not_loaded, accepted = {}, [], []
    for comparison in comparisons:
        for test, finding in comparison.findings().items():
            name = mask.name(str(test))
            names[finding].append(name)
            if is_named(str(test), accept):
                accepted.append(name)
            if finding in (*AGAINST, *FOR_REVIEW) and (text := comparison.failure(test).text):
                failures[name] = mask.text(text)
            if comparison.record(test).without_fix.outcome is Outcome.UNLOADED:
                not_loaded.append(name)
    names[Finding.UNPARSED] = change.unparsed
    names[Finding.NO_SUITE] = _in_no_suite(change, comparisons)
    accepted += [name for found in names.values() for name in found if is_named(name, accept)]
    _weigh_together(change, names, accepted, refactor=refactor)
    trials = [comparison.seen.trials for comparison in comparisons]
    deciding = {name for kind in (*AGAINST, *FOR_REVIEW) for name in names[kind]}
    is_shown_text = names[Finding.FIXED] and change.of_kind(Kind.TEXT)
    return Verdict(
        base=change.base,
        head=change.copy.repository.head,
        uncommitted=not change.is_committed,
        command=mask.name("; ".join(detecting.spelled(t.runner.command, t.place) for t in trials)),
        coarse=any(one.is_coarse for one in trials),
        refactor=refactor,
        tests={finding: sorted(found) for finding, found in names.items()},
        not_loaded=sorted(set(not_loaded) & set(names[Finding.FIXED])),
        accepted=sorted(deciding.intersection(accepted)),
        passing=sum(len(comparison.seen.now.passing) for comparison in comparisons),
        source_changed=bool(change.of_kind(Kind.SOURCE) or is_shown_text),
        dependencies_changed=bool(change.of_kind(Kind.DEPENDENCIES)),
        failures=failures,
        left_out=list(change.copy.too_large),
    )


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


def _in_no_suite(change: Change, comparisons: Sequence[Comparison]) -> list[str]:
    runners = [comparison.seen.trials.runner for comparison in comparisons]
    return [
        file.path
        for file in change.of_kind(Kind.SOURCE)
        if file.new and (language := language_of(file.path))
        if not any(not runner.is_known or runner.family == language.family for runner in runners)
    ]
