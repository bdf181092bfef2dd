"""Read which tests a run's output names, and how many it counts."""

import re
from collections import Counter
from dataclasses import replace

from guidance_core.judge.shell.effects import Case, Counts, Report, Selection
from guidance_core.judge.shell.output import CUT, LONGEST_LINE, View
from guidance_core.judge.shell.runners.record import Mention, Runner, Status

MAX_NAMES = 200
_WORDS = {
    word: meaning
    for meaning, words in {
        "total": "total",
        "passed": "passed pass passing xpassed",
        "failed": "failed fail failing failure failures error errors timed successes",
        "skipped": "skipped skip skips ignored pending todo xfailed expected incomplete excluded",
        "deselected": "deselected filtered",
    }.items()
    for word in words.split()
}
_TALLIED = re.compile(r"(?<![\w.])(\d{1,9}) ([a-z]+)|\b(expected \w+|[A-Za-z]+)(?:=|: )(\d{1,9})")


def read_report(runner: Runner, lines: list[str], view: View, *, may_repeat: bool) -> Report:
    """`may_repeat`: the lines may hold several runs of the runner that all belong to one task."""
    text = "\n".join(line.strip() for line in lines)
    totals = [match for pattern in runner.totals for match in _find(pattern, text)]
    if len(totals) > 1 and not may_repeat:
        return Report(runner.name)
    mentions = _mentions(runner, lines)
    is_uncut = view.whole and view.ending and not view.start_cut and not CUT.search(text)
    tally: Counter[str] | None = None
    if totals:
        is_intact = not runner.totals_span_lines or (view.whole and view.ending)
        tally = _add_up(totals) if is_uncut or (is_intact and len(totals) == 1) else None
    elif is_uncut and (subtotals := _find(runner.subtotal, text)):
        tally = _add_up(subtotals)
    elif is_uncut and _find(runner.lists_all, text):
        tally = Counter(_WORDS[status] for status, _ in mentions)
    failing, passing, skipped = (
        [case for found, case in mentions if found == status]
        for status in ("failing", "passing", "skipped")
    )
    counts = None
    if tally is not None and tally["passed"] >= 0 and not _find(runner.miscounts, text):
        # Some runners leave a file that did not load out of their totals.
        failed = max(tally["failed"], len(failing))
        counts = Counts(tally["passed"], failed, tally["skipped"], tally["deselected"])
    return Report(
        runner.name,
        counts,
        tuple(failing[:MAX_NAMES]),
        tuple(passing[:MAX_NAMES]),
        tuple(skipped[:MAX_NAMES]),
    )


def without_unchosen(report: Report, selection: Selection) -> Report:
    """Count as deselected the tests that a runner calls skipped because a filter left them out."""
    if not selection.names and not selection.excluded:
        return report
    chosen = tuple(
        case
        for case in report.skipped
        if any(name in case.full_name for name in selection.names or ("",))
        and not any(name in case.full_name for name in selection.excluded)
    )
    counts = report.counts
    if counts:
        left_out = max(counts.skipped - len(chosen), 0)
        counts = Counts(counts.passed, counts.failed, len(chosen), counts.deselected + left_out)
    return replace(report, counts=counts, skipped=chosen)


def _find(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(f"^(?:{pattern})", text, re.MULTILINE)) if pattern else []


def _add_up(totals: list[re.Match[str]]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for match in totals:
        groups = match.groupdict()
        pairs = [(word, number) for word, number in groups.items() if word != "tally"]
        for found in _TALLIED.finditer(
            (groups.get("tally") or "").replace("expected fail ", "todo ")
        ):
            pairs.append(((found[2] or found[3]).split()[0].lower(), found[1] or found[4]))
        for word, number in pairs:
            tally[_WORDS.get(word, "")] += int(number)
    if "passed" not in tally and "total" in tally:
        tally["passed"] = tally["total"] - tally["failed"] - tally["skipped"]
    return tally


def _mentions(runner: Runner, lines: list[str]) -> list[Mention]:
    """Each test once. A failure outweighs a pass, as when a test's teardown fails."""
    if runner.cases is None:
        return []
    stretches: list[list[str]] = [[]]
    for line in lines:
        if CUT.search(line):  # A heading does not reach across a cut.
            stretches.append([])
        else:
            stretches[-1].append(line if len(line) < LONGEST_LINE else f"{line}\0")
    statuses: dict[Case, Status] = {}
    for stretch in stretches:
        for status, case in runner.cases(stretch):
            is_named = bool(case.file or case.name) and "\0" not in case.full_name
            if is_named and statuses.get(case) != "failing":
                statuses[case] = status
    placed = {(status, case.full_name) for case, status in statuses.items() if case.file}
    return [
        (status, case)
        for case, status in statuses.items()
        if case.file or (status, case.full_name) not in placed
    ]
