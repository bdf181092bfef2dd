from dataclasses import replace

import pytest

from guidance_core.judge import State
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import EnginePrompt, ToolStart
from tests.core.judge.play import (
    EDIT,
    FAILED,
    FULL_REVIEW,
    GREEN,
    PASSED,
    READ,
    RED,
    Session,
    edit,
    prompt,
    shell,
    started,
    stop,
)

BOTH = ["reproduced", "verified"]
STASH, POP = shell("git stash"), shell("git stash pop")
LAUNCH = shell("pytest", background=True, call_id="bg")
SCRIPT_FAILS = shell("python reproduce.py", "Traceback (most recent call last):\nValueError", 1)


@pytest.mark.parametrize(
    ("events", "missing"),
    [
        pytest.param([RED, EDIT, GREEN], [], id="red-edit-green"),
        pytest.param([EDIT, GREEN], ["reproduced"], id="no-red"),
        pytest.param([EDIT, RED, EDIT, GREEN], ["reproduced"], id="red-after-the-first-edit"),
        pytest.param([RED, EDIT], ["verified"], id="no-green"),
        pytest.param([RED, EDIT, GREEN, EDIT], ["verified"], id="edit-after-green"),
        pytest.param([RED, EDIT, GREEN, RED], ["verified"], id="the-same-run-fails-again"),
        pytest.param([GREEN], BOTH, id="green-alone"),
        pytest.param([GREEN, RED], ["verified"], id="green-before-red"),
        pytest.param([RED, shell("python -c 'print(1)'")], ["verified"], id="no-fix-at-all"),
        pytest.param([RED, GREEN], [], id="fixed-outside-the-source"),
        pytest.param([edit("tests/test_calc.py"), RED, EDIT, GREEN], [], id="test-written-first"),
        pytest.param([RED, edit("tests/test_calc.py"), GREEN], [], id="bug-in-the-test"),
        pytest.param([RED, EDIT, GREEN, edit("tests/test_calc.py")], ["verified"], id="test-last"),
        pytest.param(
            [edit("reproduce.py"), SCRIPT_FAILS, EDIT, shell("python reproduce.py")],
            [],
            id="script-instead-of-tests",
        ),
        pytest.param([RED, EDIT, GREEN, edit("README.md")], [], id="docs-last"),
        pytest.param([RED, EDIT, GREEN, shell("ruff format .")], [], id="formatter-last"),
        pytest.param([RED, EDIT, GREEN, shell("rm reproduce.py")], [], id="tidying-last"),
        pytest.param([RED, EDIT, GREEN, shell("git commit -am fix")], [], id="commit-last"),
        pytest.param([RED, GREEN, shell("sed -i s/a/b/ calc.py")], ["verified"], id="shell-edit"),
        pytest.param([RED, shell("sed -i s/a/b/ calc.py && pytest", PASSED)], [], id="one-line"),
        pytest.param(
            [RED, shell("pytest && sed -i s/a/b/ calc.py", PASSED)], ["verified"], id="run-first"
        ),
        pytest.param([EDIT, STASH, RED, POP, GREEN], [], id="stash-recovers"),
        pytest.param([EDIT, GREEN, STASH, RED, POP], [], id="stash-keeps-the-green"),
        pytest.param(
            [EDIT, GREEN, shell("git stash; pytest; git stash pop", FAILED)], [], id="stash-line"
        ),
        pytest.param([RED, EDIT, STASH, GREEN, POP], ["verified"], id="green-without-the-fix"),
        pytest.param([EDIT, GREEN, STASH, RED], ["verified"], id="fix-left-in-the-stash"),
        pytest.param([EDIT, shell("git restore calc.py"), RED, EDIT, GREEN], [], id="revert"),
        pytest.param([RED, EDIT, shell("git restore other.py"), GREEN], [], id="partial-revert"),
        pytest.param([RED, EDIT, shell("ruff check .")], ["verified"], id="lint-is-no-green"),
        pytest.param(
            [shell("mypy .", "Found 1 error in 1 file", 1), EDIT, shell("mypy .")],
            [],
            id="a-type-error-was-the-bug",
        ),
        pytest.param(
            [RED, EDIT, RED, shell("pytest -k add", PASSED)], [], id="suite-fails-elsewhere"
        ),
        pytest.param(
            [shell("pytest | tail", FAILED), EDIT, shell("pytest | tail", PASSED)], [], id="piped"
        ),
        pytest.param([RED, EDIT, shell("pytest || true", FAILED)], ["verified"], id="masked-red"),
        pytest.param([RED, EDIT, shell("pytest | head -1", "...")], ["verified"], id="unknown"),
        pytest.param([shell("grep x calc.py", "", 1), EDIT, READ], BOTH, id="reads"),
        pytest.param([shell("pytest", "pytest: not found", 127)], BOTH, id="missing-program"),
        pytest.param([replace(RED, cut_short=True)], BOTH, id="interrupted"),
        pytest.param([RED, EDIT, shell("pytest --version")], ["verified"], id="version"),
        pytest.param([RED, EDIT, shell("pip install -e .")], ["verified"], id="install"),
        pytest.param([RED, EDIT, LAUNCH], ["verified"], id="background-launch"),
        pytest.param(
            [RED, EDIT, LAUNCH, EnginePrompt(call_id="bg", exit_code=0)], [], id="background-pass"
        ),
        pytest.param(
            [RED, LAUNCH, EDIT, EnginePrompt(call_id="bg", exit_code=0)],
            ["verified"],
            id="background-pass-from-before-the-edit",
        ),
        pytest.param(
            [RED, ToolStart(call_id="a", command="pytest"), EDIT, replace(GREEN, call_id="a")],
            ["verified"],
            id="green-started-before-the-edit",
        ),
        pytest.param(
            [ToolStart(call_id="a", command="pytest"), EDIT, replace(RED, call_id="a"), GREEN],
            [],
            id="red-started-before-the-edit",
        ),
        pytest.param(
            [RED, edit(call_id="e"), GREEN, edit(call_id="e")], [], id="edit-delivered-twice"
        ),
        pytest.param(
            [replace(event, subagent=True) for event in (RED, EDIT, GREEN)], [], id="subagent"
        ),
    ],
)
def test_what_a_bug_fix_still_lacks(events, missing):
    session = started("bugfix")
    session.play(*events)
    assert session.standing.missing == missing
    assert session.standing.proof == ("unproven" if missing else "proven")


@pytest.mark.parametrize(
    ("events", "missing"),
    [
        pytest.param([RED, stop(FULL_REVIEW)], [], id="any-run-counts"),
        pytest.param([shell("git diff"), stop(FULL_REVIEW + "\nran: yes")], ["ran"], id="no-run"),
        pytest.param([stop(FULL_REVIEW), GREEN, stop("In short: fine.")], [], id="lines-hold"),
        pytest.param(
            [GREEN, stop(FULL_REVIEW.replace("security: none", "security:"))],
            ["security"],
            id="empty-finding",
        ),
    ],
)
def test_what_a_review_still_lacks(events, missing):
    session = started("review")
    session.play(*events)
    assert session.standing.missing == missing


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("status", "shows_the_bug"),
    [
        *((status, False) for status in (124, 126, 127, 129, 130, 137, 141, 142, 143, 144, -9)),
        *((status, True) for status in (1, 2, 134, 139)),
    ],
)
def test_a_run_that_was_ended_from_outside_shows_no_bug(status, shows_the_bug, background):
    reported = [LAUNCH, EnginePrompt(call_id="bg", exit_code=status)]
    session = started("bugfix")
    session.play(*(reported if background else [shell("pytest", "", status)]))
    assert ("reproduced" not in session.standing.missing) is shows_the_bug


def test_a_custom_check_command_counts_as_a_check():
    session = started("build", check_commands=("./gate",))
    assert "masked_exit" in session.play(shell("./gate | head"))


def test_the_brief_list_replaces_the_profile_list_until_another_block_comes():
    session = started("review", "```checklist\n- api: changes\n- load: tried (needs a run)\n```")
    session.play(prompt("Go on."), stop("api: none\nload: fine"))
    assert session.standing.missing == ["load"]
    session.play(prompt("```checklist\n- docs: true\n```"))
    assert session.standing.missing == ["docs"]


def test_a_profile_assigned_after_the_brief_gets_its_list():
    session = started("build", "```checklist\n- api: changes\n- ?: bad\n```")
    assert (session.standing.proof, session.rows) == ("none", [])
    session.profile = BUILTIN_PROFILES["review"]
    assert "- api:" in session.play(READ)["brief_checklist"]
    assert session.standing.missing == ["api"]
    assert len(session.said("checklist_dropped")) == 1


def test_the_ledger_says_how_many_lines_were_dropped():
    lines = "".join(f"- item{n}: label\n" for n in range(15))
    session = started("review", f"```checklist\n{lines}```")
    assert len(session.standing.missing) == 12
    [text] = session.said("checklist_dropped")
    assert "3 past the first 12" in text


def test_a_checklist_binds_from_the_first_tool_call_until_it_is_met():
    session = started("bugfix")
    assert not session.standing.binding
    session.play(READ)
    assert session.standing.binding
    session.play(RED, EDIT, GREEN)
    assert not session.standing.binding


def test_tool_calls_under_another_profile_do_not_bind():
    session = Session("build")
    session.play(READ)
    session.profile = BUILTIN_PROFILES["bugfix"]
    assert not session.standing.binding


def test_a_state_of_another_version_is_not_misread():
    with pytest.raises(ValueError, match="version 99"):
        State.load(State().dump() | {"version": 99})
