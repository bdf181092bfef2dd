"""Tell when the lack of a complaint shows that a masked check passed."""

import re

from guidance_core.judge.shell.effects import CHECKS, RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import has_flag, operands
from guidance_core.judge.shell.output import GREPS, MAX_FILTERS, View
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runs import Run
from guidance_core.judge.shell.tables.runners import FAILURE_LINES, SILENT_ON_SUCCESS
from guidance_core.judge.shell.tables.wrappers import TIME_LIMITS

_BANNER = re.compile(
    r"> \S|\$ \S|yarn run v|Done in \d|go: (downloading|finding) |npm (warn|notice)"
    r"|Debugger attached|Waiting for the debugger|\(node:\d+\) |\(Use `node "
)
_TROUBLE = re.compile(r"error|fail|cannot|not found|no such|denied|\.\w+[:(]\d+", re.IGNORECASE)
_PLAIN_GREP_OPTION = re.compile(r"-[EFivnae]+|-[ABCm]\d*|--(line-buffered|colou?r(=\w+)?)?")
_REGEX_SYNTAX = re.compile(r"\\.|\[[^\]]{0,80}\]|.[*?]|[\^$.+(){}]")


def passed_in_silence(
    stage: Stage, run: Run, lines: list[str], view: View, others_print: bool
) -> bool:
    """A tool that is silent on success said nothing, and would have been heard."""
    if not view.whole or run.kind not in CHECKS or _may_be_killed(stage):
        return False
    spoken = said(lines)
    if stage.call.name == "make":  # It closes every failure with a line of three stars.
        has_run = bool(spoken) or not {"-s", "--silent", "--quiet"}.isdisjoint(stage.call.words)
        has_failed = any("***" in line or _TROUBLE.search(line) for line in spoken)
        return has_run and view.ending and not has_failed
    if run.kind is RunKind.TEST:
        return False
    if not spoken and not {"-q", "--quiet"}.isdisjoint(stage.call.words):
        return True
    if run.is_task:
        return not spoken and any(line.startswith(("> ", "$ ")) for line in lines)
    if run.families[0] not in SILENT_ON_SUCCESS:
        return False
    return not spoken or (others_print and not any(map(_TROUBLE.search, spoken)))


def passed_a_sieve(stage: Stage, run: Run, lines: list[str]) -> bool:
    """`go test | grep FAIL` printed nothing, and every kind of failure would have come through."""
    if run.kind not in CHECKS or said(lines) or stage.stderr_lost or _may_be_killed(stage):
        return False
    family = run.families[0]
    failures = RUNNERS[family].failure_lines if family in RUNNERS else FAILURE_LINES.get(family, ())
    if run.is_task and run.kind in (RunKind.BUILD, RunKind.TYPES):
        failures = FAILURE_LINES["tsc" if run.kind is RunKind.TYPES else "compiler"]
    greps = []
    current = stage
    for _ in range(MAX_FILTERS):
        if current.stdout or current.sink is None:
            break
        current = current.sink
        if current.call.name in GREPS:
            greps.append(current.call.words)
        elif current.call.name not in ("head", "tail", "tee", "cat", "sort", "uniq"):
            return False
    if run.kind is not RunKind.TEST and any(has_flag(grep, "v") for grep in greps):
        return False  # A compiler's errors name their files, which is what `-v` leaves out.
    if current.stdout or current.sink or not greps or not failures:
        return False
    return all(
        any(all(_keeps(grep, line) for grep in greps) for line in failure.splitlines())
        for failure in failures
    )


def counts_failures(stage: Stage) -> bool:
    """`tsc | grep -c error` prints a number that is the result."""
    sieve = stage.sink
    if sieve is None or sieve.call.name not in GREPS:
        return False
    words = sieve.call.words
    counts = has_flag(words, "c", "--count") or bool(sieve.sink and sieve.sink.call.name == "wc")
    return counts and not has_flag(words, "v") and any(map(_TROUBLE.search, words))


def said(lines: list[str]) -> list[str]:
    return [line for line in lines if line and not _BANNER.match(line)]


def _may_be_killed(stage: Stage) -> bool:
    """`timeout` ends a program without a word."""
    return not TIME_LIMITS.isdisjoint(stage.call.wrappers)


def _keeps(grep: tuple[str, ...], line: str) -> bool:
    """Whether this `grep` certainly prints the line. The agent's pattern is never compiled."""
    if not all(_PLAIN_GREP_OPTION.fullmatch(word) for word in grep if word.startswith("-")):
        return False
    flags = tuple(word for word in grep if word.startswith("-"))
    is_extended = grep[0] != "grep" or has_flag(flags, "E")
    patterns = "\n".join(operands(grep[1:], ("-A", "-B", "-C", "-m")))[:400]
    if has_flag(flags, "i"):
        patterns, line = patterns.lower(), line.lower()
    if is_extended and re.fullmatch(r"\^?\([^()]*\)", patterns):
        anchor, _, inner = patterns[:-1].partition("(")
        patterns = anchor + inner.replace("|", f"|{anchor}")
    choices = patterns.replace("|" if is_extended else "\\|", "\n").split("\n")
    if has_flag(flags, "v"):
        return all(
            any(piece not in line for piece in _REGEX_SYNTAX.split(choice)) for choice in choices
        )
    return any(line.startswith(c[1:]) if c.startswith("^") else c in line for c in choices if c)
