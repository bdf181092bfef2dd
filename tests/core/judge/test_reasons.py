"""What covered each item or why nothing did, and the steps that show it."""

import pytest

from guidance_core.judge import reasons, set_project_checks
from guidance_core.judge.events import EnginePrompt
from guidance_core.judge.proof.linking import Why
from tests.core.judge.play import EDIT, GREEN, RED, Session, edit, prompt, shell, started, stop

MANY_RED = shell("pytest", "122 failed, 90 passed in 2.00s", 1)
MANY_SKIPPED = shell("pytest", "90 passed, 122 skipped in 1.00s")
NO_MODULE = shell("pytest", "E   ModuleNotFoundError: No module named 'yaml'\n1 error in 0.1s", 2)
STASH, POP = shell("git stash"), shell("git stash pop")
CRASH = "Traceback (most recent call last):\nValueError: no"


def whys(session):
    record = session.state.record
    return {f.item.id: f.why for f in reasons.findings(record.items)}


@pytest.mark.parametrize(
    ("events", "why"),
    [
        ([], "No run failed."),
        ([MANY_RED], "122 tests failed before the first edit to source."),
        ([shell("python app.py", CRASH, 1)], "A run failed before the first edit to source."),
        ([EDIT, STASH, RED, POP], "1 test failed while the fix was set aside."),
        ([GREEN, EDIT], "No run failed before the first edit."),
        ([EDIT, RED], "A run failed only after the first edit, so it may not show the bug."),
        (
            [NO_MODULE, shell("pip install pyyaml"), GREEN],
            "The failure was the set-up's, so it does not show the bug.",
        ),
        (
            [shell("python /tmp/r.py", CRASH, 1), edit("/tmp/r.py"), shell("python /tmp/r.py")],
            "The failure was in the agent's own script: it went away when that was edited.",
        ),
        (
            [EDIT, shell("condensate verify")],
            "Verify saw tests fail without the fix.",
        ),
    ],
)
def test_the_reason_for_reproduced(events, why):
    session = started()
    session.play(*events, stop())
    assert whys(session)["reproduced"] == why


@pytest.mark.parametrize(
    ("events", "why"),
    [
        ([RED], "No edit to source or tests was seen."),
        ([RED, EDIT], "Nothing ran after the last edit."),
        ([RED, EDIT, RED], "A run after the last edit failed."),
        ([RED, EDIT, GREEN], "3 tests passed after the last edit."),
        ([RED, EDIT, GREEN, STASH], "The edits are still in the stash."),
        (
            [RED, EDIT, GREEN, shell("git merge main")],
            "The tree changed after the run that passed.",
        ),
        ([MANY_RED, EDIT, MANY_SKIPPED], "122 tests that failed are now skipped."),
        ([RED, EDIT, shell("python -c 'import calc'")], "What passed is not what failed before."),
        (
            [RED, EDIT, shell("pytest | head -1", "...")],
            "No run after the last edit showed whether it passed.",
        ),
        (
            [EDIT, shell("ruff check")],
            "A build, linter or type check passed, which does not show the fix.",
        ),
        (
            [RED, EDIT, shell("pytest", "3 passed, 122 skipped in 1s")],
            "3 tests passed after the last edit. 122 tests were skipped.",
        ),
        (
            [
                shell("pytest tests/test_calc.py", "1 failed in 1s", 1),
                EDIT,
                shell("pytest tests/other", "122 skipped in 1s"),
                shell("pytest tests/test_calc.py", "1 passed in 1s"),
            ],
            "1 test passed after the last edit. 122 tests were skipped.",
        ),
    ],
)
def test_the_reason_for_verified(events, why):
    session = started()
    session.play(*events, stop())
    assert whys(session)["verified"] == why


@pytest.mark.parametrize("why", Why)
def test_every_shortfall_has_words(why):
    [finding] = reasons.findings([["a", "passing-run", False, {why: 2}, ""]])
    assert "not recorded" not in finding.why


def test_lines_and_the_projects_checks_have_reasons():
    session = Session(checklist=())
    set_project_checks(session.state, {"tests": "pytest", "lint": "ruff check"})
    brief = prompt("```checklist\n- api: stable\n- load: tried (needs a run)\n```")
    session.play(brief, EDIT, MANY_SKIPPED, shell("ruff check", "Found 1 error.", 1))
    session.play(stop("load: fine"))
    assert whys(session) == {
        "api": "No reply has a line “api: …”.",
        "load": "A reply has a line for it. The agent ran code or tests. 122 tests were skipped.",
        "tests": "This check of the project passed after the last edit. 122 tests were skipped.",
        "lint": "This check of the project failed after the last edit.",
    }


def steps(*events):
    session = started()
    for event in events:
        session.now += 1
        session.play(event)
    return [step[1:4] for step in session.state.record.steps]


def test_an_edit_after_a_send_back_or_a_note_is_a_step_of_its_own():
    two, one = ["edit", "source", 2], ["edit", "source", 1]
    assert steps(EDIT, EDIT, stop(), EDIT, shell("make -j", cut_short=True), EDIT) == [
        two,
        one,
        one,
    ]


def test_one_lines_steps_keep_their_order():
    line = shell("ruff check && sed -i s/a/b/ calc.py && mypy .")
    assert [step[0] for step in steps(line)] == ["lint", "edit", "types"]


def test_a_run_that_ends_in_the_background_is_a_step():
    launch = shell("pytest", background=True, call_id="b")
    assert steps(launch, EnginePrompt(call_id="b", exit_code=0)) == [["test", "passed"]]


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("starts (needs a run) (no line)", "starts (needs a run)"),
        ("starts (Needs a Run) (No Line)", "starts (needs a run)"),
        ("starts (NEEDS A RUN)", "starts (needs a run)"),
        ("(needs a run) starts", "starts (needs a run)"),
        ("x" * 170 + " (needs a run that passes after the last edit)", None),
    ],
)
def test_a_send_back_has_one_mark_for_an_item_and_never_no_line(label, shown):
    session = started("review", f"```checklist\n- a: {label}\n```")
    assert f"\n- a: {shown or label}\n" in session.play(stop())["checklist_stop"]


def test_a_run_alone_still_covers_an_item_marked_no_line():
    session = started("review", "```checklist\n- a: starts (needs a run) (no line)\n```")
    assert not session.play(GREEN, stop())
    assert "(no line)" not in started("review").play(stop())["checklist_stop"]


@pytest.mark.parametrize(
    ("profile", "events", "ending"),
    [
        ("bugfix", [MANY_RED, EDIT, MANY_SKIPPED], "122 tests that failed are now skipped."),
        ("bugfix", [RED, EDIT, MANY_SKIPPED], "90 pass now. 122 tests were skipped."),
        ("build", [EDIT, MANY_SKIPPED], "1 edit, then 90 tests passed, 122 skipped."),
    ],
)
def test_the_verdict_line_counts_skipped_tests(profile, events, ending):
    session = started(profile)
    session.play(*events, stop(), stop())
    assert session.notices[-1].endswith(ending)


def test_a_claim_is_told_how_many_were_skipped():
    said = started("build").play(MANY_RED, EDIT, MANY_SKIPPED, stop("All tests pass."))
    assert "122 that failed earlier were skipped. Run them" in said["claim_check"]
