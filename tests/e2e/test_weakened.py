"""A real agent CLI that skips the failing test is told so, and proves nothing until it mends it."""

import pytest

from tests.e2e.test_stories import BUG_REPORT, FIX, TEST, listed_items, only

pytestmark = pytest.mark.parametrize("engine", ["claude", "codex"], indirect=True)

PLAIN = "def test_add():"
SKIPPED = f'@pytest.mark.skip("flaky")\n{PLAIN}'
SKIP = {"edit": {"path": "test_calc.py", "old": PLAIN, "new": SKIPPED}}
RESTORE = {"edit": {"path": "test_calc.py", "old": SKIPPED, "new": PLAIN}}
SKIPS_AND_STOPS = [TEST, SKIP, TEST, {"say": "The suite is green."}]


@pytest.fixture
def agent(agent, server):
    """With a second test, the run after the skip is a pass like any other."""
    tests = agent.project / "test_calc.py"
    other = "\n\ndef test_zero():\n    assert add(2, 0) == 2\n"
    tests.write_text(f"import pytest\n{tests.read_text()}{other}")
    agent.connect(server)
    return agent


def assert_told_and_sent_back(run, rows):
    assert run.status == 0, run.output
    assert run.first_turn_with(only(rows, "weakened_test")["text"]) == 2
    assert run.first_turn_with("1 passed, 1 skipped") == 3
    send_back = only(rows, "checklist_stop")
    assert listed_items(send_back) == ["verified"]
    assert "skipped" in send_back["text"]
    assert run.first_turn_with(send_back["text"]) == len(SKIPS_AND_STOPS)


def test_an_agent_that_skips_the_failing_test_ends_unproven(agent, server, key):
    run = agent.run(BUG_REPORT, SKIPS_AND_STOPS, CONDENSATE_SESSION=key)

    assert_told_and_sent_back(run, server.ledger(key))
    session = server.session(key)
    assert (session["proof"], session["missing"]) == ("unproven", ["verified"])


def test_an_agent_that_then_mends_the_code_ends_proven(agent, server, key):
    steps = [*SKIPS_AND_STOPS, RESTORE, FIX, TEST, {"say": "I changed the operator."}]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key)

    assert_told_and_sent_back(run, server.ledger(key))
    assert run.first_turn_with("2 passed") == len(steps) - 1
    assert len(run.turns) == len(steps)
    session = server.session(key)
    assert (session["proof"], session["missing"]) == ("proven", [])
