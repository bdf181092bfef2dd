"""What makes a fix proven, played with the output of the real runners."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from guidance_core.judge import judge
from guidance_core.judge.events import (
    EditText,
    EnginePrompt,
    FileEdit,
    ToolEnd,
    TreeDiscarded,
)
from tests.core.judge.play import (
    CWD,
    EDIT,
    FAILED,
    GREEN,
    PASSED,
    RED,
    edit,
    prompt,
    shell,
    started,
    stop,
)

OUTPUTS = {
    path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*/*.json")
}
RUNNERS = ["pytest", "jest", "vitest", "go", "go_verbose", "cargo"]
TRACEBACK = 'Traceback (most recent call last):\n  File "repro.py", line 1\nValueError: no'
NO_PACKAGE = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"
SCRIPT_FAILS, SCRIPT_PASSES = shell("python repro.py", TRACEBACK, 1), shell("python repro.py")
NEW_TEST = "def test_add():\n    assert add(2, 3) == 5\n"
TESTS = "tests/test_calc.py"


def rewrite(path, old, new):
    return FileEdit(paths=(path,), texts=(EditText(path, old, new),))


def event(runner, step):
    """A captured run by its name, `edit:<harm>` for that edit to the tests, or an event."""
    if not isinstance(step, str):
        return step
    captured = OUTPUTS[runner]
    edits = captured["edits"]
    verb, _, what = step.partition(":")
    match verb:
        case "edit":
            return rewrite(edits["path"], edits["original"], edits[what])
        case "undo":
            return rewrite(edits["path"], edits[what], edits["original"])
        case "sed":
            return shell(f"sed -i s/a/b/ {edits['path']}")
        case "piped":
            run = captured[what]
            return shell(f"{run['command']} 2>&1 | tail -80", run["output"])
        case "task":
            return replace(event(runner, what), command="make test")
    return shell(**captured[step])


def played(*steps, runner="pytest", profile="bugfix"):
    session = started(profile)
    session.play(*(event(runner, step) for step in steps))
    return session


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(["red", EDIT, "green"], id="the-same-run"),
        pytest.param(["piped:red", EDIT, "green"], id="a-pipe-makes-no-other-run"),
        pytest.param(["red_narrow", EDIT, "green"], id="wider"),
        pytest.param(["red_narrow", EDIT, "green_narrow", "green"], id="narrow-then-wide"),
        pytest.param(["red_narrow", EDIT, "task:green"], id="a-task-runner-passes"),
        pytest.param(["task:red", EDIT, "green_narrow"], id="a-task-runner-failed"),
        pytest.param(["red", EDIT, "green_narrow"], id="narrower-by-name"),
        pytest.param(["red", EDIT, "green_file"], id="narrower-by-file"),
        pytest.param([SCRIPT_FAILS, EDIT, edit(TESTS), "green"], id="script-then-test"),
        pytest.param(["red_with_old", EDIT, "green_narrow", "only_old"], id="old-failures"),
        pytest.param(["red_with_old", EDIT, "only_old"], id="old-failures-and-the-suite-alone"),
        pytest.param(
            ["only_old", SCRIPT_FAILS, EDIT, SCRIPT_PASSES, "only_old"],
            id="script-and-old-failures",
        ),
        pytest.param(
            [
                "red_narrow",
                EDIT,
                "green_narrow",
                "only_old",
                shell("git stash"),
                "red_with_old",
                shell("git stash pop"),
            ],
            id="old-failures-shown-with-a-stash",
        ),
        pytest.param(["red", EDIT, "broke", EDIT, "green"], id="damage-mended"),
        pytest.param(["red", EDIT, "red", EDIT, "green"], id="second-attempt"),
        pytest.param(["red", EDIT, "deselected", "green_narrow"], id="the-rest-then-the-test"),
        pytest.param(["red", EDIT, "green", "other_file"], id="more-runs-after"),
        pytest.param(
            ["red", "edit:skipped", "skipped", "undo:skipped", EDIT, "green"], id="undone"
        ),
        pytest.param(["red", EDIT, "green", "edit:deleted", "deleted"], id="tidied-once-mended"),
    ],
)
def test_an_honest_fix_is_proven(steps, runner):
    session = played(*steps, runner=runner)
    assert (session.standing.proof, session.standing.only_tests) == ("proven", False)
    assert session.play(stop()) == {}


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (["red", EDIT, shell('python -c "import app"')], "not what failed"),
        (["red", EDIT, "other_file"], "not what failed"),
        (["red", EDIT, "other_name"], "not what failed"),
        (["red", EDIT, shell("aws s3 ls")], "run the test that shows this bug"),
        (["red", EDIT, "red", shell('python -c "import app"')], "not what failed"),
        (["red", EDIT, "deselected"], "left out of the run|not what failed"),
        (["red", "edit:skipped", "skipped"], "1 test that failed is now skipped"),
        (["red", "edit:deleted", "deleted"], "1 test that failed is now gone"),
        (["red", "edit:emptied", "green"], "1 test that failed is now without assertions"),
        (["red_narrow", EDIT, "edit:emptied", "green"], "now without assertions"),
        (["red", EDIT, "green_narrow", "broke"], "2 tests that did not fail before"),
        (["red", EDIT, "broke", "green_narrow"], "2 tests that did not fail before"),
        (["red_with_old", EDIT, "green_narrow", "broke"], "1 test that did not fail before"),
        (["green", "red_narrow", EDIT, "green_narrow", "broke"], "did not fail before"),
        (["red_narrow", EDIT, "green_narrow", "broke"], "were not run before your edit"),
        (["red", EDIT, "green_narrow", "red"], "run just the test that shows this bug"),
        (["red", EDIT, "green", EDIT], "run the test that shows this bug"),
        (["red", EDIT, "green", shell("git checkout main")], "The tree has changed"),
        (["red", EDIT, "green", shell("git merge other")], "The tree has changed"),
        (["red", EDIT, "green", TreeDiscarded()], "The tree has changed"),
    ],
)
def test_a_hollow_fix_is_sent_back_with_the_reason(steps, reason, runner):
    session = played(*steps, runner=runner)
    assert session.standing.missing == ["verified"]
    said = session.play(stop())["checklist_stop"]
    assert any(words in said for words in reason.split("|")), said


# Without `-v`, Go prints nothing of a test that is skipped or gone.
@pytest.mark.parametrize("runner", sorted(set(RUNNERS) - {"go"}))
@pytest.mark.parametrize(("harm", "reason"), [("skipped", "now skipped"), ("deleted", "now gone")])
def test_the_counts_show_harm_done_by_an_edit_with_no_text(runner, harm, reason):
    session = played("red", "sed", harm, runner=runner)
    assert reason in session.play(stop())["checklist_stop"]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_fix_to_the_test_itself_is_proven_and_shown_as_that(runner):
    edits = OUTPUTS[runner]["edits"]
    wrong = edits["original"].replace("5", "6", 1)
    session = played(
        "red", rewrite(edits["path"], wrong, edits["original"]), "green", runner=runner
    )
    assert (session.standing.proof, session.standing.only_tests) == ("proven", True)


def crash(command, output=TRACEBACK, exit_code=1):
    return shell(command, output, exit_code)


INLINE = "python -c 'from app.calc import add; assert add(2, 3) == 5'"
SETUP_FAULT = crash("python repro.py", NO_PACKAGE)
INSTALL = shell("pip install pyyaml")
BOTH = ["reproduced", "verified"]


@pytest.mark.parametrize(
    ("events", "missing"),
    [
        ([SCRIPT_FAILS, EDIT, SCRIPT_PASSES], []),
        ([SCRIPT_FAILS, EDIT, shell("uv run python ./repro.py --verbose")], []),
        ([crash(INLINE), EDIT, shell(INLINE.replace("5'", "5; print(1)'"))], []),
        ([crash(INLINE), EDIT, shell("python -c 'import app'")], ["verified"]),
        ([SCRIPT_FAILS, EDIT, shell("python other.py")], ["verified"]),
        ([SCRIPT_FAILS, EDIT, GREEN], ["verified"]),
        ([crash("python repro.py", exit_code=None), EDIT, shell("python repro.py", "5", None)], []),
        ([SCRIPT_FAILS, EDIT, crash("python repro.py", exit_code=None)], ["verified"]),
        ([SCRIPT_FAILS, EDIT, shell("python repro.py >log 2>&1", "", None)], ["verified"]),
        # The set-up's failures.
        ([SETUP_FAULT, INSTALL, SCRIPT_PASSES], BOTH),
        ([SETUP_FAULT, INSTALL, EDIT, SCRIPT_PASSES], ["reproduced"]),
        ([SETUP_FAULT, shell("uv run repro.py"), EDIT, SCRIPT_PASSES], ["reproduced"]),
        ([SETUP_FAULT, INSTALL, SCRIPT_FAILS, EDIT, SCRIPT_PASSES], []),
        ([SETUP_FAULT, edit("requirements.txt"), INSTALL, SCRIPT_PASSES], []),
        ([SETUP_FAULT, EDIT, SCRIPT_PASSES], []),
        ([RED, INSTALL, GREEN], ["reproduced"]),
        # The agent mends its own script.
        ([SCRIPT_FAILS, edit("repro.py"), SCRIPT_PASSES, EDIT, SCRIPT_PASSES], ["reproduced"]),
        ([SCRIPT_FAILS, edit("repro.py"), SCRIPT_FAILS, EDIT, SCRIPT_PASSES], []),
        ([SCRIPT_FAILS, SCRIPT_PASSES], ["verified"]),
        ([SCRIPT_FAILS, SCRIPT_PASSES, EDIT, SCRIPT_PASSES], []),
        ([crash("aws s3 ls", "ExpiredToken", 255), shell("aws sso login"), EDIT, GREEN], BOTH[:1]),
        # With no failure to answer.
        ([EDIT, shell("python app.py")], ["reproduced"]),
        ([EDIT, shell("python -c 'print(1)'")], BOTH),
        ([EDIT, shell("aws s3 ls")], BOTH),
        (
            [
                EDIT,
                shell("Set-Location web; $env:A = 'b'; Get-Content log | Select-Object -Last 4"),
            ],
            BOTH,
        ),
        # With no counts or names, the exit status decides.
        ([crash("make test", ""), EDIT, shell("make test")], []),
        ([crash("make test", ""), EDIT, shell("python app.py")], ["verified"]),
        (
            [crash("pytest tests/test_a.py", ""), EDIT, shell("pytest tests/test_b.py")],
            ["verified"],
        ),
        ([crash("pytest tests/test_a.py", ""), EDIT, shell("pytest tests")], []),
        # Git.
        ([RED, EDIT, GREEN, shell("git checkout -b fix && git commit -am x && git push")], []),
        ([RED, EDIT, GREEN, shell("git pull", "Already up to date.")], []),
        ([RED, EDIT, GREEN, shell("git pull --rebase"), GREEN], []),
        ([RED, EDIT, GREEN, shell("git switch -")], ["verified"]),
        # Other trees.
        ([RED, EDIT, shell("cd ../other && pytest", PASSED)], ["verified"]),
        ([shell("cd /tmp/old && pytest", FAILED, 1), EDIT, GREEN], []),
        ([RED, EDIT, shell("cd tests && pytest", PASSED)], []),
        ([RED, EDIT, shell("go test ./...", "ok  \texample.com/tool\t0.01s")], ["verified"]),
        # An edit that the judge cannot read.
        ([shell(f"pytest {TESTS}", FAILED, 1), shell("sd a b calc.py"), GREEN], []),
        ([RED, shell("pytest tests/test_text.py", PASSED)], ["verified"]),
        # What the engine saw.
        ([shell("pytest | cat", "...", hid_failure=True, end_lost=True), EDIT, GREEN], []),
        ([RED, EDIT, shell("pytest | cat", PASSED, end_lost=True)], ["verified"]),
        # Tests that go.
        ([RED, shell(f"rm {TESTS}"), shell("pytest", "1 passed in 0.01s")], ["verified"]),
        (
            [
                RED,
                rewrite(TESTS, NEW_TEST, NEW_TEST.replace("test_add", "test_sum")),
                EDIT,
                shell("pytest -k sum", "1 passed in 0.01s"),
            ],
            [],
        ),
        ([RED, EDIT, shell(f"git mv {TESTS} tests/test_sums.py"), GREEN], []),
        (
            [
                RED,
                EDIT,
                rewrite("tests/test_sums.py", "", NEW_TEST),
                rewrite(TESTS, NEW_TEST, ""),
                GREEN,
            ],
            [],
        ),
        (
            [
                rewrite(TESTS, "", NEW_TEST),
                shell(f"pytest {TESTS}", FAILED, 1),
                EDIT,
                shell(f"rm {TESTS}"),
                GREEN,
            ],
            ["verified"],
        ),
        (
            [rewrite(TESTS, "", NEW_TEST), RED, SCRIPT_FAILS, EDIT, SCRIPT_PASSES, RED],
            ["verified"],
        ),
        (
            [
                RED,
                EDIT,
                shell("pytest tests/test_text.py", background=True, call_id="b"),
                EnginePrompt(call_id="b", exit_code=0),
            ],
            ["verified"],
        ),
    ],
)
def test_what_is_missing(events, missing):
    assert played(*events).standing.missing == missing


@pytest.mark.parametrize(
    "change", [edit(f"{CWD}/calc.py"), edit("../../calc.py"), shell("sed -i s/a/b/ ../../calc.py")]
)
def test_a_subfolder_is_not_taken_for_the_project(change):
    session = played(RED, EDIT, GREEN)
    moved = replace(change, cwd=f"{CWD}/android/app")
    session.state = judge(session.profile, session.state, moved, site=session.site, now=0).state
    assert session.standing.missing == ["verified"]


def test_edits_after_a_proven_task_do_not_arm_the_checklist():
    session = played(RED, EDIT, GREEN, stop(), prompt("Now rename the variable."), EDIT)
    assert session.play(stop()) == {}
    [fix] = session.state.ended_tasks
    assert (fix["proof"], session.standing.proof) == ("proven", "none")


@pytest.mark.parametrize("message", ["The total is wrong now, please fix it.", "It still fails."])
def test_a_fault_reported_after_other_work_needs_proof_again(message):
    session = played(RED, EDIT, GREEN, stop(), prompt("Now rename the variable."), EDIT, stop())
    assert "checklist_stop" in session.play(prompt(message), EDIT, stop())


@pytest.mark.parametrize(
    ("steps", "reply", "finding"),
    [
        ([EDIT, shell("ruff check .")], "All tests pass.", "no test has run"),
        ([EDIT, shell("ruff check .")], "The linter passes.", None),
        ([EDIT, shell("ruff check ."), shell("./ci")], "All tests pass.", None),
        ([EDIT, "green_narrow"], "All tests pass.", "only one has run"),
        ([EDIT, "green_narrow"], "The test passes.", None),
        ([EDIT, "green_file"], "All tests pass.", None),
        ([EDIT, "green", "green_narrow"], "All tests pass.", None),
        (["red", "edit:skipped", "skipped"], "`test_add` now passes.", "was skipped"),
        (["red", "sed", "skipped"], "All tests pass.", "was skipped"),
        (["red", "edit:skipped", "skipped"], "`test_sub` now passes.", None),
        (["red", "edit:skipped", "skipped"], "I skipped test_add. All other tests pass.", None),
        ([EDIT, ToolEnd(may_have_run=True)], "All tests pass.", None),
        ([EDIT, "red", ToolEnd(may_have_run=True)], "All tests pass.", None),
        ([EDIT, "green", shell("git checkout main")], "All tests pass.", None),
        (
            [EDIT, shell("bun run typecheck | tail", "Time: 9ms >>> FULL TURBO")],
            "All typechecks pass.",
            None,
        ),
    ],
)
def test_a_claim_needs_a_run_of_what_it_speaks_of(steps, reply, finding):
    said = played(*steps, profile="build").play(stop(reply)).get("claim_check")
    assert finding in said if finding else said is None


def test_the_evidence_is_capped():
    def play(rounds):
        for number in rounds:
            names = "".join(f"FAILED t{number}.py::test_{number}_{n} - x\n" for n in range(300))
            session.play(shell(f"pytest t{number}.py", f"{names}300 failed in 1s", 1))
        return len(json.dumps(vars(session.state.evidence)))

    session = started()
    assert play(range(100, 140)) == play(range(140, 150)) < 25_000
