"""Faults that users of other agent hooks have reported. Each test names its source."""

import pytest

from tests.core.engines.claude_payloads import (
    EDIT,
    GREEN,
    RED,
    EngineSession,
    bash,
    payload,
    prompt,
    stop,
    tool,
)
from tests.core.judge.play import PASSED, listed_items


def running(command):
    return [{"id": "b1", "type": "shell", "status": "running", "command": command}]


def launch(command):
    return tool("Bash", {"command": command, "run_in_background": True}, {"backgroundTaskId": "b1"})


@pytest.mark.parametrize("flag", [True, False])
def test_a_stop_hook_does_not_block_for_ever(flag):
    """openai/codex#37937"""
    session = EngineSession()
    session.send(prompt(), EDIT)
    answers = [session.send(bash("ls"), stop(stop_hook_active=flag)) for _ in range(6)]
    assert answers[0]["decision"] == "block"
    assert answers[1:] == [{}] * 5
    assert session.standing.proof == "unproven"


@pytest.mark.parametrize("reply", ["Done.", "Fixed. Anything else?"])
def test_an_agent_that_waits_for_a_person_is_not_pushed_on(reply):
    """anthropics/claude-code#61900"""
    session = EngineSession()
    session.send(prompt("Find the cause, ask me before changing anything."), RED)
    assert session.send(stop("add() subtracts. May I change it?")) == {}
    answer = session.send(prompt("go ahead"), EDIT, stop(reply))
    assert listed_items(answer["reason"]) == ["verified"]
    assert "reproduced" not in answer["reason"]


def test_a_closing_courtesy_is_not_waiting():
    """anthropics/claude-code#61900"""
    assert EngineSession().send(prompt(), RED, stop("Fixed. Anything else?"))["decision"] == "block"


def test_a_stop_waits_for_background_tests():
    """anthropics/claude-code#83266"""
    session = EngineSession()
    session.send(prompt(), RED, EDIT, launch("pytest"))
    assert session.send(stop(background_tasks=running("pytest"))) == {}
    assert session.send(stop(background_tasks=running("pytest"))) == {}
    assert listed_items(session.send(stop(background_tasks=[]))["reason"]) == ["verified"]


@pytest.mark.parametrize("server", ["npm run dev", "./unknown-daemon --port 80"])
def test_a_server_that_never_ends_does_not_switch_the_stop_off(server):
    """anthropics/claude-code#83266"""
    session = EngineSession()
    session.send(prompt(), launch(server), RED, EDIT)
    session.send(*[stop(background_tasks=running(server))] * 2)
    assert len(session.said("checklist_stop")) == 1


def test_a_subagent_report_is_not_replaced():
    """anthropics/claude-code#85917"""
    session = EngineSession()
    read = tool("Read", {"file_path": "calc.py"}, agent_id="a1")
    session.send(prompt(), RED, EDIT, read, read)
    report = payload("SubagentStop", agent_id="a1", last_assistant_message="Now I'll fix it.")
    assert session.send(report) == {}
    assert session.send(stop())["decision"] == "block"


def test_a_huge_green_counts():
    """Digital-Process-Tools/claude-remember#266"""
    session = EngineSession()
    green = bash("pytest 2>&1 | cat", "a line of logging\n" * 300_000 + PASSED)
    assert session.send(prompt(), RED, EDIT, green, stop()) == {}
    assert session.standing.proof == "proven"


def test_compaction_does_not_wipe_the_gate():
    """eric-cielo/moflo#1441"""
    session = EngineSession()
    session.send(prompt(), RED, EDIT, payload("SessionStart", source="compact"))
    assert session.send(stop())["decision"] == "block"
    assert session.send(GREEN, payload("SessionStart", source="resume"), stop()) == {}
    assert session.standing.proof == "proven"


def test_an_agent_is_not_sent_back_for_a_red_that_the_server_never_saw():
    """thedotmack/claude-mem#3596"""
    session = EngineSession()
    assert session.send(EDIT, GREEN, stop()) == {}
    assert session.send(prompt("Thanks."), stop()) == {}
    assert listed_items(session.send(EDIT, stop())["reason"]) == ["verified"]


@pytest.mark.parametrize("plan", ["/home/dev/.claude/plans/fix.md", "/home/dev/project/steps"])
def test_plan_mode_is_left_alone(plan):
    """exospherehost/failproofai#488"""
    session = EngineSession()
    planning = [prompt(), bash("cat calc.py"), tool("Write", {"file_path": plan}), stop()]
    assert session.send(*({**event, "permission_mode": "plan"} for event in planning)) == {}
    assert listed_items(session.send(RED, EDIT, stop())["reason"]) == ["verified"]
