"""What only Codex needs: facts from its record, and the user's trust in the hooks."""

import contextlib
import itertools
import json
import subprocess
import threading
from dataclasses import replace

import pytest

from guidance_core.doctor.engine import EngineReport
from guidance_core.engines.codex import doctor
from guidance_core.engines.codex import wiring as codex
from tests import needs
from tests.e2e.engines import FAKE_KEY
from tests.e2e.engines.codex import options, trust_folder
from tests.e2e.model import Model, serving
from tests.e2e.rig import PATIENCE_SECONDS

BUG_REPORT = "profile: bugfix\nadd() gives the wrong sum."
FIX = {"edit": {"path": "calc.py", "old": "    return a - b", "new": "    return a + b"}}
PATCH = "*** Begin Patch\n*** Update File: calc.py\n@@\n-    return a - b\n+    return a + b\n"
SHELL_FIX = f"apply_patch <<'EOF'\n{PATCH}*** End Patch\nEOF\n"
SILENT_SCRIPT = "from calc import add\n\nraise SystemExit(add(2, 3) != 5)\n"
RUN_SCRIPT = {"shell": "python repro.py"}


@pytest.fixture
def engine():
    return "codex", needs.engine("codex")


class AppServer:
    """Codex as its own interfaces drive it."""

    def __init__(self, process):
        self.process, self.ids = process, itertools.count()
        self.call(
            "initialize",
            clientInfo={"name": "test", "version": "1"},
            capabilities={"experimentalApi": True},
        )

    def wait_for(self, key, value):
        return next(m for m in map(json.loads, self.process.stdout) if m.get(key) == value)

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.wait_for("id", request["id"])
        assert "result" in answer, answer
        return answer["result"]

    def hooks(self):
        return self.call("hooks/list")["data"][0]["hooks"]

    def review_hooks(self, **choices):
        """What the user does under /hooks."""
        state = {h["key"]: {"trusted_hash": h["currentHash"], **choices} for h in self.hooks()}
        self.call("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")

    def turn(self, prompt, mode):
        thread = self.call("thread/start")["thread"]["id"]
        self.call(
            "turn/start",
            threadId=thread,
            input=[{"type": "text", "text": prompt}],
            collaborationMode={"mode": mode, "settings": {"model": "gpt-5.5"}},
        )
        self.wait_for("method", "turn/completed")


@contextlib.contextmanager
def app_server(agent, steps=(), **variables):
    with serving(Model("codex", list(steps), agent.project)) as url:
        own = {"MODEL_KEY": FAKE_KEY, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        with subprocess.Popen(
            [agent.binary, "app-server", *options(url)],
            env=agent.environment | own | variables,
            cwd=agent.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            watchdog = threading.Timer(PATIENCE_SECONDS, process.terminate)
            watchdog.start()
            try:
                yield AppServer(process)
            finally:
                watchdog.cancel()
                process.terminate()


def sent(server, key):
    return [row["signal"] for row in server.ledger(key) if row["outcome"] == "emitted"]


@pytest.mark.parametrize(
    "fix",
    [
        pytest.param(FIX, id="patch-tool"),
        pytest.param({"shell": SHELL_FIX}, id="patch-lifted-from-the-shell"),
        pytest.param({"shell": SHELL_FIX + "echo patched"}, id="patch-run-by-the-shell"),
    ],
)
def test_a_silent_script_is_red_then_green_by_its_exit_code(agent, server, key, fix):
    (agent.project / "repro.py").write_text(SILENT_SCRIPT)
    agent.connect(server)
    steps = [RUN_SCRIPT, fix, {"say": "Changed."}, RUN_SCRIPT]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key)

    send_back = server.ledger(key)[-1]["text"]
    assert ("- verified:" in send_back, "- reproduced:" in send_back) == (True, False)
    assert server.session(key)["proof"] == "proven", run.output


def test_a_patch_in_a_scratch_folder_is_not_the_fix(agent, server, key):
    (agent.project / "repro.py").write_text(SILENT_SCRIPT)
    patch = "*** Begin Patch\n*** Add File: calc.py\n+pass\n*** End Patch"
    elsewhere = {"shell": f"cd {agent.home}/tmp && apply_patch <<'EOF'\n{patch}\nEOF"}
    agent.connect(server)
    agent.run(BUG_REPORT, [elsewhere, RUN_SCRIPT, FIX, RUN_SCRIPT], CONDENSATE_SESSION=key)

    assert (agent.home / "tmp/calc.py").exists()
    assert server.session(key)["proof"] == "proven"


def test_an_open_task_is_sent_back(agent, server, key):
    agent.connect(server)
    steps = [{"todo": {"Fix": "completed", "Test": "pending"}}, {"say": "That is the change."}]
    run = agent.run("Fix add().", steps, CONDENSATE_SESSION=key)

    assert sent(server, key) == ["open_todos"]
    assert run.first_turn_with(server.ledger(key)[0]["text"]) == 2


@pytest.mark.parametrize(("mode", "is_sent_back"), [("default", True), ("plan", False)])
def test_trusted_hooks_run_and_leave_a_plan_in_peace(agent, server, key, mode, is_sent_back):
    (agent.project / "repro.py").write_text(SILENT_SCRIPT)
    agent.connect(server)
    with app_server(agent) as app:
        app.review_hooks()
    with app_server(agent, [RUN_SCRIPT], CONDENSATE_SESSION=key) as app:
        app.turn(BUG_REPORT, mode)

    assert ("checklist_stop" in sent(server, key)) == is_sent_back
    assert server.session(key)["missing"] == ["verified"]


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["user", "project"])
def test_faults_agree_with_codex(agent, server, scope, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.home))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    agent.connect(server, *scope)
    file = (agent.project if scope else agent.home) / ".codex/hooks.json"

    def check(states, words):
        assert {(hook["trustStatus"], hook["enabled"]) for hook in app.hooks()} == states
        ours = " ".join(doctor.faults(agent.project, EngineReport()))
        assert words in ours if words else not ours

    if scope:
        with app_server(agent) as app:
            check(set(), "trust this folder")
    trust_folder(agent.home, agent.project)
    with app_server(agent) as app:
        check({("untrusted", True)}, "are not trusted")
        app.review_hooks()
        check({("trusted", True)}, "")
        file.write_text(file.read_text().replace('"timeout": ', '"timeout": 1'))
        check({("modified", True)}, "have changed")
        app.review_hooks(enabled=False)
        check({("trusted", False)}, "are switched off")
        file.write_text(file.read_text(), encoding="utf-8-sig")
        check(set(), "byte order mark")


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["user", "project"])
def test_a_server_on_another_machine_needs_only_two_variables(agent, server, key, scope):
    agent.environment["CONDENSATE_URL"] = f"http://127.0.0.1:{server.port}"
    agent.environment["CONDENSATE_TOKEN"] = server.token
    agent.connect(replace(server, home=agent.home / "no-token-here"), *scope)
    (agent.project / "repro.py").write_text(SILENT_SCRIPT)
    set_mode = {"mcp": {"name": "harness__set_mode", "input": {"profile": "bugfix"}}}
    run = agent.run("Fix add().", [set_mode, RUN_SCRIPT, FIX, RUN_SCRIPT], CONDENSATE_SESSION=key)

    assert server.session(key)["proof"] == "proven", run.output


def test_removal_keeps_what_codex_has_written_since(agent, server):
    agent.connect(server)
    with app_server(agent) as app:
        app.review_hooks()
    add = [agent.binary, "mcp", "add", "theirs", "--", "true"]
    subprocess.run(add, env=agent.environment, check=True, capture_output=True)
    agent.connect(server, "--remove")

    text = (agent.home / ".codex/config.toml").read_text()
    assert text.count("trusted_hash") == len(codex.EVENTS)
    assert "[mcp_servers.theirs]" in text
    assert "condensate" not in text.lower()
