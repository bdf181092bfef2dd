"""What becomes of a change that waited, and who hears of it."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from profiles_app.api import wire
from profiles_app.models import Caller, PendingChange, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop
from tests.profiles.effect.test_verification import PROVEN

BROKEN = PROVEN | {"proof": "unproven", "broken": 1}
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


def test_it_outlasts_a_client_that_gave_up_while_its_event_was_saved(agent, operator, change):
    operator.post(f"{change}/reject")
    is_saved = {wire.IS_ABANDONED: Session.objects.filter(news_at=None).exists}
    client = Client(**is_saved, HTTP_AUTHORIZATION=agent.authorization)
    answer = client.post("/hooks/condensate", EDIT | {"session_id": "s"}, "application/json")
    assert answer.json() == {}
    assert "rejected" in heard(agent.send(EDIT))
    assert [row["signal"] for row in agent.rows()].count("decision") == 1


def test_an_observed_session_hears_why_it_stays_so(agent, operator, define):
    define("quiet", tier="observe")
    agent.set_mode("quiet")
    operator.post(f"/api/pending/{agent.set_mode('build')['id']}/reject", {"reason": REASON})
    assert REASON in heard(agent.send(prompt()))


def test_a_confirmation_that_was_overtaken_is_not_told(agent, operator, change):
    operator.post(f"{change}/confirm")
    agent.set_mode("explore")
    assert agent.send(GREEN) == {}


def test_a_rejection_is_not_told_once_the_change_has_come_about(agent, operator, change):
    operator.post(f"{change}/reject")
    agent.send(prompt("profile: build\nAdd a flag."), GREEN)
    assert "decision" not in [row["signal"] for row in agent.rows()]


def test_a_rejected_rise_of_tier_is_told_though_the_profile_is_the_same(agent, operator, define):
    define("own", tier="observe")
    agent.set_mode("own")
    define("own", tier="advise")
    operator.post(f"/api/pending/{agent.set_mode('own')['id']}/reject")
    told = heard(agent.send(prompt()))
    assert 'rejected the change to a higher tier under "own"' in told
    assert "Go on under own, at the tier observe." in told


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


def decide(agent, operator, profile, verb, reason=""):
    operator.post(f"/api/pending/{agent.set_mode(profile)['id']}/{verb}", {"reason": reason})


@pytest.mark.parametrize("work", [[EDIT], [shell("ls")], [EDIT, stop(), stop()]])
@pytest.mark.parametrize("is_by_hand", [False, True])
def test_unfinished_work_binds_under_the_profile_that_inherits_it(
    agent, operator, work, is_by_hand
):
    agent.send(prompt("profile: bugfix"), *work)
    decide(agent, operator, "explore", "reject")
    if is_by_hand:
        consent.assign(Session.objects.get(), "review", "ann")
    else:
        decide(agent, operator, "review", "confirm")
    assert agent.set_mode("review") == {"status": "applied"}
    assert agent.set_mode("explore")["status"] == "pending"


def test_edits_bind_under_a_checklist_that_an_operator_brings(agent):
    agent.send(prompt("profile: build"), EDIT)
    consent.assign(Session.objects.get(), "bugfix", "ann")
    assert agent.set_mode("build")["status"] == "pending"


@pytest.mark.parametrize("after", [[], [EDIT]], ids=["as-found", "edited-since"])
@pytest.mark.parametrize(
    "before",
    [
        pytest.param([prompt("profile: build")], id="no-checklist"),
        pytest.param([prompt("profile: build"), EDIT, GREEN, stop()], id="after-a-stop"),
        pytest.param([prompt("profile: bugfix"), RED, EDIT, GREEN, stop()], id="after-proof"),
    ],
)
def test_work_that_was_found_broken_binds_until_it_is_found_sound(agent, before, after):
    agent.send(*before, prompt("Now add a flag."), EDIT)
    agent.post("/api/sessions/s/verification", BROKEN)
    agent.send(shell("ls"), *after)
    assert agent.set_mode("explore")["status"] == "pending"
    assert agent.set_mode(agent.session()["profile"]) == {"status": "applied"}
    assert agent.set_mode("explore")["status"] == "pending"
    agent.post("/api/sessions/s/verification", PROVEN)
    assert agent.set_mode("explore") == {"status": "applied"}


def test_work_that_follows_a_proof_owes_nothing(agent):
    agent.send(prompt("profile: bugfix"), RED, EDIT, GREEN, stop(), prompt("Add a flag."), EDIT)
    assert agent.set_mode("build") == {"status": "applied"}


def test_two_decisions_are_both_heard_in_order(agent, operator, change):
    operator.post(f"{change}/reject", {"reason": REASON})
    decide(agent, operator, "review", "confirm", "Look it over.")
    assert (
        f'An operator rejected the change to the profile "build". Their reason: "{REASON}" '
        'An operator confirmed the change to the profile "review". Their reason: "Look it over." '
        "Go on under review, at the tier autonomous." in heard(agent.send(EDIT))
    )


def test_an_expiry_is_heard_once_and_is_final(agent, change, wait):
    wait(hours=24)
    told = heard(agent.send(EDIT))
    assert "Nobody answered in time" in told and "Go on under deploy-default" in told
    assert agent.send(EDIT) == {}
    assert PendingChange.objects.get().status == "expired"


def test_an_assignment_by_hand_is_heard(agent, change):
    consent.assign(Session.objects.get(), "explore", "ann")
    told = heard(agent.send(EDIT))
    assert "closed the request" in told and "Go on under explore" in told


def test_the_agent_hears_that_the_users_line_ended_its_request(agent, change):
    assert "no longer waits. Go on under explore" in heard(agent.send(prompt("profile: explore")))


def test_a_change_that_waits_costs_an_event_no_query(agent, operator, change):
    def queries():
        with CaptureQueriesContext(connection) as made:
            agent.send(shell("ls"))
        return [one["sql"] for one in made if "pendingchange" in one["sql"]]

    assert not queries()
    operator.post(f"{change}/reject")
    assert queries()
    assert not queries()


def test_a_repeat_brings_its_new_reason(agent, change):
    for reason in ("First.", "Second.", ""):
        agent.set_mode("build", reason=reason)
    assert PendingChange.objects.get().reason == "Second."
