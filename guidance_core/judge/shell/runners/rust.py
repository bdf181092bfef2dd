"""`cargo test` and nextest."""

import re
from collections.abc import Iterator

from guidance_core.judge.shell.effects import Case
from guidance_core.judge.shell.runners.record import SOME, Mention, Options, Runner, Status

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("ok", "PASS", "LEAK"), "passing"),
    **dict.fromkeys(("ignored", "SKIP"), "skipped"),
}
_BINARY = re.compile(r" *(Running (unittests |(?P<file>\S+\.rs) \()|Doc-tests )")
_TEST = re.compile(r"test (?P<test>\S+)( - should panic)? \.\.\. (?P<status>ok$|FAILED$|ignored)")
_FAILURE = re.compile(r"---- (\S+) stdout ----$|(\S+) --- FAILED$")
_LISTED = re.compile(r"    ([\w:]+)$")
_NEXTEST = re.compile(
    r" *(?P<status>PASS|LEAK|SKIP|FAIL|TIMEOUT|SIG[A-Z]+) \[[^\]]*\] (\([^)]*\) )?"
    r"[\w-]+(::(?P<binary>\S+))? (?P<test>\S+)$"
)


def _case(file: str, test: str) -> Case:
    return Case(file, test.rpartition("::")[2], test)


def _cases(lines: list[str]) -> Iterator[Mention]:
    if by_nextest := [match for line in lines if (match := _NEXTEST.match(line))]:
        for match in by_nextest:
            yield _STATUSES.get(match["status"], "failing"), _case("", match["test"])
        return
    file, headings, is_listing = "", 0, False
    for line in lines:
        if match := _BINARY.match(line):
            # These go to stderr. Where it comes apart from stdout, they stand in a row.
            headings += 1
            file = (match["file"] or "") if headings == 1 else ""
        elif line.startswith("test result: "):
            file, headings = "", 0
        elif match := _TEST.match(line):
            yield _STATUSES.get(match["status"], "failing"), _case(file, match["test"])
        elif match := _FAILURE.match(line) or (_LISTED.match(line) if is_listing else None):
            yield "failing", _case(file, match[match.lastindex or 0])
        is_listing = line == "failures:" or (is_listing and bool(line))


CARGO_TEST = Runner(
    "cargotest",
    commands="cargo test, cargo t, cargo nextest, cargo llvm-cov, cargo tarpaulin",
    summaries={
        "empty": (
            r"(✓ )?cargo test: 0 passed",
            r"(✓ )?test result: ok\. 0 passed",
            r"error: no tests to run",
        ),
        "fault": (
            r"test result: FAILED",
            r"test \S+ \.\.\. FAILED",
            r"error(\[E\d+\]:|: (could not compile|test failed|test run failed))",
            rf"Summary \[.*\b{SOME} failed",
        ),
        "passed": (
            rf"(✓ )?cargo test: {SOME} passed",
            rf"Summary \[.*\b{SOME} passed",
        ),
        "part": (r"(✓ )?test result: ok\.",),
    },
    failure_lines=("error: ",),
    totals=(
        r"Summary \[.*\] [\d/]+ tests? run: (?P<tally>.*)",
        r"(✓ )?cargo test: (?P<tally>\d+ passed.*)",
    ),
    subtotal=r"(✓ )?test result: \w+\. (?P<tally>.*)",
    miscounts=r"process didn't exit successfully|error: could not compile",
    cases=_cases,
    options=Options(
        paths={"--test": "tests/{}.rs"},
        excluded="--skip",
        opaque="-p --package --exclude --bin --example --bench -E --filterset --partition",
        opaque_flags="--lib --doc --bins --examples --ignored",
        values="-F -P -Z --profile --cargo-profile --target-dir --message-format --status-level",
        flags="""-r --release --workspace --all --all-features --all-targets --no-default-features
        --tests --locked --offline --no-fail-fast --nocapture --no-capture --exact --show-output
        --include-ignored""",
        subcommands="run",
        operand=lambda word: ("", word),
    ),
    per_package=True,
)
