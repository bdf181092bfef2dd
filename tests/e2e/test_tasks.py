"""A real agent starts another, which inherits its session's name."""

import pytest

from tests import needs
from tests.e2e.test_stories import BUG_REPORT, FIX, TEST, listed_items, only


@pytest.fixture
def engine():
    return "claude", needs.engine("claude")


def test_a_nested_agent_is_left_alone_and_its_parent_is_sent_back(agent, server, key):
    agent.connect(server)
    child = [{"shell": f"{agent.binary} -p 'Look at calc.py.'"}, {"say": "It adds."}]
    steps = [TEST, FIX, *child, {"say": "I changed the operator."}, TEST]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key)

    assert run.status == 0, run.output
    send_back = only(server.ledger(key), "checklist_stop")
    assert listed_items(send_back) == ["verified"]
    assert run.first_turn_with(send_back["text"]) == steps.index(TEST, 1)
    [task] = server.session(key)["tasks"]
    assert (task["proof"], task["gap"]) == ("proven", False)
