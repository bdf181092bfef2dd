"""What only Copilot CLI does."""

import pytest

from tests.e2e.engines import copilot
from tests.e2e.model import Model, serving
from tests.e2e.screen import in_tmux
from tests.e2e.test_stories import BUG_REPORT, FIX, TEST
from tests.e2e.test_verified_stop import BREAK, DONE, MEND, User


@pytest.fixture
def user(tmp_path):
    user = User("copilot", tmp_path)
    user.condensate("allow", "--yes")
    yield user
    user.condensate("serve", "--stop")


only_copilot = pytest.mark.parametrize("engine", ["copilot"], indirect=True)


def test_an_event_counts_once_beside_a_projects_claude_hooks(user):
    user.condensate("connect", "claude", "--project")
    user.shell("git add .; git -c user.name=A -c user.email=a@b.c commit -qmB")
    breaks = {"shell": "sed -i.old 's/a + b/a * b/' calc.py; rm calc.py.old"}
    run, session = user.ask([breaks, DONE, MEND, DONE])

    trees = [store.name.rpartition("-")[2] for store in user.server.home.glob("trees/*/*")]
    assert "claude" in trees, "it did not run Claude Code's hooks"
    assert run.first_turn_with("test_calc.py::test_sums_up") == 2
    [task] = session["tasks"]
    assert (session["engine"], session["tool_calls"], task["gap"]) == ("copilot", 2, False)
    assert [found["broken"] for found in task["verifications"]] == [1, 0]


def test_a_subagents_work_is_its_parents(user):
    run, session = user.ask([{"task": "Tidy it."}, BREAK, {"shell": "ls"}, DONE, DONE, MEND, DONE])
    assert run.first_turn_with("test_calc.py::test_sums_up") == 5
    assert [found["broken"] for found in session["tasks"][0]["verifications"]] == [1, 0]


@only_copilot
def test_an_agent_may_end_its_turn_to_wait_for_its_tests(agent, server, key):
    agent.connect(server)
    slow = {"shell": "sleep 2; python -m pytest -q", "mode": "async"}
    run = agent.run(BUG_REPORT, [TEST, FIX, slow, {"say": "OK."}, DONE], CONDENSATE_SESSION=key)

    stops = [row for row in server.ledger(key) if row["signal"] == "checklist_stop"]
    assert [row["outcome"] for row in stops] == ["suppressed"]
    assert (len(run.turns), server.session(key)["proof"]) == (5, "proven")


def test_the_verdict_is_shown(user):
    agent, model = user.agent, Model("copilot", [BREAK, DONE, MEND, DONE], user.agent.project)
    with serving(model) as url:
        _, variables = copilot.launch(agent.home, agent.project, url, "")
        with in_tmux(agent, ["--interactive=Tidy add()."], variables, model, url) as screen:
            screen.shows("Condensate: no test shows this change, and it breaks none")
            assert "test_sums_up" in screen.text
