"""Tasks and gaps, as the API shows them."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from profiles_app.api import rate_limit
from profiles_app.models import Caller, Session, Task
from profiles_app.services import gaps, judging, retention
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop, tool

BUG = prompt("profile: bugfix\nFix it.")
FIX = (RED, EDIT, GREEN, stop())


def verdicts(agent):
    return [(task["profile"], task["proof"]) for task in agent.session()["tasks"]]


def test_each_task_keeps_its_verdict_times_and_steps(agent):
    agent.set_mode("build")
    agent.send(BUG, *FIX, prompt("profile: review\nLook."), stop())
    first, second = agent.session()["tasks"]
    assert verdicts(agent) == [("bugfix", "proven"), ("review", "unproven")]
    assert first["started_at"] < first["ended_at"] == second["started_at"]
    assert (second["ended_at"], second["verification"], first["gap"]) == (None, None, False)
    red, edit, green = first["steps"]
    assert (red["kind"], red["result"], green["result"]) == ("test", "failed", "passed")
    assert edit == {"time": edit["time"], "kind": "edit", "changed": "source", "edits": 1}
    assert Task.objects.latest("pk").missing == second["missing"] != []


def test_the_page_shows_a_fix_to_tests_alone_and_a_gap(agent, admin_client):
    def shown():
        page = admin_client.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/")
        return [words in page.text for words in ("only tests changed", "The record has a gap")]

    agent.send(BUG, *FIX)
    assert shown() == [False, False]
    agent.send(BUG, RED, tool("edit", {"path": "tests/test_app.py"}), GREEN)
    agent.send(stop(), headers={"X-Condensate-Missed": "1"})
    assert shown() == [True, True]
    tasks = agent.session()["tasks"]
    assert [(task["only_tests"], task["gap"]) for task in tasks] == [(False, False), (True, True)]


def test_the_page_shows_where_steps_were_left_out(agent, admin_client):
    agent.send(BUG, *[RED, EDIT] * 21)
    page = admin_client.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/")
    assert [part.count("1 source edit") for part in page.text.split("2 more steps")] == [5, 15]


def test_a_finished_task_never_changes(agent, define, wait):
    define("strict", checklist=[{"id": "api", "label": "stable"}])
    agent.send(prompt("profile: strict\nLook."), stop("api: stable"), BUG, *FIX)
    before = agent.session()["tasks"]
    define("strict", checklist=[{"id": "other", "label": "more"}])
    wait(hours=7)
    agent.send(prompt("Thanks."), stop())
    assert agent.session()["tasks"] == before
    Caller.objects.update(default_profile="review")
    agent.send(prompt("Look again."), GREEN, stop())
    first, second, third = agent.session()["tasks"]
    assert [first, second | {"ended_at": None}] == before
    assert (third["profile"], third["proof"]) == ("review", "unproven")


def test_a_tier_that_is_confirmed_late_keeps_the_work(agent, operator, define):
    define("quiet", tier="observe")
    agent.set_mode("quiet")
    change = agent.set_mode("bugfix")
    agent.send(prompt(), *FIX)
    assert operator.post(f"/api/pending/{change['id']}/confirm", {}).status_code == 200
    assert verdicts(agent)[-1] == ("bugfix", "proven")


def test_steps_that_leave_the_verdict_cost_no_statement(agent):
    agent.send(BUG, RED, EDIT)
    for event in (RED, EDIT, shell("ls")):
        with CaptureQueriesContext(connection) as queries:
            agent.send(event)
        assert sum("SAVEPOINT" not in query["sql"] for query in queries) == 3


def test_retention_removes_tasks_with_their_session(agent, wait):
    agent.send(BUG, *FIX, BUG)
    assert Task.objects.count() == 2
    wait(days=9)
    retention.prune(7)
    assert not Task.objects.exists()


def test_a_nested_agents_profile_line_changes_nothing(agent):
    named = {"X-Condensate-Session": "s"}
    start = shell("claude -p look") | {"hook_event_name": "PreToolUse"}
    agent.send(BUG, RED, EDIT, start, key="parent", headers=named)
    assert agent.send(prompt("profile: explore\nLook."), stop(), key="child", headers=named) == {}
    assert agent.send(stop(), key="parent", headers=named)["decision"] == "block"
    assert verdicts(agent) == [("bugfix", "unproven")]


@pytest.fixture(params=["too large", "too deep", "cut", "rate limited", "fault", "client"])
def drop(request, agent, settings, monkeypatch):
    def drop():
        body = json.dumps({"session_id": "s"} | GREEN)
        with monkeypatch.context() as patch:
            match request.param:
                case "too large":
                    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2000
                    body += " " * 2000
                case "too deep":
                    body = f'{body[:-1]}, "x": {"[" * 300}{"]" * 300}}}'
                case "cut":
                    body = body[:-9]
                case "rate limited":
                    patch.setattr(rate_limit, "_take", lambda *args, **kwargs: False)
                    settings.CONDENSATE_RATE_LIMIT = 1000
                case "fault":
                    patch.setattr(judging, "judge", None)
                case "client":
                    return agent.send(shell("ls"), headers={"X-Condensate-Missed": "1"})
            return agent.post("/hooks/condensate", body)

    return drop


@pytest.mark.parametrize("elsewhere", [False, True], ids=["this-server", "another-server"])
def test_a_dropped_event_silences_its_session_alone(agent, drop, elsewhere, monkeypatch):
    for key in ("s", "other"):
        agent.send(BUG, RED, EDIT, key=key)
    drop()
    if elsewhere:
        gaps.publish()
        monkeypatch.setattr(gaps, "_dropped", {})
    assert agent.send(stop("All tests pass.")) == {}
    assert agent.rows()[-1]["reason"] == "missed-events"
    assert agent.session()["tasks"][0]["gap"]
    assert agent.send(stop(), key="other")["decision"] == "block"
    assert agent.send(prompt("Go on."), stop())["decision"] == "block"
