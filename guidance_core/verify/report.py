"""A verdict in words: for a terminal, and as a receipt for a pull request."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from guidance_core import findings
from guidance_core.findings import AGAINST, FOR_REVIEW, WORDING, Finding
from guidance_core.lib.text import count, one_line
from guidance_core.verify.verdict import Ruling, SuiteCounts, TriedPlace, Verdict

_UNHELD = "No test notices if this is taken out"
_MOST_FOR_AN_AGENT = 5
_MOST_IN_A_TERMINAL, _MOST_IN_A_RECEIPT = 8, 50


class _Row(NamedTuple):
    name: str
    remark: str
    failure: str = ""
    code: str = ""


def headline(verdict: Verdict) -> str:
    said = f"{verdict.ruling.capitalize()}: {_reason(verdict)}."
    if red := len(verdict.tests[Finding.STILL_FAILING]):
        said += f" {count(red, 'test')} still {'fails' if red == 1 else 'fail'}, as before."
    if verdict.dependencies_changed and verdict.command and verdict.exit_status == 0:
        said += f" {findings.DEPENDENCIES}"
    return said


def so_far(verdict: Verdict) -> str:
    """In lower case, so that nobody's script takes it for the verdict."""
    return f"So far {verdict.ruling}: {_reason(verdict)}."


def annotations(verdict: Verdict) -> str:
    """GitHub's workflow commands, which mark lines on a pull request's diff."""
    said = dict.fromkeys(_unheld(verdict, verdict.places), _UNHELD)
    said |= dict.fromkeys(verdict.tests[Finding.WRITTEN_FOR_TEST], "This is written for the test")
    lines = []
    for name, message in said.items():
        file, _, line = name.rpartition(":")
        escaped = re.sub(r"[%\r\n:,]", lambda letter: f"%{ord(letter[0]):02X}", file)
        if name not in verdict.accepted:
            lines.append(f"::warning file={escaped},line={line},title=Condensate::{message}.\n")
    return "".join(lines)


def text(verdict: Verdict) -> str:
    ran = f"Ran {_ran(verdict, one_line)} {_commits(verdict)}."
    return "\n".join([headline(verdict), *_details(verdict), "", *_advice(verdict), ran])


def faults(verdict: Verdict) -> str:
    """Only the tests that count against the change, for an agent that is sent back."""
    lines = []
    for kind, names in verdict.standing(AGAINST).items():
        lines.append(f"{kind.capitalize()}: {WORDING[kind].meaning}")
        for name in names[:_MOST_FOR_AN_AGENT]:
            lines.append(f"  {one_line(name)}")
            lines += [
                f"    | {line}".rstrip() for line in verdict.failures.get(name, "").splitlines()
            ]
        if more := len(names[_MOST_FOR_AN_AGENT:]):
            lines.append(f"  and {more:,} more")
    return "\n".join(lines)


def without_verdict(verdict: Verdict) -> str:
    """Why a suite could not be judged, and what the others found."""
    if len(verdict.suites) == 1:
        return verdict.suites[0].error
    failed = count(sum(bool(suite.error) for suite in verdict.suites), "suite")
    return "\n".join([f"{failed} could not be judged, so there is no verdict.", *_details(verdict)])


def _details(verdict: Verdict) -> list[str]:
    lines = []
    for heading, rows in _groups(verdict, _MOST_IN_A_TERMINAL):
        lines += ["", heading]
        for row in rows:
            lines.append(f"  {row.name}{row.remark}{row.code and f'  {row.code}'}")
            lines += [f"    | {line}".rstrip() for line in row.failure.splitlines()]
    return lines


def markdown(verdict: Verdict) -> str:
    ran = _ran(verdict, _code)
    lines = [f"### {headline(verdict)}", "", f"`condensate verify` ran {ran} {_commits(verdict)}."]
    for heading, rows in _groups(verdict, _MOST_IN_A_RECEIPT):
        lines += ["", f"**{heading}**", ""]
        for row in rows:
            name, code = (text and _code(text) for text in (row.name, row.code))
            lines.append(f"- {name}{row.remark}{code and f': {code}'}")
            if row.failure:
                lines.append(textwrap.indent(_folded(row.failure), "  "))
    return "\n".join([*lines, *(f"\n{line}" for line in _advice(verdict))])


def _reason(verdict: Verdict) -> str:
    if standing := verdict.standing(AGAINST) or verdict.standing(FOR_REVIEW):
        return ", ".join(
            findings.phrase(kind, len(names), coarse=verdict.coarse)
            for kind, names in standing.items()
        )
    if verdict.ruling is Ruling.UNPROVEN:
        return findings.HOLLOW if verdict.hollow else findings.NO_FIX
    if not verdict.command:
        return "only docs changed"
    if verdict.ruling is Ruling.NOTHING_TO_PROVE:
        before = "no source changed"
    elif verdict.refactor:
        before = "nothing was broken"
    elif verdict.coarse:
        return findings.COARSE_FIX + _holds(verdict)
    else:
        before = f"{count(len(verdict.tests[Finding.FIXED]), 'test')} failed before"
    verb = "passes" if verdict.passing == 1 else "pass"
    said = before if verdict.coarse else f"{before}, {verdict.passing:,} {verb} now"
    return said + _holds(verdict)


def _holds(verdict: Verdict) -> str:
    held, total = sum(bool(place.held) for place in verdict.places), len(verdict.places)
    subject = "it holds" if verdict.coarse or verdict.passing == 1 else "they hold"
    return f", and {subject} {held:,} of {count(total, 'changed place')}" if total else ""


def _groups(verdict: Verdict, most: int) -> Iterator[tuple[str, list[_Row]]]:
    for kind, wording in WORDING.items():
        names = verdict.tests[kind]
        if kind is Finding.FIXED:
            names = [name for name in names if name not in verdict.tests[Finding.CHANGED]]
        heading = f"{kind.replace('_', ' ').capitalize()}: {wording.meaning}"
        groups = _place_groups(verdict) if kind is Finding.UNHELD else {heading: names}
        for heading, names in groups.items():
            rows = [_row(verdict, kind, name) for name in names[:most]]
            if len(names) > most:
                rows.append(_Row("", f"and {len(names) - most:,} more"))
            if rows:
                yield heading, rows
    if len(verdict.suites) > 1:
        yield "Suites", _suite_rows(verdict.suites)
    if verdict.left_out:
        rows = [_Row(one_line(path), "") for path in verdict.left_out[:most]]
        yield f"Left out: {findings.LEFT_OUT}", rows


def _unheld(verdict: Verdict, places: Sequence[TriedPlace]) -> list[str]:
    return [p.name for p in places if p.held is False and p.name not in verdict.inner_places]


def _place_groups(verdict: Verdict) -> dict[str, list[str]]:
    """The places that are not held, and first those that ask for review."""
    places = sorted(verdict.places, key=lambda p: p.name not in verdict.tests[Finding.UNHELD])
    reach = "" if verdict.every_test_tried else " (the budget did not reach every test)"
    cause = "the budget ran out, or " if verdict.places_left_out else ""
    return {
        f"{_UNHELD}{reach}": _unheld(verdict, places),
        f"Not tried: {cause}it cannot be taken out alone": [
            place.name for place in places if place.held is None
        ],
    }


def _suite_rows(suites: Sequence[SuiteCounts]) -> list[_Row]:
    return [_Row(one_line(suite.name), f": {_counts(suite)}", suite.error) for suite in suites]


def _counts(suite: SuiteCounts) -> str:
    if suite.error:
        return "could not be judged"
    if suite.coarse:
        return f"{'fails' if suite.failing else 'passes'}, by its exit status"
    counts = {"passed": suite.passing, "failed": suite.failing, "skipped": suite.skipped}
    return ", ".join(f"{n:,} {word}" for word, n in counts.items() if n) or "no tests"


def _row(verdict: Verdict, kind: Finding, name: str) -> _Row:
    if kind is not Finding.FIXED and name in verdict.accepted:
        return _Row(one_line(name), " (accepted)", code=verdict.code.get(name, ""))
    if kind is Finding.FIXED and name in verdict.not_loaded:
        return _Row(one_line(name), f" ({findings.NOT_LOADED})")
    return _Row(one_line(name), "", verdict.failures.get(name, ""), verdict.code.get(name, ""))


def _advice(verdict: Verdict) -> list[str]:
    """The judge reads the last of these, when `tail` has cut the headline off."""
    advice = [findings.COARSE] if verdict.coarse else []
    against = verdict.standing(AGAINST)
    if against.keys() - {Finding.BROKEN}:
        advice.append(
            "Put the test back and mend the code. If it was wrong, a person can --accept it."
        )
    elif against:
        advice.append("Mend what the change broke.")
    elif verdict.ruling is Ruling.NEEDS_REVIEW:
        advice.append("A person must read what is listed, and can then --accept it.")
    elif verdict.ruling is Ruling.NOTHING_TO_PROVE:
        advice.append("No source changed, so no test need fail first.")
    elif verdict.hollow:
        advice.append(
            "Add a test that shows what the new code does, and not only that it is there."
        )
    elif verdict.ruling is Ruling.UNPROVEN:
        advice.append("Add a test that shows the bug. If no behaviour changes, use --refactor.")
    return advice


def _ran(verdict: Verdict, spell: Callable[[str], str]) -> str:
    if len(verdict.suites) > 1:
        return count(len(verdict.suites), "suite")
    return spell(verdict.command) if verdict.command else "nothing"


def _commits(verdict: Verdict) -> str:
    head = (
        f"{verdict.head[:7]} with uncommitted changes" if verdict.uncommitted else verdict.head[:7]
    )
    return f"on {head}, against {verdict.base[:7]}"


def _fence(text: str, least: int = 1) -> str:
    """More backticks than the text has in a row, so that it cannot end its own span or block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(name: str) -> str:
    pad = " " if "`" in name else ""
    return f"{_fence(name)}{pad}{one_line(name)}{pad}{_fence(name)}"


def _folded(failure: str) -> str:
    fence = _fence(failure, 3)
    return f"<details><summary>Why</summary>\n\n{fence}text\n{failure}\n{fence}\n\n</details>"
