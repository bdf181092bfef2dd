"""pytest, and unittest with Django's runner."""

import re
from collections.abc import Iterator

from guidance_core.judge.shell.effects import Case
from guidance_core.judge.shell.runners.record import SOME, Choice, Mention, Options, Runner, Status

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("PASSED", "XPASS", "ok"), "passing"),
    **dict.fromkeys(("FAILED", "ERROR", "FAIL"), "failing"),
    **dict.fromkeys(("SKIPPED", "XFAIL", "skipped", "expected failure"), "skipped"),
}
_WORD = r"(?P<status>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)"
_NODE = r"(?P<file>[^\s:]+\.\w+)(::(?P<test>[^\s\[]+(\[.*?\])?))?"
_STATUS_FIRST = re.compile(rf"(\[gw\d+\] (\[ *\d+%\] )?)?{_WORD} {_NODE}( - |$)")
_STATUS_LAST = re.compile(rf"{_NODE}( <- \S+)? {_WORD}( |$)")
_FAILURE_HEADING = re.compile(r"_+ (?:ERROR at \w+ of )?((?:\w+\.)*)(test\w*(?:\[.*\])?) _+$")
_UNITTEST_ID = r"(?P<name>\w+) \((?P<id>[\w.]+)\)"
_UNITTEST_FAILURE = re.compile(rf"(?P<status>FAIL|ERROR): {_UNITTEST_ID}")
_UNITTEST_PROGRESS = re.compile(
    rf"{_UNITTEST_ID} \.\.\. (?P<status>ok$|FAIL$|ERROR$|skipped|expected failure)"
)


def _pytest_case(file: str, test: str) -> Case:
    return Case(file, test.partition("[")[0].rpartition("::")[2], test)


def _pytest_cases(lines: list[str]) -> Iterator[Mention]:
    for line in lines:
        if match := _STATUS_FIRST.match(line) or _STATUS_LAST.match(line):
            if match["test"] or (match["status"] == "ERROR" and match["file"].endswith(".py")):
                yield _STATUSES[match["status"]], _pytest_case(match["file"], match["test"] or "")
        elif match := _FAILURE_HEADING.match(line):
            yield "failing", _pytest_case("", match[1].replace(".", "::") + match[2])


def _node_id(word: str) -> Choice:
    path, _, test = word.partition("::")
    return path, _pytest_case(path, test).name


def _dotted_name(word: str) -> Choice:
    """`app.tests.Sums.test_add`: classes begin with a capital, and modules do not."""
    if "/" in word or word.endswith(".py") or not word.strip("."):
        return word, ""
    parts = word.split(".")
    end = next((i for i, part in enumerate(parts) if part[:1].isupper()), len(parts))
    is_module = end > 0 and (end < len(parts) or parts[-1].startswith("test_"))
    return "/".join(parts[:end]) + (".py" if is_module else ""), "".join(parts[end:][-1:])


def _unittest_cases(lines: list[str]) -> Iterator[Mention]:
    for line in lines:
        if not (match := _UNITTEST_FAILURE.match(line) or _UNITTEST_PROGRESS.match(line)):
            continue
        name, status = match["name"], _STATUSES[match["status"]]
        if "._FailedTest" in match["id"]:
            module = match["id"].partition("._FailedTest.")[2] or name
            yield status, Case(module.replace(".", "/") + ".py", "", "")
        elif not name.startswith(("setUp", "tearDown")):
            module, _, group = match["id"].removesuffix(f".{name}").rpartition(".")
            file = "" if module in ("", "__main__") else module.replace(".", "/") + ".py"
            yield status, Case(file, name, f"{group}::{name}")


PYTEST = Runner(
    "pytest",
    commands="pytest, runtests.py, setup.py test, hatch test, rye test",
    summaries={
        "failed": (
            rf"Pytest: \d+ passed, {SOME} failed",
            rf"(=+ )?(\d+ \w+, )*{SOME} (failed|errors?)(, \d+ [\w ]+)* in \d",
            r"FAIL Required test coverage",
        ),
        "passed": (
            rf"(✓ )?Pytest: {SOME} passed",
            rf"(=+ )?(\d+ \w+, )*{SOME} (passed|xfailed|xpassed)(, \d+ [\w ]+)* in \d",
        ),
        "empty": (
            r"(=+ )?(no tests ran|(\d+ (skipped|deselected|warnings?),? )+)( ?in \d)",
            r"ERROR: (file or directory not found|not found:|usage:)",
        ),
        "fault": (
            r"(FAILED|ERROR) \S+\.py\b",
            r"\S+\.py::\S+ (FAILED|ERROR)",
            r"=+ (FAILURES|ERRORS) =",
            r"(\S+\.py )?[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]",
            r"ImportError while loading conftest",
            r"E {3,}(assert |\w+Error)",
        ),
        "part": (r"(\S+\.py )?[sxX]*\.[.sxX]* +\[100%\]",),
    },
    failure_lines=("FAILED \n1 failed", "ERROR \n1 error"),
    void_statuses=(4, 5),
    totals=(
        r"(=+ )?(?P<tally>(\d+ [a-z ]+, )*\d+ (passed|failed|errors?|skipped|deselected|x\w+)"
        r"(, \d+ [a-z ]+)*) in \d[\d.]*(s| seconds)",
        r"(✓ )?Pytest: (?P<tally>\d+ passed.*)",
    ),
    last_line=r"(=+ )?(\d+ [a-z ,\d]+|no tests ran) in \d[\d.]*(s| seconds)",
    cases=_pytest_cases,
    options=Options(
        expressions="-k",
        excluded="--deselect --ignore --ignore-glob",
        opaque="-m",
        opaque_flags="--lf --last-failed --sw --stepwise --testmon --picked",
        values="-p --junitxml --junit-xml --basetemp --ds --dist --cov-config --html --confcutdir",
        operand=_node_id,
    ),
)

UNITTEST = Runner(
    "unittest",
    commands="unittest, nose2, nosetests, doctest, manage.py test, runtests.py, setup.py test",
    summaries={
        "failed": (r"FAILED \((failures|errors|unexpected)", r"\*\*\*Test Failed\*\*\*"),
        "passed": (r"OK( \((skipped|expected).*\))?$", r"Test passed\.$"),
        "hollow": (r"Ran 0 tests",),
        "empty": (r"NO TESTS RAN", r"Found 0 test\(s\)"),
        "fault": (r"(FAIL|ERROR): \w+ \(",),
    },
    failure_lines=("FAILED (",),
    totals=(r"Ran (?P<total>\d+) tests? in \S+\n+(OK|FAILED)(?P<tally>.*)",),
    # A subtest or a class's set-up fails without being counted as a test.
    miscounts=r"(FAIL|ERROR): (\w+ \([\w.]+\) [(\[]|setUp|tearDown)",
    last_line=r"(OK|FAILED)( \(.*\))?$",
    cases=_unittest_cases,
    options=Options(
        names="-k",
        paths={"-s": "{}", "--start-directory": "{}"},
        opaque="--tag --exclude-tag -p --pattern",
        values="-t --top-level-directory --testrunner",
        flags="-f -c --keepdb --noinput --failfast",
        subcommands="discover",
        operand=_dotted_name,
    ),
)
