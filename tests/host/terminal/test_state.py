import pytest

from host_app.terminal import state
from host_app.terminal.signals import Signals

WORKING, DONE = ("working", "", ""), ("done", "", "")
DIALOG = ("blocked", "dialog", "Allow it?")


def stands(screen="> ", changed_at=10, input_at=10, has_task=True, **signals):
    seen = state.Seen(
        screen=screen,
        reading=state.read(screen, "^esc to interrupt", r"\s*allow it"),
        signals=Signals(**signals),
        changed_at=changed_at,
        input_at=input_at,
        has_task=has_task,
    )
    return state.of_live(seen, settle=3, now=100)


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        pytest.param({}, DONE, id="quiet"),
        pytest.param({"screen": "Allow it?\nEsc to interrupt"}, WORKING, id="working-comes-first"),
        pytest.param({"screen": "a\n\n  Allow it?\nb"}, DIALOG, id="dialog"),
        pytest.param({"screen": "Allow it?", "changed_at": 100}, DIALOG, id="moving-dialog"),
        pytest.param({"screen": "Allow it?", "input_at": 98}, WORKING, id="just-answered"),
        pytest.param({"screen": "Allow it?", "command_at": 20}, DIALOG, id="dialog-in-a-command"),
        pytest.param({"command_at": 10, "notified_at": 20}, WORKING, id="command"),
        pytest.param({"command_at": 9}, DONE, id="command-before-the-input"),
        pytest.param({"changed_at": 97.1}, WORKING, id="spinner-gone-for-less-than-settle"),
        pytest.param({"changed_at": 97}, DONE, id="exactly-settled"),
        pytest.param({"input_at": 98}, WORKING, id="fresh-input"),
        pytest.param({"changed_at": 99, "notified_at": 20}, WORKING, id="bell-while-moving"),
        pytest.param(
            {"notified_at": 20, "notification": "Which?", "has_task": False},
            ("blocked", "question", "Which?"),
            id="question",
        ),
        pytest.param({"notified_at": 9}, DONE, id="answered-question"),
        pytest.param({"has_task": False}, ("blocked", "first-prompt", ""), id="no-task"),
    ],
)
def test_the_first_match_wins(seen, expected):
    status = stands(**seen)
    assert (status.state, status.blocked_on, status.question) == expected


@pytest.mark.parametrize(
    ("seen", "summary"),
    [
        pytest.param({"screen": "Allow it?", "title": "Bot"}, "Allow it?", id="question"),
        pytest.param({"screen": "Allow it" + "?" * 300}, "Allow it" + "?" * 192, id="cut"),
        pytest.param({"title": "Bot"}, "Bot", id="title"),
        pytest.param({"screen": "one\n two\n\n"}, "two", id="last-line"),
        pytest.param({"alternate_screen": True}, "", id="alternate-screen"),
    ],
)
def test_the_summary(seen, summary):
    assert stands(**seen).summary == summary


@pytest.mark.parametrize(
    ("exit_code", "stopped", "untyped", "expected", "error"),
    [
        pytest.param(0, False, "", "done", "", id="success"),
        pytest.param(2, False, "", "failed", "", id="failure"),
        pytest.param(-15, True, "", "stopped", "", id="stopped"),
        pytest.param(-9, False, "", "failed", "It was ended by signal 9.", id="killed"),
        pytest.param(0, False, "go", "failed", "It ended before this was typed: go", id="untyped"),
    ],
)
def test_an_ended_agent(exit_code, stopped, untyped, expected, error):
    status = state.of_ended(exit_code, stopped=stopped, untyped=untyped, now=5)
    assert (status.state, status.error, status.ended_at) == (expected, error, 5)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        pytest.param("(a|aa)+$", "takes too long", id="runaway"),
        pytest.param("(", "does not compile", id="broken"),
    ],
)
def test_a_pattern_that_cannot_be_searched_is_named(pattern, cause):
    assert f"`waiting` pattern {cause}" in state.read("a" * 200 + "!", "", pattern).error
