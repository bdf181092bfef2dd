"""Lines that tools print about their result: family -> verdict -> patterns.

A pattern is matched at the start of a line, stripped of colour and indentation. Within a family
the first match wins, in the order written. The verdicts:

failed   the closing summary of a run that failed
passed   the closing summary of a run that passed
empty    no tests ran, or the tool refused its arguments
hollow   no tests ran, although the line of an ordinary pass follows
fault    one failure; it decides even when the summary was cut off
part     one part passed; it decides only when no later failure can have been cut off
"""

_N = r"[1-9]\d*"


TEST_SUMMARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "pytest": {
        "failed": (
            rf"(=+ )?(\d+ \w+, )*{_N} (failed|errors?)(, \d+ [\w ]+)* in \d",
            r"FAIL Required test coverage",
        ),
        "passed": (rf"(=+ )?(\d+ \w+, )*{_N} (passed|xfailed|xpassed)(, \d+ [\w ]+)* in \d",),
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
    "unittest": {
        "failed": (r"FAILED \((failures|errors|unexpected)", r"\*\*\*Test Failed\*\*\*"),
        "passed": (r"OK( \((skipped|expected).*\))?$", r"Test passed\.$"),
        "hollow": (r"Ran 0 tests",),
        "empty": (r"NO TESTS RAN", r"Found 0 test\(s\)"),
        "fault": (r"(FAIL|ERROR): \w+ \(",),
    },
    "jest": {  # And vitest.
        "failed": (rf"Tests:? +.*\b{_N} failed",),
        "passed": (rf"Tests:? +.*\b{_N} passed",),
        "empty": (
            r"No tests? (files )?found",
            r"Pattern: .* - 0 matches$",
            r"Tests:? +\d+ skipped(, \d+ total| \(\d+\))$",
        ),
        "fault": (
            rf"Test (Suites:|Files) +{_N} failed",
            r"FAIL +\S+.*\.[cm]?[jt]sx?\b",
            rf"Errors +{_N} errors?$",
            r"Jest: .*threshold.* not met",
        ),
        "part": (rf"Test (Suites:|Files) +{_N} passed",),
    },
    "mocha": {  # And ava.
        "empty": (r"0 passing", r"Error: No test files found"),
        "fault": (rf"{_N} (failing|tests? failed)$",),
        "part": (rf"{_N} (passing \(|tests? passed$)", r"\W*All specs passed"),
    },
    "tap": {
        "failed": (rf"[#\u2139] fail +{_N}", r"Result: FAIL"),
        "passed": (r"[#\u2139] fail +0", r"Result: PASS"),
        "hollow": (r"[#\u2139] tests 0",),
        "fault": (r"not ok \d+(?!.*# TODO)", r"\u2716 failing tests", r"code: 'ERR_ASSERTION'"),
    },
    "bun": {"failed": (rf"{_N} fail$",), "passed": (r"0 fail$",), "fault": (r"\(fail\) ",)},
    "deno": {"failed": (r"FAILED \| \d+ passed",), "passed": (rf"ok \| {_N} passed",)},
    "playwright": {
        "empty": (r"Error: No tests found",),
        "fault": (rf"{_N} failed$",),
        "part": (rf"{_N} passed \(\d",),
    },
    "karma": {"failed": (rf"TOTAL: {_N} FAILED",), "passed": (rf"TOTAL: {_N} SUCCESS",)},
    "gotest": {
        "hollow": (r"testing: warning: no tests to run",),
        "empty": (
            r"ok\s+\S+\s.*\[no tests to run\]",
            r"\?\s+\S+\s+\[no test files\]",
            r"go: (cannot find main module|go\.mod file not found|warning: .* matched no packages)",
            r"no Go files in ",
            r'{"Time".*"Output":"(ok|\?) .*\[no test',
        ),
        "fault": (
            r"--- FAIL: ",
            r'{"Time":"[^"]*","Action":"fail"',
            r"FAIL(\t|$| +\S+ +(\d|\[))",
            r"panic: ",
            r"\S+\.go:\d+:\d+: ",
            rf"DONE \d+ tests.* {_N} (failures?|errors?)",
        ),
        "passed": (rf"DONE {_N} tests", r"Test Suite Passed"),
        "part": (r"ok\s+\S+\s+(\d[\d.]*s|\(cached\))", r"PASS$", r'{"Time".*"Output":"ok  '),
    },
    "cargotest": {
        "empty": (r"test result: ok\. 0 passed", r"error: no tests to run"),
        "fault": (
            r"test result: FAILED",
            r"test \S+ \.\.\. FAILED",
            r"error(\[E\d+\]:|: (could not compile|test failed|test run failed))",
            rf"Summary \[.*\b{_N} failed",
        ),
        "passed": (rf"Summary \[.*\b{_N} passed",),
        "part": (r"test result: ok\.",),
    },
    "dotnettest": {
        "empty": (r"No test (is available|matches)",),
        "fault": (
            r"Failed! +- Failed:",
            r"Test Run Failed",
            rf"Test summary: .*failed: {_N}",
            r".*: error [A-Z]+\d+:",
        ),
        "part": (r"Passed! +- Failed: +0", r"Test Run Successful", r"Test summary: .*failed: 0"),
    },
    "rspec": {  # And ExUnit, jasmine and bats.
        "failed": (
            rf"(\d+ \w+, )*\d+ (examples?|tests?|specs?), {_N} failures?",
            rf"\d+ examples?, 0 failures, .*{_N} errors? occurred",
        ),
        "passed": (rf"(\d+ \w+, )*{_N} (examples?|tests?|specs?|doctests?), 0 failures",),
        "empty": (
            r"0 (examples|tests|specs), 0 failures",
            r"There are no tests to run",
            "0 failures$",
        ),
        "fault": (r"rspec \./\S+:\d+", r"== Compilation error"),
    },
    "minitest": {
        "failed": (rf"\d+ (runs|tests), \d+ assertions, ({_N} failures|0 failures, {_N} errors)",),
        "passed": (rf"{_N} (runs|tests), \d+ assertions, 0 failures, 0 errors",),
        "empty": (r"0 (runs|tests), 0 assertions",),
        "fault": (r".*\.rb:\d+: syntax errors?\b", r".*\.rb:\d+:in .*\((Load|Name)Error\)"),
    },
    "cucumber": {
        "failed": (rf"\d+ scenarios? .*\b{_N} failed",),
        "passed": (rf"{_N} scenarios? (\(\d+ passed|passed, 0 failed)",),
    },
    "phpunit": {
        "failed": (rf"Tests: \d+, Assertions: \d+, (Errors|Failures): {_N}",),
        "passed": (rf"OK \({_N} tests?", r"OK, but "),
        "empty": (r"No tests executed", r"Tests: \d+, Assertions: 0, Warnings: \d+\."),
        "fault": (r"(FAILURES|ERRORS)!$", r"PHP (Fatal|Parse) error", r"thrown in \S+ on line"),
    },
    "ctest": {  # And GoogleTest, Catch2, meson and zig.
        "failed": (rf"\d+% tests passed, {_N} tests? failed", rf"Fail: +{_N}$"),
        "passed": (r"100% tests passed", r"All (\d+ )?tests passed", r"Fail: +0$"),
        "empty": (r"No tests were found",),
        "fault": (r"\[  FAILED  \]", r"The following tests FAILED", r"Errors while running CTest"),
        "part": (rf"\[  PASSED  \] {_N}",),
    },
    "xctest": {
        "empty": (r"Executed 0 tests",),
        "fault": (
            rf"Executed \d+ tests?, with .*\b{_N} failures?",
            r"\W*Test run with .* failed",
            r"\*\* TEST FAILED",
        ),
        "passed": (r"\*\* TEST SUCCEEDED",),
        "part": (r"Executed \d+ tests?, with .*0 failures", rf"\W*Test run with {_N} .* passed"),
    },
    "dart": {
        "failed": (r".*: Some tests failed\.", rf"{_N} issues? found\."),
        "passed": (r".*: All tests passed!", r"No issues found!"),
    },
    # Build tools that run the tests themselves, and close with one verdict.
    "jvm": {
        "failed": (r"(\[\w+\] )?BUILD (FAILED|FAILURE)", r"\[error\] Total time"),
        "passed": (r"(\[INFO\] )?BUILD SUCCESS", r"\[success\] Total time"),
        "fault": (
            rf"(\[\w+\] )?Tests run: \d+, Failures: ({_N}|0, Errors: {_N})",
            rf"\d+ tests completed, {_N} failed",
            r"\[ERROR\] (Failed to execute goal|COMPILATION ERROR|\[Help 1\])",
            r"> Task \S+ FAILED",
            r"FAILURE: Build failed",
        ),
        "part": (rf"(\[\w+\] )?Tests run: {_N}, Failures: 0, Errors: 0, Skipped: \d+$",),
    },
    "bazel": {
        "fault": (r"(FAILED|ERROR): Build did NOT complete", r"Executed \d+ out of .* fails? "),
        "part": (r"INFO: Build completed successfully", r"Executed \d+ out of .* pass(es)?\.$"),
    },
}

OTHER_SUMMARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "ruff": {  # And ty.
        "passed": (r"All checks passed!", r"Found \d+ errors? \(\d+ fixed, 0 remaining"),
        "failed": (rf"Found {_N} (errors?(\.$| \(\d+ fixed)|diagnostics?)",),
        "fault": (
            r"--> \S+\.pyi?:\d+:\d+$",
            r"\S+\.pyi?:\d+:\d+: [A-Z]+\d+",
            r"[A-Z]{1,4}\d{3,4} (\[\*\] )?[A-Z`]",
        ),
    },
    "mypy": {
        "failed": (rf"Found {_N} errors? in \d+ files? \(",),
        "passed": (r"Success: no issues found",),
        "fault": (r"\S+\.pyi?:\d+(:\d+)?: error:",),
    },
    "pyright": {
        "failed": (rf"(svelte-check found )?{_N} errors?(,| and) \d+ warnings?",),
        "passed": (r"(svelte-check found )?0 errors(,| and) \d+ warnings?",),
        "fault": (r"\S+:\d+:\d+ - error:",),
    },
    "pylint": {  # And bandit and import-linter.
        "passed": (
            r"Your code has been rated at 10\.00",
            r"No issues identified",
            r"Contracts: \d+ kept, 0 broken",
        ),
        "failed": (r"Your code has been rated at", r"Contracts: \d+ kept, \d+ broken"),
        "fault": (r"\S+\.py:\d+:\d+: [CRWEF]\d{4}", r">> Issue: \["),
    },
    "django": {"failed": (r"SystemCheckError",), "passed": (r"System check identified no issues",)},
    "precommit": {"fault": (r".*\.{3}Failed$",), "part": (r".*\.{3}Passed$",)},
    "pybuild": {
        "passed": (
            r"Successfully built \S+\.(whl|gz)",
            r"build succeeded",
            r".*Documentation built",
        ),
        "fault": (r"ERROR Backend subprocess exited", r"\W*Failed to build"),
    },
    "tsc": {
        "passed": (r"Found 0 errors", r"No errors!"),
        "fault": (r"(.*[ :])?error TS\d+:", rf"Found {_N} errors?( in |\.$)"),
    },
    "eslint": {
        "failed": (rf"\W*\d+ problems? \({_N} errors?",),
        "passed": (r"\W*\d+ problems? \(0 errors", r"\W*No ESLint warnings or errors"),
        "fault": (r"\d+:\d+ +[eE]rror:? ", r"ESLint found too many warnings"),
    },
    "biome": {  # And oxlint and deno lint.
        "fault": (rf"Found (\d+ warnings? and )?{_N} (errors?|problems?)\.?$",),
        "part": (r"Checked \d+ files?", r"Found \d+ warnings? and 0 errors"),
    },
    "bundler": {
        "fault": (
            r"error during build",
            r"Failed to compile",
            r"\W*(Build failed|\[ERROR\] [A-Z])",
            rf"webpack .*compiled with {_N} errors?",
            r"Type error: ",
        ),
        "part": (
            r"\W*(built in|Done in|Compiled successfully|Build success)",
            r"webpack .*compiled (successfully|with \d+ warning)",
            r"Application bundle generation complete",
        ),
    },
    "go": {"fault": (r"(vet: )?\S+\.go:\d+:\d+: ", r"\S+\.go:\d+: .* \(\w+\)$")},
    "golangci": {
        "passed": (r"0 issues\.",),
        "failed": (rf"{_N} issues?:",),
        "fault": (r"\S+\.go:\d+(:\d+)?: .* \(\w+\)$",),
    },
    "cargo": {
        "passed": (r"Finished .*target\(s\) in",),
        "fault": (r"error(\[E\d+\]:|: could not compile|: aborting due to)",),
    },
    "dotnet": {
        "failed": (r"Build (FAILED|failed with)",),
        "passed": (r"Build succeeded",),
        "fault": (r".*: error [A-Z]+\d+:", rf"{_N} Error\(s\)"),
        "part": (r"0 Error\(s\)",),
    },
    "compiler": {
        "fault": (
            r"\S+\.\w+:\d+:(\d+:)? (fatal )?error:",
            r"(collect2|clang|ld|gcc|cc1\w*): (fatal )?error",
            r"error(\[E\d+\]:|: aborting due to)",
            rf"{_N} errors?( generated\.)?$",
        ),
    },
    "cmake": {
        "fault": (r"ninja: build stopped",),
        "part": (r"\[100%\] Built target", r"ninja: no work to do", r"\[\d+/\d+\] Linking"),
    },
    "swift": {
        "failed": (r"\*\* BUILD FAILED", rf"Done linting!.* {_N} serious"),
        "passed": (r"Build complete!", r"\*\* BUILD SUCCEEDED", r"Done linting!.* 0 serious"),
    },
    "elixir": {
        "fault": (r"== Compilation error", r"\*\* \(\w+Error\)", r"done \(warnings were emitted"),
        "passed": (r"Generated \w+ app", r".*mods/funs, found no issues", r"done \(passed succ"),
    },
    "rubocop": {
        "passed": (r"\d+ files? inspected, no offenses",),
        "failed": (r"\d+ files? inspected, \d+ offenses? detected(?!.* corrected)",),
    },
    "phpstan": {  # And psalm, phpcs and `php -l`.
        "passed": (r"\[OK\] No errors", r"No errors found!", r"No syntax errors detected"),
        "fault": (
            r"\[ERROR\] Found \d+",
            rf"FOUND {_N} ERROR",
            rf"{_N} errors? found",
            "PHP Parse",
        ),
    },
    "docker": {
        "fault": (r"ERROR: failed to (solve|build)",),
        "part": (r"Successfully (built|tagged) \w", r"(#\d+|=> =>) (naming to|writing image)"),
    },
    "format": {
        "fault": (
            r"[Ww]ould reformat",
            r"\d+ files? would be reformatted",
            r"Diff in \S+",
            r"--> \S+\.pyi?:\d+:\d+$",
        ),
        "failed": (r"\[warn\] Code style issues",),
        "passed": (
            r"\d+ files? (already formatted|would be left unchanged)",
            r"All matched files use Prettier",
        ),
    },
    "shellcheck": {"fault": (r"In \S+ line \d+:", r"\S+: line \d+: syntax error")},
    # What a task runner adds to the output of the tools that it starts.
    "task": {
        "empty": (
            r"(npm (error|ERR!) )?Missing script",
            r"\W*ERR_PNPM_(NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL +Command .* not found)",
            r"error (Command|Script not found) \".*\"( not found|$)",
            r"npm (error|ERR!) (code ENOENT|could not determine executable)",
            r"g?make: \*\*\* No (rule to make target \S+  ?Stop|targets specified)",
            r"error: Justfile does not contain recipe",
            r"mise ERROR no tasks? ",
            r"Task '.*' not found in ",
            r"Error: no test specified",
            r".*(make.*: \*\*\* .*Error|with exit code) 12[67]\.?$",
        ),
        "fault": (
            r"g?make(\[\d+\])?: \*\*\* .*Error \d+$",
            r"npm (error|ERR!) (Lifecycle script|Test failed|command failed|code (ELIFECYCLE|\d))",
            r"\W*ELIFECYCLE",
            r"error( Command failed with exit code|: script .* exited with code)",
            r"error: Recipe .* failed",
            r"(\S+ )?ERROR task failed",
            r"task: Failed to run task",
            r"ERROR +run failed",
            r"evaluation failed :\(",
            r"nox > Session .* failed",
            r"rake aborted!",
        ),
        "part": (
            r"congratulations :\)",
            r"nox > Session .* was successful",
            r"Tasks: +\d+ successful",
            r"\W*Successfully ran target",
            r"Finished in \d[\d.]*m?s$",
            r"g?make: (Nothing to be done|.* is up to date)",
        ),
    },
}

# Too general to look for unless the command names such a tool.
NARROW_SUMMARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "located": {"fault": (r"\S+\.\w+:\d+:(\d+:?)? ",)},
    "python": {"fault": (r"(Sorry: )?(Syntax|Indentation|Tab)Error", r"\*\*\* Error compiling")},
    "ruby": {"passed": (r"Syntax OK",), "fault": (r".*\.rb:\d+: syntax error",)},
    "node": {"fault": (r"SyntaxError",)},
    "program": {
        "fault": (
            r"Traceback \(most recent call last\)",
            r"([\w.]+\.)?([A-Z]\w*)?(Error|Exception)( \[\w+\])?(?<!^Error)(: |$)",
            r"panic: ",
            r"exit status [1-9]",
            r"thread '.*' (\(\d+\) )?panicked at",
            r"Exception in thread \"main\"",
            r"Unhandled exception\.",
            r"(PHP )?Fatal error: ",
            r"Node\.js v\d+",
            r"\S+\.rb:\d+:in .*\(\w+Error\)",
            r".*Segmentation fault",
        ),
    },
}
