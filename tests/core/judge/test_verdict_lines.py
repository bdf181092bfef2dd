import pytest

from guidance_core.judge import gaps, preexisting, set_project_checks, verdict_line
from guidance_core.judge.events import BackgroundTask, ToolEnd
from guidance_core.judge.verdict_lines import GAP
from tests.core.judge.play import EDIT, FULL_REVIEW, GREEN, READ, RED, prompt, shell, started, stop

UNREAD = "1 edit, and no run with a readable result since."


def line(session):
    return verdict_line(session.profile, session.state)


@pytest.mark.parametrize(
    ("profile", "events", "expected"),
    [
        ("build", [READ], "no edits to source or tests seen."),
        ("build", [GREEN, EDIT, EDIT, EDIT, READ], "3 edits, and nothing has run since."),
        ("build", [EDIT, GREEN], "1 edit, then 3 tests passed."),
        (
            "build",
            [EDIT, RED, shell("pytest -k sub", "1 passed in 0.1s")],
            "1 edit, then tests failed.",
        ),
        ("build", [EDIT, shell("ruff check")], "1 edit, then lint passed, no test run seen."),
        ("build", [EDIT, shell("git stash")], "The edits are in the stash."),
        ("bugfix", [RED, EDIT, GREEN], "proven. 1 test failed before the fix, 3 pass now."),
        (
            "bugfix",
            [shell("python repro.py", "", 1), EDIT, shell("python repro.py")],
            "proven. A run failed before the fix, and one passes now.",
        ),
        ("bugfix", [EDIT, GREEN], "unproven. Missing: reproduced. 1 edit, then 3 tests passed."),
        ("bugfix", [RED, EDIT], "unproven. Missing: verified. 1 edit, and nothing has run since."),
        (
            "bugfix",
            [RED, EDIT, shell("pytest", "2 passed, 1 skipped in 0.01s")],
            "unproven. Missing: verified. A test that failed is now skipped.",
        ),
        ("review", [GREEN, stop(FULL_REVIEW)], "proven. 6 checklist items covered."),
    ],
)
def test_the_line(profile, events, expected):
    session = started(profile)
    session.play(*events)
    assert line(session) == expected


@pytest.mark.parametrize(
    "event",
    [
        pytest.param(ToolEnd(unread="tool"), id="unread-tool"),
        pytest.param(ToolEnd(unread="subagent"), id="subagent"),
        pytest.param(ToolEnd(may_have_run=True), id="may-have-run"),
        pytest.param(shell("pytest > /dev/null; true"), id="hidden"),
        pytest.param(shell("pytest", cut_short=True), id="interrupted"),
        pytest.param(shell("timeout 5 pytest", "", 124), id="timed-out"),
        pytest.param(shell("npm run dev", background=True), id="server"),
        pytest.param(shell("git commit -am total"), id="commit-hooks"),
    ],
)
def test_it_never_says_that_nothing_ran_when_something_may_have(event):
    session = started("build")
    session.play(EDIT, event)
    assert line(session) == UNREAD


def test_it_owns_up_to_a_gap():
    session = started("build")
    gaps.record(session.state)
    session.play(EDIT)
    assert line(session) == f"{UNREAD} {GAP}"


def test_it_carries_the_remark_on_old_failures():
    session = started("build")
    session.play(EDIT, RED, stop("The one failure is pre-existing."))
    assert session.notices == [f"1 edit, then tests failed. {preexisting.REMARK}"]


def test_it_names_the_projects_checks():
    session = started("build")
    set_project_checks(session.state, {"tests": "pytest", "lint": "ruff check"})
    session.play(EDIT, GREEN, shell("ruff check", "Found 1 error.", 1))
    assert line(session).startswith("unproven. Missing: lint (`ruff check` failed).")
    session.play(shell("ruff check"))
    assert line(session) == "proven. Passed after the last edit: tests, lint."


def test_it_is_shown_at_an_allowed_stop_after_work_and_not_for_chat():
    session = started("build", "Add a total.")
    session.play(READ, stop("Where?"), prompt("In calc."), EDIT, stop("All tests pass."))
    assert session.notices == []
    session.play(GREEN, stop(), prompt("Thanks."), READ, stop("Welcome."))
    assert session.notices == ["1 edit, then 3 tests passed."]


def test_it_waits_for_a_run_in_the_background():
    session = started("build")
    session.play(EDIT, stop(background=(BackgroundTask(id="1", command="pytest"),)))
    assert session.notices == []


def test_dropped_checklist_lines_are_told_once():
    session = started("review", "```checklist\n- api: stable?\n- bad id: x\n```")
    session.play(READ)
    assert session.notices == ["lines dropped from the brief's checklist: 1 (1 with a bad id)."]
