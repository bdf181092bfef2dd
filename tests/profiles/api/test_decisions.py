"""What becomes of a change that waited, and who hears of it."""

import pytest

from profiles_app.models import Caller, PendingChange, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop

REASON = "Finish the fix first."


@pytest.fixture
def change(agent):
    agent.send(prompt("profile: bugfix"), RED, EDIT)
    return f"/api/pending/{agent.set_mode('build')['id']}"


def heard(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize(("verb", "status"), [("reject", "rejected"), ("confirm", "confirmed")])
def test_the_agent_hears_a_decision_once(agent, operator, change, verb, status):
    assert agent.session()["last_decision"] is None
    operator.post(f"{change}/{verb}", {"reason": REASON})
    answer = agent.send(EDIT)
    assert f'{status} the change to the profile "build"' in heard(answer)
    assert REASON in heard(answer) and REASON in answer["systemMessage"]
    assert agent.send(EDIT) == {}
    decision = {"profile": "build", "status": status, "reason": REASON}
    assert agent.session()["last_decision"] == decision
    [row] = [row for row in agent.rows() if row["signal"] == "decision"]
    assert status in row["text"] and REASON not in row["text"]


def test_parallel_events_hear_it_once(agent, operator, change, at_once):
    operator.post(f"{change}/reject")
    answers = at_once(6, lambda _: agent.send(EDIT))
    assert sum("rejected" in heard(answer) for answer in answers) == 1


def test_it_waits_for_an_event_that_the_main_agent_will_read(agent, operator, change):
    operator.post(f"{change}/reject")
    assert "rejected" not in str(agent.send(stop()))
    delegated = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "agent_id": "sub"}
    delegated |= {"session_id": "s", "tool_input": {"command": "ls"}}
    assert agent.post("/hooks/claude", delegated).json() == {}
    assert not heard(agent.send(prompt("profile: off")))
    assert "rejected" in heard(agent.send(prompt("profile: bugfix")))


def test_an_observed_session_hears_why_it_stays_so(agent, operator, define):
    define("quiet", tier="observe")
    agent.set_mode("quiet")
    operator.post(f"/api/pending/{agent.set_mode('build')['id']}/reject", {"reason": REASON})
    assert REASON in heard(agent.send(prompt()))


def test_a_confirmation_that_was_overtaken_is_not_told(agent, operator, change):
    operator.post(f"{change}/confirm")
    agent.set_mode("explore")
    assert agent.send(GREEN) == {}


def test_a_repeat_shows_the_earlier_rejection(agent, operator, change):
    operator.post(f"{change}/reject", {"reason": REASON})
    agent.set_mode("build")
    [repeat] = operator.get("/api/pending").json()["results"]
    assert repeat["last_decision"]["reason"] == REASON


@pytest.mark.parametrize(
    "act",
    [
        pytest.param(lambda: consent.assign(Session.objects.get(), "build", "ann"), id="by-hand"),
        pytest.param(
            lambda: consent.close_for(Caller.objects.get(name="team"), "ann"), id="revoked"
        ),
    ],
)
def test_a_change_that_has_no_use_any_more_closes(operator, change, act):
    act()
    assert PendingChange.objects.values_list("status", "decided_by").get() == ("closed", "ann")
    assert operator.post(f"{change}/confirm").status_code == 409
