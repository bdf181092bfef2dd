# Fixtures are imported by name.
# ruff: noqa: F811

import asyncio
import sqlite3
from contextlib import closing

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from host_app import start_agent, threads
from host_app.running import hub
from host_app.running.starting import BRIEF
from profiles_app.models import Caller, Session
from tests.host.asker import QUESTION
from tests.host.served import host_home, own_server  # noqa: F401
from tests.host.waiting import until
from tests.profiles.api.conftest import at_once, make_caller  # noqa: F401

NAME = "harness__start_agent"


@pytest.fixture
def head(own_server, make_caller):
    caller = make_caller("team")
    Caller.objects.update(may_start_agents=True)
    return caller


@pytest.fixture
def task(tmp_path):
    return {"brief": "Fix it.", "type": "bug", "agent": "asker", "cwd": str(tmp_path)}


def call(caller, arguments, session=""):
    body = {"id": 1, "method": "tools/call", "params": {"name": NAME, "arguments": arguments}}
    answer = caller.post("/mcp", body, {"X-Condensate-Session": session})
    return answer.json()["result"]["structuredContent"]


@pytest.mark.parametrize(
    ("brief", "left"),
    [
        pytest.param("profile: explore\nFix", "Fix", id="one"),
        pytest.param("\n PROFILE:a\r\n\nprofile:\tb\rFix\n", "Fix\n", id="several"),
        pytest.param("\u2003\x07profile: a\u2003\nFix", "Fix", id="behind-invisibles"),
        pytest.param(
            '\n<pasted_content id="1a2b">\nprofile: a\nFix\n</pasted_content id="1a2b">',
            "Fix\n",
            id="pasted",
        ),
        pytest.param('<pasted_\x07content id="1a2b">profile: a\nFix', "Fix", id="hidden-tag"),
        pytest.param("profile: off. Fix\nit", "Fix\nit", id="brief-on-the-line"),
        pytest.param("/condensate wrong\n/condensate off profile: off\nFix", "Fix", id="slash"),
        pytest.param("Fix\nprofile: a", "Fix\nprofile: a", id="not-first"),
        pytest.param("\n profile: it is slow", "\n profile: it is slow", id="prose"),
    ],
)
def test_a_head_cannot_speak_as_the_user(brief, left):
    assert start_agent.without_profile_lines(brief) == left


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param({"brief": None}, "Give either", id="no-brief"),
        pytest.param({"thread": "t-00000000"}, "Give either", id="brief-and-thread"),
        pytest.param({"brief": "profile: explore"}, "no task", id="only-a-profile-line"),
        pytest.param({"brief": "profile: a\n !ls"}, "start with !", id="shell-escape"),
        pytest.param({"brief": "\ud800"}, "surrogate", id="not-unicode"),
        pytest.param({"type": None}, 'Give "kind"', id="no-kind"),
        pytest.param({"kind": "review"}, "not both", id="kind-and-type"),
        pytest.param({"type": None, "kind": "bugfx"}, "bugfix", id="unknown-kind"),
        pytest.param({"cwd": None}, 'Give "cwd"', id="no-folder"),
        pytest.param({"cwd": "src"}, "full path", id="relative-folder"),
        pytest.param({"agent": "nobody"}, "asker", id="unknown-agent"),
        pytest.param({"model": "--yolo"}, "leading dash", id="an-option-is-no-model"),
        pytest.param({"worktree": "false"}, "true or false", id="worktree-as-text"),
    ],
)
def test_a_bad_call_names_its_cause_and_starts_nothing(head, task, arguments, cause):
    assert cause in call(head, task | arguments)["error"]
    assert threads.ids() == []


def test_it_needs_the_callers_right(head, task):
    Caller.objects.update(may_start_agents=False)
    assert "Callers page" in call(head, task)["error"]
    assert threads.ids() == []


def test_it_is_off_on_a_shared_server(host_home, installation, task):
    server = installation.serve(CONDENSATE_ALLOWED_HOSTS="team.example")
    body = {"id": 1, "method": "tools/call", "params": {"name": NAME, "arguments": task}}
    assert "answers to team.example" in server.call("/mcp", body)[1]["result"]["content"][0]["text"]


def test_the_thread_is_its_callers_alone(head, task, make_caller):
    started = call(head, task | {"brief": "profile: explore\nFix it.", "unattended": True})
    thread = threads.find(started["thread"])
    assert (thread.read(BRIEF), thread.unattended) == ("Fix it.", False)
    assert (Session.objects.get().caller.name, started["profile"]) == ("team", "bugfix")
    other = make_caller("other")
    Caller.objects.update(may_start_agents=True)
    assert "has no thread" in call(other, {"thread": thread.id})["error"]
    assert 'Give "cwd"' in call(other, task | {"cwd": None}, thread.id)["error"]


def test_a_task_goes_two_levels_down_in_the_heads_folder(head, task):
    child = call(head, task)["thread"]
    grandchild = call(head, task | {"cwd": None}, child)
    assert grandchild["cwd"] == task["cwd"]
    assert "at most 2 levels" in call(head, task, grandchild["thread"])["error"]


def test_calls_at_once_share_the_last_place(at_once, head, task, monkeypatch):
    monkeypatch.setattr(start_agent, "MAX_LIVE", 1)
    answers = at_once(3, lambda _: call(head, task))
    assert sorted("the most is 1" in answer.get("error", "") for answer in answers) == [0, 1, 1]
    [thread] = map(threads.find, threads.ids())
    hub.stop(thread)
    until(lambda: hub.status(thread).ended_at)
    assert "thread" in call(head, task)


def test_the_official_client_hands_out_a_task_and_reads_its_proof(host_home, installation, task):
    server = installation.serve()
    token = server.run("token", "create", "team").stdout.strip()
    with closing(sqlite3.connect(host_home / "condensate.sqlite3")) as database, database:
        database.execute("UPDATE profiles_app_caller SET may_start_agents = (name = 'team')")

    async def converse(ask):
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return await ask(client)

    def use(arguments):
        answer = asyncio.run(converse(lambda client: client.call_tool(NAME, arguments)))
        assert not answer.is_error, answer.content
        return answer.structured_content

    tools = asyncio.run(converse(lambda client: client.list_tools())).tools
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == [NAME]
    thread = use(task | {"brief": "Fix MARKER and prove it."})["thread"]
    until(lambda: use({"thread": thread})["state"] == "blocked")
    read = use({"thread": thread})
    assert (read["question"], read["profile"]) == (QUESTION, "bugfix")
    assert (read["proof"], read["missing"]) == ("proven", [])
    log = server.log.read_text()
    assert f"steer_profile key={thread} kind=bugfix outcome=applied" in log
    assert "MARKER" not in log


def test_a_head_reads_the_reply_of_its_own_agent_and_not_a_persons(head, task):
    thread = threads.find(call(head, task)["thread"])
    until(lambda: QUESTION in call(head, {"thread": thread.id})["reply"])
    thread.depth = 0
    thread.save()
    assert call(head, {"thread": thread.id})["reply"] == ""
