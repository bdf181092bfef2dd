import pytest

from profiles_app.models import Session
from tests.profiles.api.events import GREEN, prompt

URL = "/api/sessions/s/outcome"


@pytest.fixture(autouse=True)
def session(agent):
    agent.send(prompt())


def test_the_latest_outcome_stands_through_later_events(agent, viewer):
    assert agent.post(URL, {"success": True}).json() == {"status": "recorded", "success": True}
    agent.post(f"{URL}/", {"success": False})
    agent.send(prompt("profile: build"), GREEN)
    assert agent.session()["outcome"]["success"] is False
    page = viewer.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/")
    assert ">Failed<" in page.text


@pytest.mark.parametrize(
    "body", [{"success": "false"}, {"success": 1}, {"success": None}, {}, [True], "{", ""], ids=repr
)
def test_only_a_boolean_is_taken(agent, body):
    assert agent.post(URL, body).status_code == 400
    assert agent.session()["outcome"] is None


def test_who_may_post(agent, make_caller, make_operator):
    def status(who, url=URL):
        return who.post(url, {"success": True}).status_code

    assert status(make_caller("other")) == status(agent, "/api/sessions/none/outcome") == 404
    assert status(type(agent)("")) == 401
    assert status(make_operator("reader", "view_session")) == 403
    assert agent.session()["outcome"] is None
    assert status(make_operator("steward", "change_session")) == 200
