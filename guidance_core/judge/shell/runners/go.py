"""`go test`, and the tools that print as it does."""

import re
from collections.abc import Iterator

from guidance_core.judge.shell.effects import Case
from guidance_core.judge.shell.runners.record import SOME, Mention, Options, Runner, Status

_STATUSES: dict[str, Status] = {"PASS": "passing", "FAIL": "failing", "SKIP": "skipped"}
_TEST = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \(\d")
_PACKAGE = re.compile(r"(ok|FAIL)\s+(\S+)\s+(\d[\d.]*s|\(cached\)|\[\w+ failed\])")


def _cases(lines: list[str]) -> Iterator[Mention]:
    """A package is named after its tests, so the lines are read backwards."""
    found: list[Mention] = []
    package, has_failed = "", False
    for line in reversed(lines):
        if match := _PACKAGE.match(line):
            package, has_failed = match[2], match[1] == "FAIL"
            if match[3].startswith("["):
                found.append(("failing", Case(package, "", "")))
        elif match := _TEST.match(line):
            if match[1] == "FAIL" and not has_failed:
                package = ""  # A filter dropped the line of its own package.
            found.append((_STATUSES[match[1]], Case(package, match[2].partition("/")[0], match[2])))
    return reversed(found)


GO_TEST = Runner(
    "gotest",
    commands="go test, gotestsum, ginkgo",
    summaries={
        "hollow": (r"testing: warning: no tests to run",),
        "empty": (
            r"ok\s+\S+\s.*\[no tests to run\]",
            r"\?\s+\S+\s+\[no test files\]",
            r"go: (cannot find main module|go\.mod file not found|warning: .* matched no packages)",
            r"no Go files in ",
            r'{"Time".*"Output":"(ok|\?) .*\[no test',
        ),
        "fault": (
            rf"Go test: \d+ passed, {SOME} failed",
            r"--- FAIL: ",
            r'{"Time":"[^"]*","Action":"fail"',
            r"FAIL(\t|$| +\S+ +(\d|\[))",
            r"panic: ",
            r"\S+\.go:\d+:\d+: ",
            rf"DONE \d+ tests.* {SOME} (failures?|errors?)",
        ),
        "passed": (rf"(✓ )?Go test: {SOME} passed", rf"DONE {SOME} tests", r"Test Suite Passed"),
        "part": (r"ok\s+\S+\s+(\d[\d.]*s|\(cached\))", r"PASS$", r'{"Time".*"Output":"ok  '),
    },
    failure_lines=("FAIL\t",),
    totals=(
        r"DONE (?P<total>\d+) tests?(?P<tally>.*) in \d",
        r"(✓ )?Go test: (?P<tally>\d+ passed.*)",
    ),
    lists_all=r"=== RUN ",
    miscounts=r"panic: |FAIL\s.*\[\w+ failed\]",
    cases=_cases,
    options=Options(
        names="-run --run -test.run",
        excluded="-skip --skip",
        opaque_flags="-short",
        values="-p -bench -benchtime -cpu -coverpkg -covermode -ldflags -gcflags -mod -shuffle",
        default_path=".",
    ),
    per_package=True,
)
