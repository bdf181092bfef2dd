"""Which sessions and outcomes an experiment compares, and when the page gives no verdict."""

from dataclasses import replace

import pytest

from profiles_app.effect import comparison
from profiles_app.models import Caller, Enrolment, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, GREEN, prompt, shell, stop, tool
from tests.profiles.effect.test_verification import PROVEN

EFFECT = "/admin/profiles_app/effect/"
OPEN = {"hook_event_name": "SessionStart", "source": "startup", "condensate_introduction": {}}
READ, MASKED = tool("read", {"path": "src/app.py"}), shell("pytest | tail -1")
TASK = [EDIT, GREEN, stop()]
TRIAL, BUGFIX, OFF = (prompt(f"profile: {name}\nGo on.") for name in ("trial", "bugfix", "off"))
STEPS = {
    "succeed": lambda agent, key: agent.post(f"/api/sessions/{key}/outcome", {"success": True}),
    "fail": lambda agent, key: agent.post(f"/api/sessions/{key}/outcome", {"success": False}),
    "verify": lambda agent, key: agent.post(f"/api/sessions/{key}/verification", PROVEN),
    "set_mode": lambda agent, key: agent.set_mode("bugfix", key),
    "assign": lambda agent, key: consent.assign(Session.objects.get(key=key), "bugfix", "casey"),
    "new default": lambda agent, key: Caller.objects.update(default_profile_id="build"),
}
POSTED = {"sessions": 1, "outcomes": 1, "successes": 1, "posted": 1}


@pytest.fixture
def trial(agent, define):
    def make_default(**fields):
        define("trial", **{"masked_exit": True, "hold_out_percent": 50} | fields)
        Caller.objects.update(default_profile_id="trial")

    return make_default


def play(agent, *steps, key="s"):
    for step in steps:
        STEPS[step](agent, key) if isinstance(step, str) else agent.send(step, key=key)


def counted():
    [experiment] = comparison.experiments()
    sums = sum(experiment.arms[1:], experiment.arms[0])
    names = ("sessions", "left", "muted", "outcomes", "successes", "posted", "verify")
    return {name: sums[name] for name in names if sums[name]}


STORIES = [
    pytest.param([OPEN], {}, id="only-opened"),
    pytest.param([OPEN, BUGFIX, *TASK, "succeed"], {}, id="profile-line"),
    pytest.param([OPEN, prompt(), "set_mode", *TASK, "succeed"], {}, id="set-mode"),
    pytest.param([prompt(), READ, "set_mode", *TASK, "verify"], {}, id="set-mode-after-a-look"),
    pytest.param([prompt(), "assign"], {}, id="assigned-and-not-heard-since"),
    pytest.param([prompt(), "assign", *TASK, "succeed"], {}, id="assigned"),
    pytest.param([prompt("Hello."), stop(), BUGFIX, *TASK, "succeed"], {}, id="chat-first"),
    pytest.param([OPEN, OFF, *TASK, "succeed"], {}, id="paused-at-once"),
    pytest.param([prompt(), OFF, *TASK, "succeed"], {}, id="paused-before-work"),
    pytest.param([prompt(), MASKED, "set_mode", *TASK, "fail"], {"left": 1}, id="left-when-told"),
    pytest.param([OPEN, prompt(), *TASK, "succeed"], POSTED, id="posted"),
    pytest.param([prompt(), EDIT, "succeed"], POSTED, id="never-stopped"),
    pytest.param(
        [prompt(), *TASK, "verify"],
        {"sessions": 1, "outcomes": 1, "successes": 1, "verify": 1},
        id="verified",
    ),
    pytest.param([prompt(), *TASK, "succeed", BUGFIX, *TASK], POSTED, id="then-another-task"),
    pytest.param([prompt(), *TASK, BUGFIX, *TASK, "succeed"], {"sessions": 1}, id="later-posted"),
    pytest.param([prompt(), *TASK, "set_mode", EDIT, "verify"], {"sessions": 1}, id="later-verify"),
    pytest.param([prompt(), *TASK, OFF, *TASK, "succeed"], {"sessions": 1}, id="later-paused"),
    pytest.param([BUGFIX, *TASK, "succeed", TRIAL, *TASK], {"sessions": 1}, id="earlier"),
    pytest.param([BUGFIX, *TASK, "fail", TRIAL, *TASK, "succeed"], POSTED, id="second-task"),
    pytest.param([prompt(), *TASK, "new default", "succeed"], POSTED, id="late-outcome"),
    pytest.param(
        [prompt(), *TASK, "new default", prompt(), *TASK, "succeed"],
        {"sessions": 1},
        id="later-default",
    ),
]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        *STORIES,
        pytest.param([prompt(), *TASK, "succeed", BUGFIX, *TASK, "fail"], POSTED, id="replaced"),
        pytest.param([prompt(), *TASK, "succeed", "set_mode", EDIT, "fail"], POSTED, id="by-head"),
        pytest.param([prompt(), *TASK, "succeed", OFF, *TASK, "fail"], POSTED, id="then-paused"),
        pytest.param([prompt(), OFF, TRIAL, *TASK, "succeed"], POSTED, id="resumed"),
        pytest.param(
            [prompt(), *TASK, OFF, *TASK, "fail", TRIAL, *TASK], {"sessions": 1}, id="while-away"
        ),
    ],
)
def test_only_work_under_the_profile_counts(agent, trial, steps, expected):
    trial()
    play(agent, *steps)
    assert counted() == expected


@pytest.mark.parametrize(("percent", "reason"), [(100, "hold-out"), (0, "")])
def test_guidance_is_withheld_before_the_first_work(agent, trial, percent, reason):
    note = {"id": "tidy", "on": "reply", "pattern": "Done", "text": "Tidy up."}
    trial(notes=[note], hold_out_percent=0)
    agent.send(prompt(), stop())
    trial(notes=[note], hold_out_percent=percent)
    agent.post("/hooks/claude", OPEN | {"source": "compact", "session_id": "s"})
    assert [row["reason"] for row in agent.rows() if row["signal"] == "custom:tidy"] == [reason]
    assert not Enrolment.objects.exists()


@pytest.mark.parametrize(
    ("fields", "switched_off"),
    [
        pytest.param({"tier": "observe"}, (), id="observe"),
        pytest.param({"tier": "advise", "hold_out_signal": "claim_check"}, (), id="no-send-backs"),
        pytest.param({"tier": "advise", "masked_exit": False}, (), id="only-send-backs"),
        pytest.param({"hold_out_signal": "masked_exit"}, ("masked_exit",), id="site-flag"),
    ],
)
def test_the_page_says_when_there_is_no_guided_arm(
    agent, trial, viewer, settings, fields, switched_off
):
    settings.CONDENSATE_SITE = replace(settings.CONDENSATE_SITE, switched_off={*switched_off})
    trial(claim_check=True, **fields)
    assert "has no guided arm" in viewer.get(EFFECT).text
    play(agent, prompt(), MASKED, stop(), "succeed")
    assert counted() == {"muted": 1}
    assert "Nothing to compare" in viewer.get(EFFECT).text


def test_sessions_that_could_be_told_nothing_are_in_neither_arm(agent, trial, viewer):
    checks = {"claim_check": True, "hold_out_signal": "claim_check"}
    trial(tier="observe", **checks)
    play(agent, prompt(), *TASK, key="older")
    agent.send(OPEN, key="keeps-its-tier")
    trial(**checks)
    play(agent, prompt(), *TASK, key="keeps-its-tier")
    agent.send(prompt(), *TASK, key="one-shot", headers={"X-Condensate-Never-Continue": "1"})
    play(agent, prompt(), *TASK)
    assert counted() == {"muted": 3, "sessions": 1}
    assert "Left out of both arms: 3 sessions" in viewer.get(EFFECT).text


@pytest.mark.parametrize(
    ("work", "guided", "held_out", "verdict", "words"),
    [
        pytest.param(MASKED, "succeed", "fail", "Higher with guidance", "0 from", id="sound"),
        pytest.param(GREEN, "succeed", "fail", "No verdict", "told anything", id="nothing-fired"),
        pytest.param(MASKED, "verify", "fail", "No verdict", "unlike things", id="sources"),
        pytest.param(MASKED, None, "fail", "No verdict", "posted more often", id="outcomes"),
        pytest.param(MASKED, OFF, "fail", "No verdict", "changed profile more", id="leaving"),
    ],
)
def test_a_verdict_needs_arms_that_are_alike(
    agent, trial, viewer, work, guided, held_out, verdict, words
):
    trial()
    for number in range(70):
        key = str(number)
        agent.send(prompt(), work, key=key)
        if Enrolment.objects.get(session__key=key).held_out:
            play(agent, held_out, key=key)
        elif isinstance(guided, str):
            play(agent, guided, key=key)
        elif number % 4:
            play(agent, "succeed", key=key)
        elif guided:
            play(agent, guided, key=key)
    page = viewer.get(EFFECT)
    [(_, panels)] = page.context["experiments"]
    assert panels[0].verdict == verdict
    assert ("c-badge good" in page.text) == (verdict != "No verdict")
    assert words in page.text
