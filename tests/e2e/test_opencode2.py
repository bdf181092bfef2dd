"""The real OpenCode 2, wired only by `condensate connect opencode`."""

import re
import subprocess

import pytest

from tests import needs
from tests.e2e.test_opencode import (
    BUG_REPORT,
    FIX,
    STOPS_TOO_SOON,
    TEST,
    signals,
    tui,
    until,
)


@pytest.fixture(scope="session")
def engine():
    return "opencode2", needs.engine("opencode2")


def test_a_run_gets_notes_and_is_sent_back_until_its_fix_is_proven(agent, server):
    (agent.project / ".condensate.toml").write_text('name = "second-sums"')
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in ("init", "add .", "commit -m start"):
        subprocess.run([*git, *words.split()], cwd=agent.project, check=True)
    # Both copies of the plugin are loaded, and nothing may be said twice.
    agent.connect(server)
    agent.connect(server, "--project")
    get_mode = {"mcp": {"name": "harness__get_mode", "input": {}}}
    subagent = [{"task": "profile: explore\nFix it."}, FIX, {"say": "Changed."}]
    steps = [{"shell": "seq 900"}, TEST, *subagent, STOPS_TOO_SOON[2], TEST, get_mode]
    run = agent.run(BUG_REPORT, steps)

    assert (run.status, len(run.turns)) == (0, 9), run.output
    (session,) = server.call("/api/sessions?project=second-sums")[1]["results"]
    rows = server.ledger(session["session"])
    assert signals(rows) == ["mode_change", "fix_proof", "bash_long_output", "checklist_stop"]
    assert [run.first_turn_with(row["text"]) for row in rows[1:]] == [0, 1, 6]
    assert [run.turns[-1].count(row["text"]) for row in rows[1:]] == [1, 1, 1]
    assert re.search(r'"profile":\s*"bugfix"', run.turns[-1])
    assert session["proof"] == "proven"


def test_the_tui_shows_the_send_back_and_the_verdict(agent, server, key, tmp_path_factory):
    agent.connect(server)
    agent.connect(server, "--project")
    with tui(agent, "opencode2", key, tmp_path_factory.mktemp("tui"), "--standalone") as screen:
        until(lambda: "Condensate sent the agent back" in screen())
        until(lambda: "Condensate: proven." in screen())

    assert server.session(key)["proof"] == "proven"
