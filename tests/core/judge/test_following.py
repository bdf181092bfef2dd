from pathlib import Path

import pytest

from guidance_core.judge.events import Compaction
from guidance_core.judge.profile import CustomNote
from guidance_core.judge.rules import SIGNALS
from guidance_core.judge.stops import claim_check
from tests.core.judge.play import (
    EDIT,
    FULL_REVIEW,
    GREEN,
    PASSED,
    READ,
    RED,
    prompt,
    shell,
    started,
    stop,
    todos,
)

TIMED, LIMITED = shell("time python a.py"), shell("timeout 10 python a.py")
SLOW, LONG = shell("python a.py", seconds=90), shell("cat a", "x\n" * 500)
MASKED, HEAVY = shell("pytest | head -1"), shell("make -j")
CLAIM, PLAN = stop("All tests pass."), stop("Now I'll update the callers.")

# For each signal: its profile, what makes it fire, then what follows it and what ignores it.
CASES = {
    "brief_checklist": ("review", [], [Compaction(), stop(FULL_REVIEW)], [stop()]),
    "fix_proof": ("bugfix", [], [READ, RED], [EDIT, RED]),
    "input_timing": ("review", [TIMED], [READ, LIMITED], [TIMED]),
    "long_runner": ("explore", [SLOW], [READ, LIMITED], [SLOW]),
    "bash_long_output": ("build", [LONG], [READ], [LONG]),
    "masked_exit": ("build", [MASKED], [READ, GREEN], [shell("pytest | tail", PASSED)]),
    "ungated_heavy": ("build", [HEAVY], [shell("make -j4"), stop()], [HEAVY]),
    "repeat_result": ("build", [RED] * 3, [READ, EDIT], [READ, RED]),
    "open_todos": ("build", [todos(True), stop()], [todos(False), stop()], [stop()]),
    "checklist_stop": ("bugfix", [RED, EDIT, stop()], [GREEN, stop()], [READ, stop()]),
    "keep_going": ("build", [PLAN], [READ], [stop()]),
    "claim_check": ("build", [EDIT, CLAIM], [GREEN, CLAIM], [CLAIM]),
    "untested_fix": ("build", [prompt("It crashes."), EDIT, stop()], [GREEN, stop()], [stop()]),
    "failed_again": ("build", [prompt("It still fails.")], [READ, RED], [READ, EDIT]),
}


def results(session, signal):
    return [follow_up.followed for follow_up in session.follow_ups if follow_up.signal == signal]


def test_each_signal_has_a_case_here_or_a_test_module_of_its_own():
    own = {path.stem.removeprefix("test_") for path in Path(__file__).parent.rglob("test_*.py")}
    assert set(SIGNALS) <= own | set(CASES)


@pytest.mark.parametrize("followed", [True, False])
@pytest.mark.parametrize("signal", CASES)
def test_each_signal_knows_when_it_was_followed(signal, followed):
    profile, cause, follows, ignores = CASES[signal]
    session = started(profile)
    session.play(READ, *cause)
    assert results(session, signal) == []
    session.play(*(follows if followed else ignores))
    assert results(session, signal) == [followed]


def test_a_custom_note_is_followed_if_it_does_not_match_again():
    session = started("explore", notes=(CustomNote("db", "command", "drop", "Ask first."),))
    session.play(shell("drop"), shell("drop"), stop())
    assert results(session, "custom:db") == [False, True]


def test_what_the_agent_does_for_the_next_message_settles_nothing():
    session = started("build")
    session.play(PLAN, prompt(), READ)
    assert session.follow_ups == []


def test_a_held_out_session_hears_nothing_and_is_still_recorded_and_watched():
    session = started("bugfix", held_out=True)
    assert session.play(RED, EDIT, CLAIM) == {}
    assert [(row.signal, row.suppressed) for row in session.rows] == [
        ("fix_proof", "hold-out"),
        ("checklist_stop", "hold-out"),
    ]
    assert results(session, "fix_proof") == [True]
    assert claim_check.memory_of(session.state).is_unbacked


def test_holding_out_one_signal_leaves_the_others():
    session = started("bugfix", held_out=True, hold_out_signal="checklist_stop")
    assert list(session.play(RED, EDIT, CLAIM)) == ["claim_check"]
    assert session.said("fix_proof")
    assert session.suppressed("checklist_stop") == ["hold-out"]
