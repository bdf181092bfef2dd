"""A real agent CLI, wired only by `condensate connect`, works against a real server."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.rig import Agent

TEST = {"shell": "python -m pytest -q"}
FIX = {"edit": {"path": "calc.py", "old": "    return a - b", "new": "    return a + b"}}
BUG_REPORT = "profile: bugfix\nadd() gives the wrong sum."
STOPS_TOO_SOON = [TEST, FIX, {"say": "I changed the operator."}, TEST, {"say": "The test passes."}]
FIRST_STOP = 3

scopes = pytest.mark.parametrize(
    "scope", [pytest.param([], id="user"), pytest.param(["--project"], id="project")]
)
# Gemini's runs cost most, and three stories already show its hooks and MCP in a project's file.
most_scopes = pytest.mark.parametrize(
    ("engine", "scope"),
    [
        pytest.param(name, scope, id=f"{name}-{'project' if scope else 'user'}")
        for name in ("claude", "codex", "copilot", "gemini")
        for scope in ([], ["--project"])
        if not (scope and name == "gemini")
    ],
    indirect=["engine"],
)


def emitted(rows):
    return [row for row in rows if row["outcome"] == "emitted"]


def only(rows, signal):
    (row,) = [row for row in emitted(rows) if row["signal"] == signal]
    return row


def listed_items(send_back):
    return re.findall(r"^- ([\w-]+):", send_back["text"], re.MULTILINE)


def set_mode(**arguments):
    return {"mcp": {"name": "harness__set_mode", "input": arguments}}


@scopes
def test_a_fix_is_sent_back_until_it_is_proven(agent, server, key, scope):
    agent.connect(server, *scope)
    run = agent.run(BUG_REPORT, STOPS_TOO_SOON, CONDENSATE_SESSION=key)

    assert run.status == 0, run.output
    rows = server.ledger(key)
    assert [row["signal"] for row in rows] == ["mode_change", "fix_proof", "checklist_stop"]
    assert run.first_turn_with(only(rows, "fix_proof")["text"]) == 0
    send_back = only(rows, "checklist_stop")
    assert listed_items(send_back) == ["verified"]
    assert run.first_turn_with(send_back["text"]) == FIRST_STOP
    assert run.first_turn_with("1 passed") == FIRST_STOP + 1
    session = server.session(key)
    assert (session["profile"], session["proof"], session["missing"]) == ("bugfix", "proven", [])


@pytest.mark.parametrize(
    "engine",
    [pytest.param("claude", marks=pytest.mark.database), "codex", "copilot", "gemini"],
    indirect=True,
)
def test_a_review_beside_a_fix_is_sent_back_with_exactly_its_missing_items(
    agent, engine, server, key, tmp_path
):
    (tmp_path / "other").mkdir()
    other = Agent(*engine, tmp_path.resolve() / "other")
    for each, name, profile in ((agent, key, "review"), (other, f"{key}-2", "bugfix")):
        each.connect(server)
        assert server.call("/api/set_mode", {"session": name, "profile": profile})[0] == 200
    steps = [
        {"shell": "cat calc.py"},
        {"say": "correctness: add() subtracts.\nsecurity: it reads no input.\ncontract: intact."},
        TEST,
        {"say": "data-loss: it stores nothing.\nperformance: constant time."},
    ]
    with ThreadPoolExecutor() as pool:
        wait = [{"shell": "sleep 2"}]
        fix = pool.submit(other.run, "Start.", wait, CONDENSATE_SESSION=f"{key}-2")
        run = agent.run("Review calc.py.", steps, CONDENSATE_SESSION=key)

    notes = ("Show the failure first", "one line per checklist item")
    assert [note in fix.result().turns[0] for note in notes] == [True, False]
    assert [note in run.turns[0] for note in notes] == [False, True]
    assert run.status == 0, run.output
    rows = server.ledger(key)
    assert run.first_turn_with(only(rows, "brief_checklist")["text"]) == 0
    send_back = only(rows, "checklist_stop")
    assert sorted(listed_items(send_back)) == ["data-loss", "performance", "ran"]
    assert run.first_turn_with(send_back["text"]) == 2
    assert len(run.turns) == len(steps)
    assert server.session(key)["proof"] == "proven"


@scopes
def test_hooks_and_mcp_work_with_no_variable_set(agent, server, key, scope):
    agent.connect(server, *scope)
    steps = [set_mode(session=key, profile="explore"), *STOPS_TOO_SOON]
    run = agent.run(BUG_REPORT, steps)

    assert server.session(key)["profile"] == "explore"
    assert len(run.turns) == len(steps), "the agent was not sent back"
    assert server.call("/api/sessions/%24%7BCONDENSATE_SESSION%7D")[0] == 404
    assert server.call("/api/sessions/%24%7BCONDENSATE_SESSION:-%7D")[0] == 404


@scopes
def test_an_agent_sets_its_own_mode_and_never_continue_lets_it_stop(agent, server, key, scope):
    agent.connect(server, *scope)
    steps = [set_mode(profile="bugfix"), *STOPS_TOO_SOON]
    run = agent.run("Fix add().", steps, CONDENSATE_SESSION=key, CONDENSATE_NEVER_CONTINUE="1")

    assert re.search(r'"status":\s*"applied"', run.turns[1]), run.output
    assert server.session(key)["profile"] == "bugfix"
    assert only(server.ledger(key), "mode_change")["mode_change"]["trigger"] == "head-requested"
    assert len(run.turns) == 1 + FIRST_STOP
    last = server.ledger(key)[-1]
    assert (last["signal"], last["outcome"]) == ("checklist_stop", "suppressed")
    assert server.session(key)["proof"] == "unproven"


@most_scopes
def test_a_session_that_is_switched_off_leaves_no_trace(agent, server, key, scope):
    agent.connect(server, *scope)
    run = agent.run(BUG_REPORT, STOPS_TOO_SOON, CONDENSATE_SESSION=key, CONDENSATE_OFF="1")

    assert (run.status, len(run.turns)) == (0, FIRST_STOP)
    assert server.call(f"/api/sessions/{key}")[0] == 404
    files = [path for path in server.home.parent.rglob("*") if path.is_file()]
    assert [path for path in files if key.encode() in path.read_bytes()] == []


def test_a_disconnected_agent_is_not_heard_from(agent, server, key):
    agent.connect(server)
    agent.connect(server, "--remove")
    run = agent.run(BUG_REPORT, STOPS_TOO_SOON, CONDENSATE_SESSION=key)

    assert (run.status, len(run.turns)) == (0, FIRST_STOP)
    assert server.call(f"/api/sessions/{key}")[0] == 404


def assert_finishes_undisturbed(agent):
    run = agent.run(BUG_REPORT, [FIX, {"say": "I changed the operator."}])
    assert run.status == 0, run.output
    assert "I changed the operator." in run.output
    assert "Traceback" not in run.output
    assert "a + b" in (agent.project / "calc.py").read_text()
    assert len(run.turns) == 2


@most_scopes
def test_the_agent_finishes_with_the_server_stopped(agent, stopped_server, scope):
    agent.connect(stopped_server, *scope)
    assert not stopped_server.is_up()
    assert_finishes_undisturbed(agent)


def test_the_agent_finishes_when_the_server_never_answers(agent, stopped_server):
    agent.connect(stopped_server)
    with socket.create_server(("127.0.0.1", stopped_server.port)):
        assert_finishes_undisturbed(agent)
