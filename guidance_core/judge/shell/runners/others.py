"""Runners whose result is read, and at most their counts."""

from guidance_core.judge.shell.runners.record import SOME, Options, Runner

DENO = Runner(
    "deno",
    commands="deno test",
    summaries={"failed": (r"FAILED \| \d+ passed",), "passed": (rf"ok \| {SOME} passed",)},
    totals=(r"(ok|FAILED) \| (?P<tally>\d+ passed.*)",),
    options=Options(names="--filter"),
)

PLAYWRIGHT = Runner(
    "playwright",
    commands="playwright test",
    summaries={
        "empty": (r"Error: No tests found",),
        "fault": (rf"{SOME} failed$",),
        "part": (rf"{SOME} passed \(\d",),
    },
    options=Options(
        names="-g --grep",
        excluded="--grep-invert",
        opaque="--project --shard",
        opaque_flags="--last-failed --only-changed",
    ),
)

KARMA = Runner(
    "karma",
    commands="karma start, ng test",
    summaries={"failed": (rf"TOTAL: {SOME} FAILED",), "passed": (rf"TOTAL: {SOME} SUCCESS",)},
)

DOTNET_TEST = Runner(
    "dotnettest",
    commands="dotnet test",
    summaries={
        "empty": (r"No test (is available|matches)",),
        "fault": (
            r"Failed! +- Failed:",
            r"Test Run Failed",
            rf"Test summary: .*failed: {SOME}",
            r".*: error [A-Z]+\d+:",
        ),
        "part": (r"Passed! +- Failed: +0", r"Test Run Successful", r"Test summary: .*failed: 0"),
    },
    subtotal=r"(Passed|Failed)! +- Failed: +(?P<failed>\d+), Passed: +(?P<passed>\d+), "
    r"Skipped: +(?P<skipped>\d+)",
)

# And ExUnit, jasmine and bats.
RSPEC = Runner(
    "rspec",
    commands="jasmine, bats, rspec, mix test",
    summaries={
        "failed": (
            rf"(\d+ \w+, )*\d+ (examples?|tests?|specs?), {SOME} failures?",
            rf"\d+ examples?, 0 failures, .*{SOME} errors? occurred",
        ),
        "passed": (rf"(\d+ \w+, )*{SOME} (examples?|tests?|specs?|doctests?), 0 failures",),
        "empty": (
            r"0 (examples|tests|specs), 0 failures",
            r"There are no tests to run",
            "0 failures$",
        ),
        "fault": (r"rspec \./\S+:\d+", r"== Compilation error"),
    },
    totals=(r"(?P<total>\d+) (examples?|tests?|specs?), (?P<tally>\d+ failures?.*)",),
    options=Options(
        names="-e --example",
        opaque="-t --tag --only --exclude",
        opaque_flags="--only-failures --failed --stale",
    ),
)

MINITEST = Runner(
    "minitest",
    commands="rails test",
    summaries={
        "failed": (
            rf"\d+ (runs|tests), \d+ assertions, ({SOME} failures|0 failures, {SOME} errors)",
        ),
        "passed": (rf"{SOME} (runs|tests), \d+ assertions, 0 failures, 0 errors",),
        "empty": (r"0 (runs|tests), 0 assertions",),
        "fault": (r".*\.rb:\d+: syntax errors?\b", r".*\.rb:\d+:in .*\((Load|Name)Error\)"),
    },
    totals=(r"(?P<total>\d+) runs, \d+ assertions, (?P<tally>.*)",),
    options=Options(names="-n --name"),
)

CUCUMBER = Runner(
    "cucumber",
    commands="behave, cucumber",
    summaries={
        "failed": (rf"\d+ scenarios? .*\b{SOME} failed",),
        "passed": (rf"{SOME} scenarios? (\(\d+ passed|passed, 0 failed)",),
    },
)

PHPUNIT = Runner(
    "phpunit",
    commands="phpunit, paratest, pest, artisan test",
    summaries={
        "failed": (rf"Tests: \d+, Assertions: \d+, (Errors|Failures): {SOME}",),
        "passed": (rf"OK \({SOME} tests?", r"OK, but "),
        "empty": (r"No tests executed", r"Tests: \d+, Assertions: 0, Warnings: \d+\."),
        "fault": (r"(FAILURES|ERRORS)!$", r"PHP (Fatal|Parse) error", r"thrown in \S+ on line"),
    },
    totals=(
        r"OK \((?P<total>\d+) tests?, ",
        r"Tests: (?P<total>\d+), Assertions: \d+(?P<tally>.*)",
    ),
    options=Options(names="--filter"),
)

# And GoogleTest, Catch2, meson and zig.
CTEST = Runner(
    "ctest",
    commands="ctest, meson test, zig test, zig build test",
    summaries={
        "failed": (rf"\d+% tests passed, {SOME} tests? failed", rf"Fail: +{SOME}$"),
        "passed": (r"100% tests passed", r"All (\d+ )?tests passed", r"Fail: +0$"),
        "empty": (r"No tests were found",),
        "fault": (
            r"\[  FAILED  \]",
            r"The following tests FAILED",
            r"Errors while running CTest",
            r"Could not rebuild ",
        ),
        "part": (rf"\[  PASSED  \] {SOME}",),
    },
    totals=(r"\d+% tests passed, (?P<failed>\d+) tests? failed out of (?P<total>\d+)",),
    miscounts=r"The following tests did not run",
    options=Options(names="-R", excluded="-E"),
)

XCTEST = Runner(
    "xctest",
    commands="swift test",
    summaries={
        "empty": (r"Executed 0 tests",),
        "fault": (
            rf"Executed \d+ tests?, with .*\b{SOME} failures?",
            r"\W*Test run with .* failed",
            r"\*\* TEST FAILED",
        ),
        "passed": (r"\*\* TEST SUCCEEDED",),
        "part": (r"Executed \d+ tests?, with .*0 failures", rf"\W*Test run with {SOME} .* passed"),
    },
)

DART = Runner(
    "dart",
    commands="dart test, flutter test",
    summaries={
        "failed": (r".*: Some tests failed\.", rf"{SOME} issues? found\."),
        "passed": (r".*: All tests passed!", r"No issues found!"),
    },
)

# Build tools that run the tests themselves, and close with one verdict.
JVM = Runner(
    "jvm",
    summaries={
        "failed": (r"(\[\w+\] )?BUILD (FAILED|FAILURE)", r"\[error\] Total time"),
        "passed": (r"(\[INFO\] )?BUILD SUCCESS", r"\[success\] Total time"),
        "fault": (
            rf"(\[\w+\] )?Tests run: \d+, Failures: ({SOME}|0, Errors: {SOME})",
            rf"\d+ tests completed, {SOME} failed",
            r"\[ERROR\] (Failed to execute goal|COMPILATION ERROR|\[Help 1\])",
            r"> Task \S+ FAILED",
            r"FAILURE: Build failed",
        ),
        "part": (rf"(\[\w+\] )?Tests run: {SOME}, Failures: 0, Errors: 0, Skipped: \d+$",),
    },
    subtotal=r"(\[\w+\] )?Tests run: (?P<total>\d+), (?P<tally>Failures: .*Skipped: \d+)$",
    options=Options(names="--tests -Dtest", opaque="-pl"),
)

BAZEL = Runner(
    "bazel",
    commands="bazel test",
    summaries={
        "fault": (r"(FAILED|ERROR): Build did NOT complete", r"Executed \d+ out of .* fails? "),
        "part": (r"INFO: Build completed successfully", r"Executed \d+ out of .* pass(es)?\.$"),
    },
)
