"""A verdict in words: for a terminal, and as a receipt for a pull request."""

import re
from collections.abc import Iterator

from guidance_core.lib.text import count, one_line
from guidance_core.verify.verdict import AGAINST, Finding, Verdict

_MEANINGS = {
    Finding.BROKEN: "fails now, and did not before",
    Finding.SILENCED: "fails on the new source, and is now skipped or gone",
    Finding.LOOSENED: "fails on the new source, and was changed to pass with or without it",
    Finding.CHANGED: "now expects something else, so read it",
    Finding.FIXED: "fails without the change, and passes with it",
    Finding.STILL_FAILING: "failed before too",
    Finding.FLAKY: "changed its result when run again, and counts for nothing",
}
_NO_FIX = "no test fails without the change and passes with it"
_COARSE = "The command gave no result for each test, so this rests on its exit statuses alone."
_MOST_IN_A_TERMINAL, _MOST_IN_A_RECEIPT = 8, 50


def headline(verdict: Verdict) -> str:
    if verdict.proof == "unproven":
        reasons = [
            f"the command is {kind}" if verdict.coarse else f"{count(len(tests), 'test')} {kind}"
            for kind, tests in verdict.against.items()
        ]
        return f"Unproven: {', '.join(reasons) or _NO_FIX}."
    if verdict.coarse:
        shown = (
            "nothing was broken"
            if verdict.refactor
            else "the command failed before, and passes now"
        )
        return f"Proven: {shown}."
    fixed = len(verdict.tests[Finding.FIXED])
    before = "nothing was broken" if verdict.refactor else f"{fixed:,} failed before"
    return (
        f"Proven: {before}, {verdict.passing:,} {'passes' if verdict.passing == 1 else 'pass'} now."
    )


def text(verdict: Verdict) -> str:
    lines = [headline(verdict)]
    for heading, tests in _groups(verdict, _MOST_IN_A_TERMINAL):
        lines += ["", heading, *(f"  {name}{remark}" for name, remark in tests)]
    return "\n".join(
        [*lines, "", *_advice(verdict), f"Ran {one_line(verdict.command)} {_commits(verdict)}."]
    )


def markdown(verdict: Verdict) -> str:
    lines = [
        f"### {headline(verdict)}",
        "",
        f"`condensate verify` ran {_code(verdict.command)} {_commits(verdict)}.",
    ]
    for heading, tests in _groups(verdict, _MOST_IN_A_RECEIPT):
        rows = (f"- {_code(name) if name else ''}{remark}" for name, remark in tests)
        lines += ["", f"**{heading}**", "", *rows]
    return "\n".join([*lines, *(f"\n{line}" for line in _advice(verdict))])


def _groups(verdict: Verdict, most: int) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for kind, meaning in _MEANINGS.items():
        names = verdict.tests[kind]
        if kind is Finding.FIXED:
            names = [name for name in names if name not in verdict.tests[Finding.CHANGED]]
        rows = [(one_line(name), _remark(verdict, kind, name)) for name in names[:most]]
        if len(names) > most:
            rows.append(("", f"and {len(names) - most:,} more"))
        if rows:
            yield f"{kind.replace('_', ' ').capitalize()}: {meaning}", rows


def _remark(verdict: Verdict, kind: Finding, name: str) -> str:
    if kind in AGAINST and name in verdict.accepted:
        return " (accepted)"
    return (
        " (did not load without it: weaker than a failed check)"
        if name in verdict.not_loaded
        else ""
    )


def _advice(verdict: Verdict) -> list[str]:
    advice = [_COARSE] if verdict.coarse else []
    if verdict.against.keys() - {Finding.BROKEN}:
        advice.append(
            "Put the test back and mend the code. If it was wrong, a person can --accept it."
        )
    elif verdict.against:
        advice.append("Mend what the change broke.")
    elif verdict.proof == "unproven":
        advice.append("Add a test that shows the bug. If no behaviour changes, use --refactor.")
    return advice


def _commits(verdict: Verdict) -> str:
    head = (
        f"{verdict.head[:7]} with uncommitted changes" if verdict.uncommitted else verdict.head[:7]
    )
    return f"on {head}, against {verdict.base[:7]}"


def _code(name: str) -> str:
    """A span that no backtick in the name can end."""
    fence = "`" * (max(map(len, re.findall("`+", name)), default=0) + 1)
    pad = " " if "`" in name else ""
    return f"{fence}{pad}{one_line(name)}{pad}{fence}"
