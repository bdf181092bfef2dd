"""Read what a run's own output says about how it ended."""

import re
from dataclasses import dataclass
from functools import cache

from guidance_core.judge.shell.effects import CHECKS, Result, RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import has_flag
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runs import Run
from guidance_core.judge.shell.tables import summaries
from guidance_core.lib.text import ESCAPE_CODE

_FAMILIES = {name: runner.summaries for name, runner in RUNNERS.items()}
_FAMILIES |= summaries.OTHER_SUMMARIES | summaries.NARROW_SUMMARIES
_FAULTS_STAND = {name for name, runner in RUNNERS.items() if runner.faults_stand}
_PER_PACKAGE = {name for name, runner in RUNNERS.items() if runner.per_package}
_FAULT_CLOSES = {name for name in _PER_PACKAGE if not RUNNERS[name].subtotal}
# Summaries stand at the end and launch errors at the start; the middle of a flood is not read.
_HEAD_CHARS, _TAIL_CHARS, LONGEST_LINE = 16_000, 64_000, 240
_HEAD_LINES, _TAIL_LINES = 200, 800
# What mise, turbo, pnpm and compose put before a line of a task's output.
_TASK_PREFIX = re.compile(r"\[[a-z][\w:.-]*\] +|[\w@/.-]+[: ][\w:-]+: +|[\w-]+ +\| +")
_ENGINE_LINE = re.compile(
    r"\[took [\d.]+ ?s\]|\((\w+ completed with )?no (output|content)\)$|Exit code \d+$"
)
# Where an engine, or this module, left out a part of the output.
CUT = re.compile(r"(?:lines|characters|chars|tokens|[Oo]utput) (?:truncated|omitted|too large)")
_CUT_LINE = "[output truncated]"
_STACK_FRAME = re.compile(r"at \S.*:\d+:\d+\)?( \{)?")
_KEEP_ALL = frozenset({"cat", "tee", "tail", "less", "more", "sort", "uniq", "tr", "cut"})
_SHOW_FILE = frozenset({"cat", "tail", "head", "grep", "egrep", "rg", "sed"})
GREPS = frozenset({"grep", "egrep", "rg"})
MAX_FILTERS = 8
_HOLLOW_REACH = 3  # Lines from "no tests ran" to the pass that means nothing.


@dataclass(frozen=True)
class View:
    """How much of a stage's output reaches the agent."""

    seen: bool
    whole: bool = False  # Had it printed anything, something would show.
    ending: bool = False  # A failure reported at its end would show.
    start_cut: bool = False  # A `tail` may have dropped earlier lines.


def output_lines(output: str) -> list[str]:
    """The lines that are read, without colour but with their indentation."""
    if len(output) > _HEAD_CHARS + _TAIL_CHARS:
        output = f"{output[:_HEAD_CHARS]}{_CUT_LINE}\n{output[-_TAIL_CHARS:]}"
    kept = ESCAPE_CODE.sub("", output).splitlines()
    if len(kept) > _HEAD_LINES + _TAIL_LINES:
        kept[_HEAD_LINES:-_TAIL_LINES] = [_CUT_LINE]
    lines = (line.rstrip()[:LONGEST_LINE] for line in kept)
    return [line for line in lines if not _ENGINE_LINE.match(line.lstrip())]


def view_of(stage: Stage, stages: list[Stage], line_count: int) -> View:
    whole = ending = not stage.stderr_lost
    start_cut = False
    current: Stage | None = stage
    for _ in range(MAX_FILTERS):
        if current is None:
            break
        if current.stdout:
            later = stages[current.index + 1 : current.index + MAX_FILTERS]
            path = current.stdout
            current = next(
                (s for s in later if s.call.name in _SHOW_FILE and path in s.call.words), None
            )
            if current is None:
                return View(seen=False)
        elif (current := current.sink) is None:
            break
        name, words = current.call.name, current.call.words
        if name == "head":
            ending = ending and line_count < min(line_limit(words), _TAIL_LINES)
        elif name == "tail":
            # Engines trim blank lines, so a full tail can look two lines short.
            limit = line_limit(words)
            start_cut = line_count >= max(limit - 2, min(limit, 3))
        elif name in GREPS:
            names_failure = "fail" in " ".join(words).lower()
            whole, ending = False, ending and names_failure != has_flag(words, "v")
        elif name not in _KEEP_ALL:
            whole = ending = False
    return View(True, whole, ending, start_cut)


def line_limit(words: tuple[str, ...]) -> int:
    if has_flag(words, "c"):
        return 0
    number = re.search(r"\d{1,9}", " ".join(words))
    return int(number[0]) if number else 10


def families_of(run: Run) -> tuple[str, ...]:
    if run.is_task:
        return (*RUNNERS, *summaries.OTHER_SUMMARIES)
    return run.families


@cache
def _matcher(families: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(
        "|".join(
            f"(?P<{family}_{verdict}>{'|'.join(patterns)})"
            for family in families
            for verdict, patterns in _FAMILIES[family].items()
        )
        or "(?!)"
    )


@dataclass(frozen=True)
class Finding:
    line: int
    family: str
    verdict: str
    prefix: str = ""  # What a task runner put before the line.


@dataclass(frozen=True)
class Excerpt:
    """The stretch of a line's output in which a run's own lines stand, perhaps among others."""

    span: range
    lines: list[str]
    view: View
    found: list[Finding]

    def runners(self) -> list[str]:
        """The test runners that speak in it. A stray failure line yields to a summary."""
        found = [finding for finding in self.found if finding.family in RUNNERS]
        counted = [f for f in found if f.verdict != "fault" or RUNNERS[f.family].per_package]
        return list(dict.fromkeys(finding.family for finding in counted or found))

    def unprefixed(self) -> list[str]:
        """The lines without a task runner's prefixes, and task by task where they interleave."""
        found = [finding for finding in self.found if finding.family in RUNNERS]
        if not found or not all(finding.prefix for finding in found):
            return self.lines
        tasks: dict[str, list[str]] = {finding.prefix: [] for finding in found}
        for line in self.lines:
            prefix = match[0].rstrip() if (match := _TASK_PREFIX.match(f"{line} ")) else ""
            if prefix in tasks:
                tasks[prefix].append(line[len(prefix) + 1 :])
            elif CUT.search(line):
                tasks[found[0].prefix].append(line)
        return [line for lines in tasks.values() for line in lines]


def findings(run: Run, lines: list[str]) -> list[Finding]:
    matcher = _matcher(families_of(run))
    found = []
    hollow_until = -1
    for number, line in enumerate(lines):
        match, prefix = matcher.match(line), None
        if not match and run.is_task and (prefix := _TASK_PREFIX.match(line)):
            match = matcher.match(line, prefix.end())
        if match and match.lastgroup:
            family, _, verdict = match.lastgroup.partition("_")
            if verdict == "hollow":
                verdict, hollow_until = "empty", number + _HOLLOW_REACH
            elif verdict in ("passed", "part") and number <= hollow_until:
                hollow_until = -1
                continue
            found.append(Finding(number, family, verdict, prefix[0].rstrip() if prefix else ""))
    return found


def verdict(run: Run, found: list[Finding], view: View) -> Result:
    """What the summary lines say. VOID means that no tests ran."""
    # Tests may print anything, so a fault gives way to a later summary of its own tool.
    last_pass = {
        f.family: f.line for f in found if f.verdict == "passed" and f.family not in _FAULTS_STAND
    }
    if any(f.verdict == "empty" and f.family == "task" for f in found):
        return Result.VOID
    if any(
        f.verdict == "failed" or (f.verdict == "fault" and f.line > last_pass.get(f.family, -1))
        for f in found
    ):
        return Result.FAILED
    if found and all(finding.verdict == "empty" for finding in found):
        is_partial = view.start_cut and found[0].family in _PER_PACKAGE
        return Result.UNKNOWN if is_partial else Result.VOID
    passes = [finding for finding in found if finding.verdict in ("passed", "part")]
    if run.is_task and run.kind is RunKind.TEST and not view.ending:
        # A build or a linter that the task ran first says nothing about its tests.
        passes = [f for f in passes if f.family in RUNNERS]
    if any(finding.verdict == "passed" or view.ending for finding in passes):
        return Result.PASSED
    return Result.UNKNOWN


def ends_in_crash(lines: list[str], view: View) -> bool:
    """A JavaScript stack trace stands where the summary should."""
    return view.ending and any(map(_STACK_FRAME.fullmatch, lines[-5:]))


def own_findings(
    stage: Stage, run: Run, neighbours: list[tuple[Stage, Run]], found: list[Finding]
) -> list[Finding]:
    """Leave out the summary lines that belong to other runs in the same stretch of output."""
    others = [other for other_stage, other in neighbours if other_stage is not stage]
    if not others:
        return found
    if run.is_task or run.kind is RunKind.PROGRAM:
        claimed = {f for other in others if other.kind in CHECKS for f in other.families}
        found = [finding for finding in found if finding.family not in claimed]
    if run.is_task and any(o.is_task and o.kind is not run.kind for o in others):
        tests = [f for f in found if f.family in RUNNERS]
        has_test_task = any(other.kind is RunKind.TEST for other in others)
        if run.kind is RunKind.TEST:
            found = tests
        elif has_test_task:
            found = [f for f in found if f not in tests and not (tests and f.family == "task")]
    twins = [
        s for s, other in neighbours if (other.families, other.kind) == (run.families, run.kind)
    ]
    if len(twins) == 1:
        return found
    closing = [f for f in found if f.verdict in ("passed", "failed", "empty")]
    closing = closing or [f for f in found if f.verdict == "part" or f.family in _FAULT_CLOSES]
    position = twins.index(stage)
    is_chain = all(twin.on_success != twin.on_failure for twin in twins[:-1])
    has_failure = any(finding.verdict in ("failed", "fault") for finding in found)
    if len(closing) == len(twins) or (is_chain and has_failure and closing[-1:] == found[-1:]):
        return closing[position : position + 1]
    if not has_failure:
        return found
    # One ran while the fix was set aside, say: the first failure and the last pass are theirs.
    first, last = found[0].verdict, found[-1].verdict
    if len(twins) == 2 and (first in ("passed", "part")) != (last in ("passed", "part")):
        return [found[-position]]
    return found if all(f.verdict in ("failed", "fault") for f in found) and not position else []
