"""What a run covered and reported, read from real runners' whole output for one tiny project."""

import json
from pathlib import Path

import pytest

from guidance_core.judge.shell import read_command
from guidance_core.judge.shell.effects import Counts, Selection

OUTPUTS = Path(__file__).parents[1] / "proof" / "outputs"
CAPTURES = {path.stem: json.loads(path.read_text()) for path in sorted(OUTPUTS.glob("*.json"))}
# The test that the bug fails, as its source names it.
TARGETS = {
    "pytest": "test_add",
    "jest": "adds numbers",
    "vitest": "adds numbers",
    "go": "TestAdd",
    "go_verbose": "TestAdd",
    "cargo": "adds_numbers",
}
# Passed, failed and skipped.
COUNTS = {
    "red": (3, 1, 0),
    "red_narrow": (0, 1, 0),
    "green": (4, 0, 0),
    "green_narrow": (1, 0, 0),
    "green_file": (2, 0, 0),
    "other_file": (2, 0, 0),
    "other_name": (1, 0, 0),
    "skipped": (3, 0, 1),
    "deleted": (3, 0, 0),
    "deselected": (3, 0, 0),
    "red_with_old": (2, 2, 0),
    "only_old": (3, 1, 0),
    "broke": (2, 2, 0),
}


def ran(command, output="", exit_code=0):
    (run,) = read_command(command, cwd="/demo").effects(output, exit_code)
    return run


@pytest.mark.parametrize("scene", COUNTS)
@pytest.mark.parametrize("runner", TARGETS)
def test_counts_and_failing_names(runner, scene):
    run = ran(**CAPTURES[runner][scene])
    # Cargo stops at the first file that fails.
    passed, failed, skipped = (1, 1, 0) if (runner, scene) == ("cargo", "red") else COUNTS[scene]
    counts = run.report.counts
    if runner == "go":
        assert counts is None
    else:
        assert (counts.passed, counts.failed, counts.skipped) == (passed, failed, skipped)
    names = [case.name for case in run.report.failing]
    assert len(names) == failed
    assert (TARGETS[runner] in names) == scene.startswith("red")
    assert run.result == ("failed" if failed else "passed")
    assert not run.report.setup_fault


@pytest.mark.parametrize("runner", TARGETS)
def test_a_selection_is_what_the_command_chose(runner):
    chosen = {scene: ran(**CAPTURES[runner][scene]).selection for scene in COUNTS}
    assert chosen["red"] == Selection("/demo")
    assert chosen["red_narrow"].names == (TARGETS[runner],)
    assert ["calc" in path for path in chosen["green_file"].paths] == [True]
    assert ["text" in path for path in chosen["other_file"].paths] == [True]
    left = chosen["deselected"]
    assert left.excluded == (TARGETS[runner],) or (left.names and TARGETS[runner] not in left.names)


@pytest.mark.parametrize("runner", ["go_verbose", "cargo"])
def test_a_runner_that_lists_its_tests_names_the_skipped_and_the_passing(runner):
    report = ran(**CAPTURES[runner]["skipped"]).report
    assert [case.name for case in report.skipped] == [TARGETS[runner]]
    assert len(report.passing) == 3


@pytest.mark.parametrize("spelling", ["{} 2>&1 | tail -n 80", "rtk proxy {}", "timeout 60 {}"])
@pytest.mark.parametrize("runner", TARGETS)
def test_a_pipe_or_a_wrapper_makes_no_other_run(runner, spelling):
    red = CAPTURES[runner]["red"]
    plain = ran(**red)
    other = ran(spelling.format(red["command"]), red["output"], 0 if "|" in spelling else 1)
    assert (other.result, other.signature) == ("failed", plain.signature)
    assert (other.selection, other.report) == (plain.selection, plain.report)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("pytest tests/a.py", "python -m pytest -xvv -ra --tb short ./tests/a.py", True),
        ("pytest", "rtk pytest", True),
        ("jest", "npx jest --verbose", True),
        ("npx vitest run", "pnpm vitest --run", True),
        ("go test ./...", "go test -v -count=1 ./...", True),
        ("cargo test", "cargo test --no-fail-fast -- --nocapture", True),
        ("python repro.py", "python3 -u ./repro.py", True),
        ("pytest tests/a.py", "pytest tests/b.py", False),
        ("go test -run calc", "go test calc", False),
    ],
)
def test_signatures(first, second, is_same):
    assert (ran(first).signature == ran(second).signature) == is_same


def test_two_runs_on_a_line_each_get_their_own_report():
    red, green = (CAPTURES["pytest"][scene] for scene in ("red_narrow", "other_file"))
    line = read_command(f"{red['command']}; {green['command']}")
    first, second = line.effects(red["output"] + green["output"], 0)
    assert (first.report.counts, second.report.counts) == (Counts(0, 1, 0), Counts(2, 0, 0))
    assert not second.report.failing


@pytest.mark.parametrize("runner", TARGETS)
def test_a_task_reports_as_the_runner_that_it_starts(runner):
    red = CAPTURES[runner]["red"]
    assert ran("make test", red["output"], 2).report == ran(**red).report


@pytest.mark.parametrize(("exit_code", "result"), [(0, "passed"), (1, "failed")])
@pytest.mark.parametrize("output", ["", "\0\ufffd done\n"])
def test_output_without_counts_or_names_leaves_the_exit_status(output, exit_code, result):
    run = ran("pytest", output, exit_code)
    assert (run.result, run.report.counts, run.report.failing) == (result, None, ())


def test_a_flood_keeps_a_total_but_not_a_sum_of_parts():
    flood = "noise\n" * 500_000
    for runner, counts in (("pytest", Counts(4, 0, 0)), ("cargo", None)):
        green = CAPTURES[runner]["green"]
        assert ran(green["command"], flood + green["output"]).report.counts == counts


@pytest.mark.parametrize(
    ("command", "output", "is_setup"),
    [
        ("python repro.py", "ModuleNotFoundError: No module named 'yaml'", True),
        ("node repro.js", "Error: Cannot find module 'express'", True),
        ("go test ./...", "a.go:3:8: missing go.sum entry for module providing package x", True),
        ("python sync.py", "NoCredentialsError: Unable to locate credentials", True),
        ("python repro.py", "ModuleNotFoundError: No module named 'app.cart'", False),
        ("node repro.js", "Error: Cannot find module './cart'", False),
        ("pytest", "E   AssertionError: 401 Unauthorized\n1 failed in 0.1s", False),
    ],
)
def test_a_fault_of_the_set_up(command, output, is_setup):
    assert ran(command, output, 1).report.setup_fault == is_setup


@pytest.mark.parametrize(
    ("command", "is_own"),
    [
        ("aws s3 ls", False),
        ("python -c 'import json; print(1)'", False),
        ("curl https://example.com", False),
        ("python -c 'import app'", True),
        ("node -e 'require(\"./app\")'", True),
        ("curl localhost:8000/cart", True),
        ("./repro.sh", True),
        ("npm test", True),
    ],
)
def test_whether_a_run_executes_the_projects_code(command, is_own):
    assert ran(command).own_code == is_own


@pytest.mark.parametrize("command", ["rtk git status", "rtk read app.py", "rtk grep add ."])
def test_a_read_behind_rtk_is_no_run(command):
    assert not read_command(command).runs


@pytest.mark.parametrize(
    ("command", "output", "result", "counts"),
    [
        ("rtk pytest", "Pytest: 4 passed", "passed", Counts(4, 0, 0)),
        ("rtk pytest", "Pytest: 3 passed, 1 failed", "failed", Counts(3, 1, 0)),
        ("rtk vitest run", "PASS (3) FAIL (1)", "failed", Counts(3, 1, 0)),
        (
            "rtk go test ./...",
            "Go test: 3 passed, 1 failed in 2 packages",
            "failed",
            Counts(3, 1, 0),
        ),
    ],
)
def test_the_summary_of_rtk_outweighs_an_exit_status_of_0(command, output, result, counts):
    run = ran(command, output)
    assert (run.result, run.report.counts) == (result, counts)


def test_indented_text_after_a_numbered_line_hides_no_failure_of_mocha():
    noise = "  1) step\n" + f"{' ' * 40}detail\n" * 12
    output = f"  1 passing (2ms)\n  1 failing\n\n  1) calc\n       adds:\n     Error\n{noise}"
    assert [case.full_name for case in ran("mocha", output, 1).report.failing] == ["calc > adds"]


def test_a_choice_by_line_number_is_opaque():
    assert ran("rspec spec/a_spec.rb:4:9").selection == Selection(
        "/demo", ("spec/a_spec.rb",), opaque=True
    )
    assert not ran(f"pytest 'a{':1' * 50_000}x'").selection.opaque
