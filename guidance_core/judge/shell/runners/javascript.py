"""jest and vitest, mocha, `node --test` with other speakers of TAP, and bun."""

# ruff: noqa: RUF001 (these runners print marks that look like letters)

import re
from collections.abc import Iterator

from guidance_core.judge.shell.effects import Case
from guidance_core.judge.shell.runners.record import SOME, Mention, Options, Outline, Runner, Status

_MARKS: dict[str, Status] = {
    **dict.fromkeys(("✓", "✔", "√", "(pass)", "ok"), "passing"),
    **dict.fromkeys(("✕", "×", "✗", "✖", "FAIL", "(fail)", "not ok"), "failing"),
    **dict.fromkeys(("○ skipped", "✎ todo", "↓", "-", "﹣", "»", "(skip)", "(todo)"), "skipped"),
}
_FILE = r"\S+\.[cm]?[jt]sx?"
_TIME = r"( \(\d[\d.]* ?m?s\))?"
_JEST_FILE = re.compile(rf" ?(PASS|FAIL) +(\S+ +)?(?P<file>{_FILE})( \(.*\))?$")
_JEST_TEST = re.compile(rf" +(?P<mark>[✓√✕×]|○ skipped|✎ todo) (?P<name>.+?){_TIME}$")
_JEST_NO_TEST = re.compile(r"Console$|(Validation|Deprecation) |Cannot log after|process\.exit")
_VITEST = re.compile(
    rf" *(?P<mark>FAIL|[✓×↓]) +(\S+ +)?(?P<file>{_FILE})( > (?P<test>.+)| \[ .* \])$"
)
_VITEST_NOTES = re.compile(r"( \d+m?s)?( \((retry|repeat) x\d+\))?$")
_MOCHA_TEST = re.compile(rf" +(?P<mark>[✓✔-]|\d+\)) (?P<name>.+?){_TIME}$")
_MOCHA_TOTAL = re.compile(r" +\d+ passing \(")
_MOCHA_FAILURE = re.compile(r"^  \d+\) ((?:\S.*\n {7,}){0,8}?\S.*):$", re.MULTILINE)
_NODE_TEST = re.compile(
    r" *(?P<mark>(not )?ok|[✔✖﹣⚠▶]|# Subtest:)( \d+( -)?)? (?P<name>.+?)"
    rf"{_TIME}(?P<note> # .*)?$"
)
_BUN_TEST = re.compile(r"(?P<mark>\((pass|fail|skip|todo)\)|[✓✗»]) (?P<test>.+?)( \[[\d.]+m?s\])?$")
_BUN_HEADING = re.compile(rf"(::group::)?(?P<file>{_FILE}):$|\d+ tests? (failed|skipped|todo):")


def _case(file: str, full_name: str) -> Case:
    return Case(file, full_name.rpartition(" > ")[2], full_name)


def _jest_cases(lines: list[str]) -> Iterator[Mention]:
    file, outline, is_listing = "", Outline(2, 2), False
    for line in lines:
        if match := _VITEST.match(line):
            test = match["test"] or ""
            test = test if match["mark"] == "FAIL" else _VITEST_NOTES.sub("", test)
            yield _MARKS[match["mark"]], _case(match["file"], test)
        elif match := _JEST_FILE.match(line):
            file, outline, is_listing = match["file"], Outline(2, 2), True
        elif line.startswith("  ● "):
            title, is_listing = line[4:].replace(" › ", " > "), False
            if title == "Test suite failed to run":
                yield "failing", _case(file, "")
            elif not _JEST_NO_TEST.match(title):
                yield "failing", _case(file, title)
        elif not line:
            is_listing = False
        elif is_listing:
            match = _JEST_TEST.match(line)
            full_name = outline.enter(line, match["name"] if match else line.strip())
            if match and full_name:
                yield _MARKS[match["mark"]], _case(file, full_name)


def _mocha_cases(lines: list[str]) -> Iterator[Mention]:
    end = next((i for i, line in enumerate(lines) if _MOCHA_TOTAL.match(line)), len(lines))
    outline = Outline(2, 2)
    for line in lines[:end]:
        match = _MOCHA_TEST.match(line)
        full_name = outline.enter(line, match["name"] if match else line.strip())
        if match and full_name and match["mark"] in _MARKS:
            yield _MARKS[match["mark"]], _case("", full_name)
    for match in _MOCHA_FAILURE.finditer("\n".join(lines[end:])):
        if '" hook' not in match[1]:
            yield "failing", _case("", " > ".join(map(str.strip, match[1].splitlines())))


def _node_cases(lines: list[str]) -> Iterator[Mention]:
    is_tap = any(line.lstrip().startswith(("ok ", "not ok ")) for line in lines)
    outline, groups = Outline(0, 4 if is_tap else 2), set()
    for line, following in zip(lines, [*lines[3:], "", "", ""], strict=False):
        if line == "✖ failing tests:":  # The same again, without their groups.
            break
        if not (match := _NODE_TEST.match(line)):
            continue
        mark, full_name = match["mark"], outline.enter(line, match["name"])
        groups.add(full_name.rpartition(" > ")[0])
        is_suite = following.strip() == "type: 'suite'"
        if not full_name or full_name in groups or mark in ("▶", "# Subtest:") or is_suite:
            continue
        status = "skipped" if match["note"] or mark == "⚠" else _MARKS[mark]
        if not re.fullmatch(_FILE, full_name):
            yield status, _case("", full_name)
        elif status == "failing":
            yield status, _case(full_name, "")


def _bun_cases(lines: list[str]) -> Iterator[Mention]:
    file = ""
    for line in lines:
        if match := _BUN_HEADING.match(line):
            file = match["file"] or ""
        elif (match := _BUN_TEST.match(line)) and not match["test"].endswith("(unnamed)"):
            yield _MARKS[match["mark"]], _case(file, match["test"])


# And vitest.
JEST = Runner(
    "jest",
    commands="jest, react-scripts test, vitest, ng test, pest, artisan test",
    summaries={
        "failed": (
            rf"PASS \(\d+\) FAIL \({SOME}\)",
            rf"Tests:? +.*\b{SOME} failed",
        ),
        "passed": (
            rf"PASS \({SOME}\) FAIL \(0\)",
            rf"Tests:? +.*\b{SOME} passed",
        ),
        "empty": (
            r"No tests? (files )?found",
            r"Pattern: .* - 0 matches$",
            r"Tests:? +\d+ skipped(, \d+ total| \(\d+\))$",
        ),
        "fault": (
            rf"Test (Suites:|Files) +{SOME} failed",
            r"FAIL +\S+.*\.[cm]?[jt]sx?\b",
            rf"Errors +{SOME} errors?$",
            r"Jest: .*threshold.* not met",
        ),
        "part": (rf"Test (Suites:|Files) +{SOME} passed",),
    },
    failure_lines=("FAIL \n1 failed",),
    totals=(
        r"Tests: +(?P<tally>.*\d+ total)$",
        r"Tests +(?P<tally>\d+ .*) \(\d+\)$",
        r"PASS \((?P<passed>\d+)\) FAIL \((?P<failed>\d+)\)(?P<tally>.*)",
    ),
    last_line=r"Tests:? +(\d|no tests)",
    cases=_jest_cases,
    options=Options(
        names="-t --testNamePattern",
        paths={"--testPathPattern": "{}", "--testPathPatterns": "{}"},
        excluded="--testPathIgnorePatterns --exclude",
        opaque="--project --selectProjects --shard --changedSince --findRelatedTests",
        opaque_flags="-o --onlyChanged -f --onlyFailures --changed --lastCommit related",
        values="-w --root --rootDir --outputFile --pool --env --environment --reporters",
        flags="--run --runInBand --runTestsByPath",
        subcommands="run",
    ),
    faults_stand=True,
    skips_unchosen=True,
)

# And ava.
MOCHA = Runner(
    "mocha",
    commands="mocha, ava, cypress run",
    summaries={
        "empty": (r"0 passing", r"Error: No test files found"),
        "fault": (rf"{SOME} (failing|tests? failed)$",),
        "part": (rf"{SOME} (passing \(|tests? passed$)", r"\W*All specs passed"),
    },
    totals=(r"(?P<tally>\d+ passing \(.*(\n\d+ (pending|failing))*)",),
    cases=_mocha_cases,
    options=Options(
        names="-g --grep -f --fgrep",
        paths={"--spec": "{}"},
        excluded="--ignore --exclude",
        opaque_flags="-i --invert",
        values="-R -t -u -s --ui",
    ),
    totals_span_lines=True,
)

TAP = Runner(
    "tap",
    commands="tap, node --test, tsx --test, bats, prove",
    summaries={
        "failed": (rf"[#\u2139] fail +{SOME}", r"Result: FAIL"),
        "passed": (r"[#\u2139] fail +0", r"Result: PASS"),
        "hollow": (r"[#\u2139] tests 0",),
        "fault": (r"not ok \d+(?!.*# TODO)", r"\u2716 failing tests", r"code: 'ERR_ASSERTION'"),
    },
    totals=(
        r"[#ℹ] pass (?P<passed>\d+)\n. fail (?P<failed>\d+)\n. cancelled (?P<errors>\d+)\n"
        r". skipped (?P<skipped>\d+)\n. todo (?P<todo>\d+)",
    ),
    last_line=r"# duration_ms ",
    cases=_node_cases,
    options=Options(
        names="--test-name-pattern",
        excluded="--test-skip-pattern",
        opaque="--test-shard",
        opaque_flags="--test-only",
        values="--test-reporter --loader --env-file",
        flags="--test",
    ),
    skips_unchosen=True,
)

BUN = Runner(
    "bun",
    commands="bun test",
    summaries={"failed": (rf"{SOME} fail$",), "passed": (r"0 fail$",), "fault": (r"\(fail\) ",)},
    totals=(r"(?P<tally>\d+ pass\n(\d+ (skip|todo|filtered out)\n)*\d+ fail)$",),
    last_line=r"Ran \d+ tests? across ",
    cases=_bun_cases,
    options=Options(names="-t --test-name-pattern", opaque_flags="--only", values="--preload"),
    totals_span_lines=True,
)
