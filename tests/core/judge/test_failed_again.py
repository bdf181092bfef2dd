from dataclasses import replace

import pytest

from tests.core.judge.play import EDIT, GREEN, READ, prompt, started, stop

STILL = "It still fails."


def after_a_fix(profile="deploy-default"):
    session = started(profile, "Sharing is broken.")
    session.play(EDIT, GREEN, stop())
    return session


@pytest.mark.parametrize("profile", ["deploy-default", "build", "bugfix"])
def test_it_is_said_once_for_each_message(profile):
    session = after_a_fix(profile)
    assert list(session.play(prompt(STILL))) == ["failed_again"]
    session.play(READ, READ, stop(), prompt("Go ahead."), READ, prompt("Same error."), READ)
    assert len(session.said("failed_again")) == 2


@pytest.mark.parametrize("text", ["Search is broken.", "I still need the export.", "Thanks."])
def test_other_messages_get_no_note(text):
    assert after_a_fix().play(prompt(text)) == {}


def test_a_first_message_follows_no_fix():
    assert started("build", STILL).said("failed_again") == []


def test_it_waits_for_an_event_that_reaches_the_main_agent_before_an_edit():
    session, mute = after_a_fix(), prompt(STILL, carries_note=False)
    assert session.play(mute, replace(READ, subagent=True)) == {}
    assert list(session.play(READ)) == ["failed_again"]
    assert after_a_fix().play(mute, EDIT) == {}


def test_it_does_not_repeat_fix_proof():
    session = after_a_fix("build")
    session.profile = started("bugfix").profile
    assert list(session.play(prompt(STILL))) == ["fix_proof"]
    assert session.play(READ) == {}
