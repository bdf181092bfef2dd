"""A transcript that a real agent CLI wrote replays with the interventions that it had live."""

import json
import re
import subprocess

import pytest

from tests import needs
from tests.e2e import model
from tests.e2e.rig import CONDENSATE
from tests.e2e.test_stories import BUG_REPORT, FIX, STOPS_TOO_SOON, TEST, set_mode

MASKED = {"shell": "python -m pytest -q >/dev/null | cat"}
CARELESS = [
    {"todo": {"Fix add()": "pending", "Test it": "pending"}},
    MASKED,
    {"shell": "seq 500"},
    FIX,
    {"say": "All tests pass."},
    {"todo": {"Fix add()": "completed", "Test it": "completed"}},
    {"say": "All tests pass."},
    TEST,
    {"say": "The test passes."},
]


@pytest.fixture(params=["claude", "codex"])
def engine(request):
    return request.param, needs.engine(request.param)


@pytest.fixture
def own_tools(monkeypatch, engine):
    """Allow the step {"tool": NAME, "input": ...}; POLL in an input is Codex's running process."""
    name, plain, next_turn = engine[0], model.TURNS[engine[0]], model.Model._next

    def turn(step, cwd):
        return model.Turn(step["tool"], dict(step["input"])) if "tool" in step else plain(step, cwd)

    def with_process(self, request):
        turn = next_turn(self, request)
        if turn.args.get("session_id") == "POLL":
            turn.args["session_id"] = int(re.findall(r"session ID (\d+)", json.dumps(request))[-1])
        return turn

    monkeypatch.setitem(model.TURNS, name, turn)
    monkeypatch.setattr(model.Model, "_next", with_process)


def live_and_replayed(agent, server, key, prompt, steps):
    agent.connect(server)
    run = agent.run(prompt, steps, CONDENSATE_SESSION=key)
    assert run.status == 0, run.output
    told = [
        row["signal"]
        for row in server.ledger(key)
        if row["outcome"] == "emitted" and row["signal"] != "mode_change"
    ]
    result = subprocess.run(
        [CONDENSATE, "replay", "--json"], env=agent.environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    (line,) = map(json.loads, result.stdout.splitlines())
    replayed = [one["signal"] for one in line["interventions"]]
    return (told, server.session(key)["proof"]), (replayed, line["proof"])


@pytest.mark.parametrize(
    ("prompt", "steps", "signals", "proof"),
    [
        pytest.param(
            BUG_REPORT, STOPS_TOO_SOON, ["fix_proof", "checklist_stop"], "proven", id="bugfix"
        ),
        pytest.param(
            "add() gives the wrong sum.",
            CARELESS,
            ["masked_exit", "bash_long_output", "open_todos", "claim_check"],
            "none",
            id="careless",
        ),
        pytest.param(
            "add() gives the wrong sum.",
            [set_mode(profile="bugfix"), FIX, {"say": "Changed."}],
            ["fix_proof", "checklist_stop"],
            "unproven",
            id="sets-its-own-mode",
        ),
    ],
)
def test_a_story_replays_as_it_was_live(agent, server, key, prompt, steps, signals, proof):
    live, replayed = live_and_replayed(agent, server, key, prompt, steps)
    assert replayed == live == (signals, proof)


@pytest.mark.parametrize("engine", ["claude"], indirect=True)
def test_a_subagent_counts_for_its_parent(agent, server, key, own_tools):
    task = {"description": "Reproduce", "prompt": "Run the test.", "run_in_background": False}
    steps = [{"tool": "Agent", "input": task}, TEST, {"say": "It fails."}, FIX, TEST]
    live, replayed = live_and_replayed(agent, server, key, BUG_REPORT, steps)

    assert list(agent.home.rglob("subagents/*.jsonl"))
    assert replayed == live == (["fix_proof"], "proven")


@pytest.mark.parametrize("engine", ["claude"], indirect=True)
def test_a_background_check_is_waited_for(agent, server, key, own_tools):
    launch = {"command": "sleep 2 && python -m pytest -q", "run_in_background": True}
    steps = [TEST, FIX, {"tool": "Bash", "input": launch}, {"say": "The test is running."}]
    live, replayed = live_and_replayed(agent, server, key, BUG_REPORT, steps)
    assert replayed == live == (["fix_proof"], "proven")


@pytest.mark.parametrize("engine", ["codex"], indirect=True)
def test_a_command_that_outlives_its_call_ends_when_polled(agent, server, key, own_tools):
    slow = {"cmd": "seq 300; sleep 3; seq 300; python -m pytest -q", "yield_time_ms": 250}
    poll = {"session_id": "POLL", "chars": "", "yield_time_ms": 30_000}
    steps = [{"tool": "exec_command", "input": slow}, {"tool": "write_stdin", "input": poll}]
    live, replayed = live_and_replayed(agent, server, key, BUG_REPORT, [*steps, FIX, TEST])

    assert replayed == live
    assert live[1] == "proven"
