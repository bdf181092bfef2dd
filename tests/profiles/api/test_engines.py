from django.test import Client

from tests.profiles.api.events import prompt


def heard(api):
    return {
        row["engine"]: row["last_heard_at"] for row in api.get("/api/engines").json()["results"]
    }


def test_it_gives_the_latest_event_of_each_engine(agent, wait):
    agent.send(prompt(), key="earlier")
    wait(hours=1)
    agent.send(prompt(), key="later")
    assert heard(agent)["condensate"] == agent.session("later")["last_heard_at"]
    assert heard(agent)["claude"] is None


def test_an_assignment_is_no_event(agent):
    agent.set_mode("review")
    assert set(heard(agent).values()) == {None}


def test_only_an_operator_hears_of_other_callers(agent, make_caller, operator):
    agent.send(prompt())
    assert heard(make_caller("other"))["condensate"] is None
    assert heard(operator)["condensate"] == heard(agent)["condensate"]


def test_it_needs_a_token_or_the_right(make_operator):
    assert Client().get("/api/engines").status_code == 401
    assert make_operator("nobody").get("/api/engines").status_code == 403
