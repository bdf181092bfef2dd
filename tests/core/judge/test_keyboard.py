import pytest

from guidance_core.judge import keyboard_command, profile_line
from guidance_core.judge.keyboard import without_request
from tests.core.judge.play import prompt, started

KNOWN = {"hotfix"}


@pytest.mark.parametrize(
    ("message", "profile", "brief"),
    [
        ("profile: bugfix add() returns -1", "bugfix", "add() returns -1"),
        ("Profile: Bugfix. It is wrong.", "bugfix", "It is wrong."),
        ("profile: bugfix.\r\nGo", "bugfix", "Go"),
        ("`profile: bugfix`\nGo", "bugfix", "Go"),
        ("`profile: bugfix.` Go", "bugfix", "Go"),
        ("profile: `review` the branch", "review", "the branch"),
        ("**Profile:** build - a login page", "build", "a login page"),
        ("Profile: build a page that is fast", "build", "a page that is fast"),
        ("Profile: explore what is slow", "explore", "what is slow"),
        ("profile: bug fix\nGo", "bugfix", "Go"),
        ("profile: bug-fix, please", "bugfix", "please"),
        ("profile\uff1abugfix\u3002\u4fee\u590d", "bugfix", "\u4fee\u590d"),
        ("profile: hotfix the cart", "hotfix", "the cart"),
        ("profile: nope", "nope", ""),
        ("Profile: off.", "off", ""),
        ("profile: off just answer me", "off", "just answer me"),
        ("/condensate off", "off", ""),
        ("/condensate bug fix it is wrong", "bugfix", "it is wrong"),
        ("/condensate:condensate mine Go", "mine", "Go"),
    ],
)
def test_a_line_as_people_type_it(message, profile, brief):
    assert profile_line(prompt(message), KNOWN) == profile
    assert without_request(message, KNOWN) == brief
    assert keyboard_command(prompt(message)) is None


@pytest.mark.parametrize(
    "message",
    [
        "Profile: the page is blank",
        "Profile: review tab is blank",
        "Profile: build fails on CI",
        "profile: off by one in the avatar",
        "Profile: off center avatar",
        "profile: preview is blank",
        "profile: reviews do not load",
        "profile: build.gradle is slow",
        "profile: avatar, name and bio are missing",
        "Profile build times for me",
        "Why does this fail?\n  profile: build",
        "What does `profile: bugfix` do?",
        "/condensate/docs has a typo",
    ],
)
def test_prose_assigns_nothing_and_is_left_in_peace(message):
    assert profile_line(prompt(message), KNOWN) is keyboard_command(prompt(message)) is None
    assert started("build", message).notices == []
    assert without_request(message) == message


@pytest.mark.parametrize(
    ("message", "meant"),
    [
        ("profile: bugfx the sum is wrong", "bugfix"),
        ("profile: reveiw this branch", "review"),
        ("profile bugfix\nGo", "bugfix"),
        ("profile=review", "review"),
        ("profle: bugfix", "bugfix"),
        ("profile off", "off"),
        ("profile:\nbugfix", "bugfix"),
        ("The sum is wrong.\n\nprofile: bugfix", "bugfix"),
    ],
)
def test_a_near_miss_is_told(message, meant):
    assert profile_line(prompt(message)) is None
    told = f"no profile was set. Start your message with `profile: {meant}`."
    assert started("build", message).notices == [told]


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("/condensate", "status"),
        ("/condensate:condensate status", "status"),
        ("/condensate Wrong, it did run", "wrong"),
    ],
)
def test_a_command_is_no_profile(message, command):
    assert (keyboard_command(prompt(message)), profile_line(prompt(message))) == (command, None)


@pytest.mark.parametrize("message", ["profile: explore\tFix it", "/condensate\xa0off now"])
def test_a_request_that_only_unseen_characters_make_is_told_and_not_taken(message):
    assert profile_line(prompt(message)) is None
    assert "plain spaces" in started("build", message).notices[0]
