"""A bug report typed as people type it, with no profile named."""

import pytest

from tests.e2e.test_stories import FIX, emitted


@pytest.mark.parametrize("engine", ["claude"], indirect=True)
def test_a_fix_that_never_ran_is_sent_back_once(agent, server, key):
    agent.connect(server)
    steps = [{"shell": "cat calc.py"}, FIX, {"say": "Fixed."}, {"say": "Fixed."}]
    run = agent.run(
        "The calculator gives the wrong sum for 2 and 3.", steps, CONDENSATE_SESSION=key
    )

    assert run.status == 0, run.output
    (row,) = emitted(server.ledger(key))
    assert row["signal"] == "untested_fix"
    assert run.first_turn_with(row["text"]) == 3
