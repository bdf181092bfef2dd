"""How each run in a line ended."""

import pytest

from guidance_core.judge.shell import Ran, read_command

GREEN, RED = "3 passed in 0.1s", "1 failed, 2 passed in 0.1s"


def results(text, output, exit_code):
    effects = read_command(text).effects(output, exit_code)
    return " ".join(effect.result for effect in effects if isinstance(effect, Ran))


LINES = {
    "exit-zero": ("mypy . && pytest", "", 0, "passed passed"),
    "exit-one": ("cd a && pytest", "", 1, "failed"),
    "no-status": ("pytest", "", None, "unknown"),
    "no-status-but-a-summary": ("pytest", RED, None, "failed"),
    "either-failed": ("mypy . && pytest", "", 1, "unknown unknown"),
    "second-failed": ("mypy . && pytest", RED, 1, "passed failed"),
    "first-failed": ("mypy . && pytest", "a.py:1: error: no", 1, "failed void"),
    "cd-failed": ("cd app && pytest", "bash: cd: app: No such file or directory", 1, "void"),
    "later-grep-failed": ("pytest && grep a b", GREEN, 1, "passed"),
    "grep-found-nothing": ("pytest | grep FAILED", "", 1, "unknown"),
    "status-beats-summary": ("pytest --cov", GREEN, 1, "failed"),
    "exit-zero-beats-noise": ("python a.py", "ValueError: expected", 0, "passed"),
    "fallback-not-needed": ("pytest || python -m unittest", GREEN, 0, "passed void"),
    "may-have-been-skipped": ("[ -f a ] || pytest", "", 0, "unknown"),
    "after-a-branch": ("if [ -f a ]; then ls; fi; pytest", "", 0, "passed"),
    "pipefail": ("set -o pipefail; pytest | tail", "", 1, "failed"),
    "printed-status": ("pytest > /tmp/a; echo exit=$?", "exit=1", 0, "failed"),
    "printed-pipe-status": ('make | tail; echo "rc ${PIPESTATUS[0]}"', "a\nrc 0", 0, "passed"),
    "status-of-tail": ("pytest | tail; echo $?", "0", 0, "unknown"),
    "saved-status": ("make; s=$?; ls; echo got $s", "got 2", 0, "failed"),
    "two-statuses": ("./a; echo $?; ./b; echo $?", "1\n0", 0, "failed passed"),
    "announced-pass": ("make && echo yes || echo no", "yes", 0, "passed"),
    "announced-failure": ("if make; then echo yes; else echo no; fi", "no", 0, "failed"),
    "announced-by-tail": ("pytest | tail && echo yes", "yes", 0, "unknown"),
    "colour": ("pytest | tail", f"\x1b[31m{RED}\x1b[0m", 0, "failed"),
    "flood": ("pytest | cat", "noise\n" * 100_000 + GREEN, 0, "passed"),
    "cut-off": ("go test ./... | head -1", "ok  \ta\t0.1s", 0, "unknown"),
    "head-cut-nothing": ("go test ./... | head", "ok  \ta\t0.1s", 0, "passed"),
    "cut-after-a-failure": ("go test ./... | head -1", "--- FAIL: TestA (0s)", 0, "failed"),
    "silent-tool": ("tsc 2>&1 | head", "", 0, "passed"),
    "silenced-tool": ("go vet 2>/dev/null | head", "", 0, "unknown"),
    "silent-tests": ("pytest | tail", "", 0, "unknown"),
    "traceback": ("python a.py | tail", "Traceback (most recent call last):", 0, "failed"),
    "each-its-own": ("ruff check; pytest | tail", f"All checks passed!\n{RED}", 0, "passed failed"),
    "same-twice": (
        "git stash; pytest | tail; git stash pop; pytest | tail",
        f"{RED}\n{GREEN}",
        0,
        "failed passed",
    ),
    "timeout": ("timeout 5 pytest", "", 124, "void"),
    "interrupted": ("pytest", "", 130, "void"),
    "crash": ("./a", "", 139, "failed"),
    "built-then-failed": ("make && ./a", "", 1, "passed failed"),
    "missing-program": ("pytest | tail", "bash: pytest: command not found", 0, "void"),
    "missing-runner": ("python -m pytest", "/bin/python: No module named pytest", 1, "void"),
    "missing-import": ("python a.py", "ModuleNotFoundError: No module named 'b'", 1, "failed"),
    "missing-script": ("npm test", 'npm error Missing script: "test"', 1, "void"),
    "usage": ("pytest --nope", "", 4, "void"),
    "task-lacks-its-tool": (
        "make test",
        "sh: 1: jest: not found\nmake: *** [t] Error 127",
        2,
        "void",
    ),
    "coverage-floor": ("pytest | tail", f"FAIL Required test coverage\n{GREEN}", 0, "failed"),
    "silent-task": ("npm run lint 2>&1 | tail", "> a@1 lint\n> eslint .", 0, "passed"),
    "no-tests": ("go test -run X", "ok  \ta\t0.1s [no tests to run]", 0, "void"),
    "no-unittests": ("python -m unittest", "Ran 0 tests in 0.0s\n\nOK", 0, "void"),
    "some-without-tests": ("go test ./...", "?  \ta\t[no test files]\nok  \tb\t0.1s", 0, "passed"),
    "sieve": ("go test ./... 2>&1 | grep -i fail", "Exit code 1", 1, "passed"),
    "sieve-of-passes": ("go test | grep -vE '^ok|no test files'; echo end", "end", 0, "passed"),
    "sieve-for-all-failures": ("pytest | grep -E '(FAILED|ERROR)'", "", 1, "passed"),
    "sieve-misses-a-broken-build": ("go test | grep -e '--- FAIL'", "", 1, "unknown"),
    "sieve-drops-failures": ("go test | grep -v FAIL", "", 1, "unknown"),
    "sieve-drops-files": ("tsc | grep -v legacy/", "", 1, "unknown"),
    "sieve-is-quiet": ("go test | grep -q FAIL", "", 0, "unknown"),
    "sieve-after-a-timeout": ("timeout 9 go test | grep FAIL", "", 1, "unknown"),
    "sieve-was-killed": ("go test | grep FAIL", "", 143, "void"),
    "make-said-no-error": ("make 2>&1 | tail", "cc -o a a.c", 0, "passed"),
    "make-was-cut-off": ("make 2>&1 | head -1", "cc -o a a.c", 0, "unknown"),
    "find-drops-the-status": (r"find . -exec pytest {} \;", RED, 0, "failed"),
    "install": ("pip install a", "", 0, "void"),
    "background": ("pytest &", "", 0, "void"),
}


@pytest.mark.parametrize(("text", "output", "exit_code", "expected"), LINES.values(), ids=LINES)
def test_results(text, output, exit_code, expected):
    assert results(text, output, exit_code) == expected


SUMMARIES = {
    "python -m unittest": ("Ran 2 tests in 0.1s\n\nOK", "FAILED (errors=1)"),
    "npm test": ("Tests:       2 passed, 2 total", "Tests:       1 failed, 1 passed, 2 total"),
    "vitest run": ("  Tests  2 passed (2)", " Test Files  1 failed (2)\n  Tests  2 passed (2)"),
    "mocha": ("  2 passing (4ms)", "  2 passing (4ms)\n  1 failing"),
    "node --test": ("# pass 2\n# fail 0", "# pass 1\n# fail 1"),
    "cargo test": ("test result: ok. 2 passed; 0 failed", "test result: FAILED. 1 passed"),
    "mvn test": ("[INFO] BUILD SUCCESS", "[INFO] BUILD FAILURE"),
    "./gradlew test": ("BUILD SUCCESSFUL in 2s", "BUILD FAILED in 2s"),
    "dotnet test": ("Passed!  - Failed:     0, Passed: 2", "Failed!  - Failed:     1, Passed: 1"),
    "rspec": ("2 examples, 0 failures", "2 examples, 1 failure"),
    "rails test": (
        "2 runs, 2 assertions, 0 failures, 0 errors, 0 skips",
        "2 runs, 2 assertions, 0 failures, 1 errors, 0 skips",
    ),
    "vendor/bin/phpunit": ("OK (2 tests, 2 assertions)", "Tests: 2, Assertions: 2, Failures: 1."),
    "ctest": ("100% tests passed, 0 tests failed out of 2", "50% tests passed, 1 tests failed"),
    "swift test": ("Executed 2 tests, with 0 failures", "Executed 2 tests, with 1 failure"),
    "mix test": ("1 doctest, 2 tests, 0 failures", "2 tests, 1 failure"),
    "make check": (GREEN, f"{GREEN}\nmake: *** [Makefile:2: check] Error 1"),
    "eslint .": (
        "\u2716 1 problem (0 errors, 1 warning)",
        "\u2716 1 problem (1 error, 0 warnings)",
    ),
    "pyright": ("0 errors, 1 warning, 0 informations", "2 errors, 0 warnings, 0 informations"),
}


@pytest.mark.parametrize("runner", SUMMARIES)
def test_a_summary_decides_a_masked_run(runner):
    found = [results(f"{runner} 2>&1 | tail", output, 0) for output in SUMMARIES[runner]]
    assert found == ["passed", "failed"]


def test_effects_come_in_execution_order():
    command = read_command("sed -i s/a/b/ a.py && git stash && pytest; git stash pop")
    kinds = [type(effect).__name__ for effect in command.effects(RED, 0)]
    assert kinds == ["Edited", "SetAside", "Ran", "Restored"]


def test_an_edit_that_was_never_reached_is_left_out():
    effects = read_command("pytest && sed -i s/a/b/ a.py").effects(RED, 1)
    assert [type(effect) for effect in effects] == [Ran]
