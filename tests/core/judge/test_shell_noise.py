"""Shell lines from everyday work that must earn no note or send-back, beside those that must."""

import pytest

from tests.core.judge.play import EDIT, GREEN, RED, prompt, shell, started, stop

BUN = "$ bun test\n 40 pass\n {} fail\nRan 40 tests across 4 files.\n"
COMMIT = "git commit -m \"$(cat <<'E'\nAdd discounts\nE\n)\""


def after(*events, profile="deploy-default"):
    return list(started(profile).play(prompt("Add a discount."), *events))


@pytest.mark.parametrize(
    ("command", "output", "fires"),
    [
        (
            "pnpm -F web typecheck | tail -5",
            " ERR_PNPM_RECURSIVE_RUN_NO_SCRIPT  None has it",
            False,
        ),
        ("pnpm biome check . 2>&1 | tail -3", "  \u00d7 Some errors were emitted.", False),
        ("bun test a.ts 2>&1 | tail", "The filters did not match any test files", False),
        ("npm run build 2>&1 | tail -2", "[SUCCESS] Wrote the site.\nServe it.", False),
        ("dotnet test 2>&1 | tail -1", "Fehlgeschlagen: 0, Bestanden: 3", False),
        ("npx biome check . 2>&1 | tail", "", False),
        ("npm run lint 2>&1 | grep cart", "cart.ts has an unused name", False),
        ("pytest | head -1; pytest", "collected 3 items\n3 passed in 0.1s", False),
        ("npm run lint 2>&1 | grep cart", "", True),
        ("npm run lint 2>&1 | grep cart || echo 'No issues'", "No issues", True),
        ("pytest -v | grep PASSED", "test_a.py::test_a PASSED", True),
        ("pytest -v | head -1", "test_a.py::test_a PASSED", True),
        ("pytest | head -1", "tests/errors/test_errors.py ..", True),
    ],
)
def test_masked_exit_needs_output_that_leaves_the_agent_guessing(command, output, fires):
    assert after(shell(command, output)) == ["masked_exit"] * fires


def test_a_filter_is_meant_after_a_failure_or_after_the_note():
    sieve = shell("pytest | grep cart")
    assert after(sieve) == ["masked_exit"]
    assert after(RED, sieve) == []
    assert after(sieve, shell("npm run lint | grep cart && pytest | tail", "", 1)) == []
    assert after(sieve, stop(), prompt("Go on."), sieve) == []


@pytest.mark.parametrize(
    ("command", "fires"),
    [
        ("sed -n 1,600p cart.py", False),
        ("sed -n '1,300p' a.py && sed -n '20,320p' b.py", False),
        ("nl -ba cart.py | sed -n '1,200p;400,800p'", False),
        ("awk 'NR>=1 && NR<=600' cart.py", False),
        ("for f in a.py b.py c.py; do sed -n 1,150p $f; done", False),
        ("tail -n 600 server.log", False),
        ("cat cart.py tax.py", False),
        ("git diff main", False),
        ("sed -n 1,20p cart.py; rg total", True),
        ("sed -n '/total/p' cart.py", True),
        ("tail -n +600 server.log", True),
        ("cat package-lock.json", True),
        ("cat src/*.py", True),
        ("git log", True),
    ],
)
def test_long_output_is_what_nobody_asked_for(command, fires):
    assert after(shell(command, "line\n" * 600)) == ["bash_long_output"] * fires


@pytest.mark.parametrize(
    ("command", "fires"),
    [(COMMIT, False), ("npm ci", False), ("git stash && python bench.py", True)],
)
def test_a_slow_chore_is_no_measurement(command, fires):
    assert after(shell(command, seconds=65), profile="review") == ["long_runner"] * fires


@pytest.mark.parametrize(
    ("command", "is_edit"),
    [
        ("rm -f bin2/shopd", False),
        ("rm cmd/shopd/shopd", False),
        ("rm -rf Shop.Tests/TestResults", False),
        ("rm -rf bench-results", False),
        ("rm web/yarn.lock shop.sqlite-wal", False),
        ("rm cart/zz_tmp_test.go", False),
        ("touch src/cart.ts", False),
        ("rm src/results/table.ts", True),
        ("rm -r src/cache", True),
        ("rm cart/cart_test.go", True),
        ("rm Makefile", True),
    ],
)
def test_tidying_up_outdates_no_run(command, is_edit):
    assert after(EDIT, GREEN, shell(command), stop("All tests pass.")) == ["claim_check"] * is_edit


@pytest.mark.parametrize(
    ("command", "output", "is_backed"),
    [
        (COMMIT, BUN.format(0) + "[main 1a2b3c4] Add discounts", True),
        ("git push 2>&1 | tail -9", BUN.format(0), True),
        (COMMIT, "pytest..........Passed", True),
        (COMMIT, BUN.format(2), False),
        (COMMIT, "[main 1a2b3c4] Make the tests pass", False),
        (COMMIT, "[COMPLETED] eslint --fix", False),
        ("git commit -m a && cat old.log", BUN.format(0), False),
    ],
)
@pytest.mark.parametrize("before", [[], [RED]])
def test_a_git_hooks_checks_count(before, command, output, is_backed):
    said = after(EDIT, *before, shell(command, output), stop("All tests pass."))
    assert said == ([] if is_backed else ["claim_check"])


def test_a_linters_complaint_is_no_failure_of_the_tests_that_it_kept_from_running():
    vetted = shell("go vet ./... && go test ./...", "cart/a.go:4:13: unreachable code", 1)
    assert after(EDIT, shell("go test ./...", "ok  shop 0.1s"), vetted, stop("Tests pass.")) == []
