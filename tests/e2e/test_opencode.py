"""The real OpenCode, wired only by `condensate connect`.

`opencode run` exits at its first stop, so the send-backs are played through `opencode serve`
and the TUI.
"""

import contextlib
import json
import re
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import needs
from tests.e2e.engines.opencode import launch
from tests.e2e.model import Model, serving
from tests.e2e.rig import DIRECT, PATIENCE_SECONDS, Agent, Run, running, strings

TEST = {"shell": "python -m pytest -q"}
FIX = {"edit": {"path": "calc.py", "old": "    return a - b", "new": "    return a + b"}}
BUG_REPORT = "profile: bugfix\nadd() gives the wrong sum."
STOPS_TOO_SOON = [TEST, FIX, {"say": "I changed the operator."}, TEST, {"say": "The test passes."}]
FIRST_STOP = 3


@pytest.fixture(scope="session")
def engine():
    return "opencode", needs.engine("opencode")


def until(condition):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.1)
    return found


def signals(rows):
    return [row["signal"] for row in rows]


def offline(agent, model_url):
    proxy = {"HTTPS_PROXY": model_url, "NO_PROXY": "127.0.0.1,localhost"}
    return agent.environment | proxy | launch(agent.home, agent.project, model_url, "")[1]


@contextlib.contextmanager
def tui(agent, dialect, key, folder, *options):
    """An agent that stops too soon, in tmux. Yields a function that reads its screen."""
    own_socket = [needs.program("tmux"), "-S", folder / "socket"]
    with serving(Model(dialect, STOPS_TOO_SOON, agent.project)) as url:
        environment = offline(agent, url) | {"CONDENSATE_SESSION": key}

        def tmux(*words):
            command = [*own_socket, *words]
            return subprocess.check_output(command, env=environment, cwd=agent.project, text=True)

        command = [agent.binary, *options, "--prompt", BUG_REPORT]
        tmux("new-session", "-d", "-x", "140", "-y", "50", *command)
        try:
            yield lambda: tmux("capture-pane", "-p")
        finally:
            tmux("kill-session")


class Served:
    """One `opencode serve`. Each story is a new session, known to the ledger by its id."""

    def __init__(self, url, model):
        self.url, self.model = url, model

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + path, data, {"Content-Type": "application/json"}
        )
        with DIRECT.open(request, timeout=PATIENCE_SECONDS) as response:
            return json.loads(response.read() or "null")

    def session(self, steps, **options):
        self.model.requests.clear()
        self.model.turns = Model("opencode", steps, self.model.cwd).turns
        return self.call("/session", options)["id"]

    def ask(self, key, prompt, **options):
        parts = [{"type": "text", "text": prompt}]
        self.call(f"/session/{key}/prompt_async", {"parts": parts, **options})

    def finish(self, turns):
        """Wait for that many turns, and then for longer than a send-back could take."""
        until(lambda: len(self.model.requests) >= turns and not self.call("/session/status"))
        time.sleep(1.2)
        return Run(0, "", ["\n".join(strings(request)) for request in self.model.requests])


@pytest.fixture(scope="module")
def opencode_serve(engine, server, tmp_path_factory):
    agent = Agent(*engine, tmp_path_factory.mktemp("serve").resolve())
    # Both copies of the plugin are loaded, and nothing may be said twice.
    agent.connect(server)
    agent.connect(server, "--project")
    model, log = Model("opencode", [], agent.project), agent.home / "serve.log"
    with serving(model) as url:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        command = [agent.binary, "serve", "--hostname", "127.0.0.1", "--port", port]
        with running(command, log, env=offline(agent, url), cwd=agent.project):
            yield Served(until(lambda: re.search(r"http://[\d.:]+", log.read_text()))[0], model)


@pytest.fixture
def served(opencode_serve, agent):
    for file in agent.project.iterdir():
        (opencode_serve.model.cwd / file.name).write_text(file.read_text())
    return opencode_serve


@pytest.mark.parametrize(
    ("fix", "model"),
    [
        pytest.param(FIX, "claude-sonnet-4-5", id="edit"),
        pytest.param({"patch": FIX}, "gpt-5", id="apply_patch"),
    ],
)
def test_a_fix_is_sent_back_until_it_is_proven(served, server, fix, model):
    key = served.session([TEST, fix, *STOPS_TOO_SOON[2:]])
    served.ask(key, BUG_REPORT, model={"providerID": "anthropic", "modelID": model})
    run = served.finish(5)

    rows = server.ledger(key)
    assert signals(rows) == ["mode_change", "fix_proof", "checklist_stop"]
    assert run.first_turn_with(rows[1]["text"]) == 0
    assert run.first_turn_with(rows[2]["text"]) == FIRST_STOP
    assert {request["model"] for request in served.model.requests} == {model}
    assert server.session(key)["proof"] == "proven"


def test_a_review_is_sent_back_with_exactly_the_missing_items(served, server):
    steps = [
        {"shell": "cat calc.py"},
        {"say": "correctness: add() subtracts.\nsecurity: it reads no input.\ncontract: intact."},
        TEST,
        {"say": "data-loss: it stores nothing.\nperformance: constant time."},
    ]
    key = served.session(steps)
    server.call("/api/set_mode", {"session": key, "profile": "review"})
    served.ask(key, "Review calc.py.")
    run = served.finish(4)

    rows = server.ledger(key)
    assert signals(rows) == ["mode_change", "brief_checklist", "checklist_stop"]
    assert run.first_turn_with(rows[1]["text"]) == 0
    listed = re.findall(r"^- ([\w-]+):", rows[2]["text"], re.MULTILINE)
    assert sorted(listed) == ["data-loss", "performance", "ran"]
    assert run.first_turn_with(rows[2]["text"]) == 2
    assert (len(run.turns), server.session(key)["proof"]) == (4, "proven")

    served.call(f"/session/{key}/summarize", {"providerID": "anthropic", "modelID": "gpt-5"})
    served.ask(key, "Thanks.")
    assert rows[1]["text"] in served.finish(5).turns[-1], "the list was lost in compaction"


def test_a_note_follows_a_tool_and_open_tasks_are_sent_back(served, server):
    steps = [{"shell": "seq 900"}, {"todo": {"Fix add()": "pending"}}, {"say": "Done."}]
    key = served.session([*steps, {"todo": {"Fix add()": "completed"}}])
    served.ask(key, "Count.")
    run = served.finish(5)

    rows = server.ledger(key)
    assert signals(rows) == ["bash_long_output", "open_todos"]
    assert [run.first_turn_with(row["text"]) for row in rows] == [1, 3]


def test_a_subagent_works_for_its_parent_and_is_not_sent_back(served, server):
    steps = [{"task": "profile: explore\nFix it."}, TEST, FIX, {"say": "Changed."}, TEST]
    key = served.session(steps)
    served.ask(key, BUG_REPORT)
    served.finish(6)

    assert signals(server.ledger(key)) == ["mode_change", "fix_proof"]
    assert server.session(key)["proof"] == "proven"


def test_a_timeout_shows_no_failure(served, server):
    key = served.session([{"shell": "python -c 'while 1: pass'", "timeout": 200}, FIX, TEST])
    served.ask(key, BUG_REPORT)
    served.finish(5)
    assert server.session(key)["missing"] == ["reproduced"]


@pytest.mark.parametrize("how", ["abort", "refusal", "plan"])
def test_an_agent_that_the_user_holds_back_is_left_alone(served, server, how):
    rules = [{"permission": "bash", "pattern": "*", "action": "ask"}] if how == "refusal" else []
    steps = [] if how == "plan" else [{"shell": "touch started; sleep 60"}]
    key = served.session(steps, permission=rules)
    served.ask(key, BUG_REPORT, agent="plan" if how == "plan" else "build")
    if how == "abort":
        until((served.model.cwd / "started").exists)
        served.call(f"/session/{key}/abort", {})
    elif how == "refusal":
        (asked,) = until(lambda: served.call("/permission"))
        served.call(f"/permission/{asked['id']}/reply", {"reply": "reject"})

    assert len(served.finish(1).turns) == 1
    assert "checklist_stop" not in signals(
        r for r in server.ledger(key) if r["outcome"] == "emitted"
    )


def test_the_tui_is_sent_back_and_tells_the_user(agent, server, key, tmp_path_factory):
    agent.connect(server)
    with tui(agent, "opencode", key, tmp_path_factory.mktemp("tui")) as screen:
        until(lambda: "Condensate:" in screen())
        until(lambda: "Condensate: proven." in screen())

    assert signals(server.ledger(key)) == ["mode_change", "fix_proof", "checklist_stop"]
    assert server.session(key)["proof"] == "proven"


def test_two_runs_at_once_keep_their_profiles_and_claim_no_send_back(agent, server, key, tmp_path):
    (tmp_path / "other").mkdir()
    other = Agent(agent.engine, agent.binary, tmp_path.resolve() / "other")
    agent.connect(server)
    other.connect(server, "--project")
    set_mode = {"mcp": {"name": "harness__set_mode", "input": {"profile": "explore"}}}
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(other.run, "Look around.", [set_mode], CONDENSATE_SESSION=f"{key}-2")
        run = agent.run(BUG_REPORT, STOPS_TOO_SOON, CONDENSATE_SESSION=key)

    assert (run.status, len(run.turns)) == (0, FIRST_STOP), run.output
    rows = server.ledger(key)
    assert signals(rows) == ["mode_change", "fix_proof", "checklist_stop"]
    assert run.first_turn_with(rows[1]["text"]) == 0
    assert (rows[2]["outcome"], rows[2]["reason"]) == ("suppressed", "never-continue")
    assert server.session(key)["profile"] == "bugfix"
    assert re.search(r'"status":\s*"applied"', looking.result().turns[-1])
    assert server.session(f"{key}-2")["profile"] == "explore"


@pytest.mark.parametrize("state", ["stopped", "never-answers"])
def test_the_agent_finishes_without_the_server(agent, stopped_server, state):
    agent.connect(stopped_server)
    with contextlib.ExitStack() as stack:
        if state == "never-answers":
            stack.enter_context(socket.create_server(("127.0.0.1", stopped_server.port)))
        run = agent.run(BUG_REPORT, [FIX, {"say": "I changed the operator."}])

    assert (run.status, len(run.turns)) == (0, 2), run.output
    url = f"http://127.0.0.1:{stopped_server.port}"
    cause = {
        "stopped": f"No server answers at {url}. Run `condensate serve`.",
        "never-answers": f"Another program holds the port of {url}. "
        "Run `condensate serve --port 0`, and then `condensate connect`.",
    }[state]
    assert re.findall("Condensate.*", run.output) == [f"Condensate: guidance is off. {cause}"]
    assert "a + b" in (agent.project / "calc.py").read_text()
