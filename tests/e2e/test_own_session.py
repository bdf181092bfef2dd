import re

from tests.e2e.test_stories import FIX, TEST, set_mode


def test_an_agent_finds_its_own_session_and_reads_only_the_send_back(agent, server):
    agent.connect(server)
    get_mode = {"mcp": {"name": "harness__get_mode", "input": {}}}
    steps = [set_mode(profile="bugfix"), get_mode, TEST, FIX, {"say": "Changed."}, TEST]
    run = agent.run("Look at add().", steps)

    found = re.search(r'"session":\s*"([\w-]+)"', run.turns[2])
    assert found, run.turns[2][-1500:]
    session = server.session(found[1])
    assert (session["engine"], session["profile"]) == (agent.engine, "bugfix")
    assert session["proof"] == "proven"
    [send_back] = [row for row in server.ledger(found[1]) if row["kind"] == "send-back"]
    assert run.first_turn_with(f"Condensate: {send_back['text'][:30]}") == 5
    assert run.first_turn_with("for the reason below") is None
