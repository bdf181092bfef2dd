"""`condensate run` on the real engines, none of which was ever connected."""

import contextlib
import functools
import importlib
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from host_app import terminal, threads
from host_app.running import last_reply
from host_app.terminal import tmux
from host_app.terminal.waiting import is_running
from tests import forks, needs
from tests.e2e.conftest import BUGGY, ITS_TEST
from tests.e2e.engines import FAKE_KEY, add_settings, codex
from tests.e2e.model import Model, serving
from tests.e2e.rig import CONDENSATE, PATIENCE_SECONDS, Agent, strings
from tests.host import waiting

ENGINES = ["claude", "codex", "copilot", "gemini", "opencode"]
MCP_TOOL = "mcp_condensate_harness__set_mode"
BRIEF = "Fix the bug in add."
TEST = {"shell": "python -m pytest -q"}
FIX = {"write": {"path": "calc.py", "content": "def add(a, b):\n    return a + b\n"}}
READ = {"shell": "cat calc.py"}
PROVEN = [READ, TEST, FIX, TEST, {"say": "The cause was a minus sign. I fixed it."}]
UNPROVEN = [READ, FIX, {"say": "I changed the sign."}]
AWKWARD = "-x \"a\" 'b' $(touch made) `id` \\n é\n\n" + "0123456789 line\n" * 6400 + "end;"
until = functools.partial(waiting.until, seconds=PATIENCE_SECONDS)


class Host:
    """A user who has set up an engine, its model and its permissions, and nothing of ours."""

    def __init__(self, engine, folder, home, steps):
        self.agent = agent = Agent(engine, needs.engine(engine), folder.resolve())
        (agent.project / "calc.py").write_text(BUGGY)
        (agent.project / "test_calc.py").write_text(ITS_TEST)
        self.model = Model(engine, steps, agent.project)
        self.environment = agent.environment | {"CONDENSATE_HOME": str(home)}
        self.environment["PATH"] += os.pathsep + str(agent.binary.parent)

    def set_up(self, url):
        engine, home = self.agent.engine, self.agent.home
        launch = importlib.import_module(f"tests.e2e.engines.{engine}").launch
        self.environment |= launch(home, self.agent.project, url, "")[1]
        self.environment |= {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
        if engine == "claude":
            allowed = ["Bash", "Read", "Write", "Edit", "mcp__condensate"]
            permissions = {"defaultMode": "default", "allow": allowed}
            add_settings(home / ".claude/settings.json", {"permissions": permissions})
        elif engine == "codex":
            config = home / ".codex/config.toml"
            config.write_text("\n".join([*codex.options(url)[1::2], config.read_text()]))
        elif engine == "gemini":
            tools = {"useRipgrep": False, "allowed": ["run_shell_command", "write_file", MCP_TOOL]}
            settings = {"tools": tools, "model": {"name": "gemini-2.5-pro"}}
            add_settings(home / ".gemini/settings.json", settings)

    def cli(self, *arguments):
        return forks.condensate(*arguments, env=self.environment, cwd=self.agent.project)

    def run(self, *options, brief=BRIEF):
        return self.cli("run", "--agent", self.agent.engine, *options, "--", brief)

    def heard(self, turn=-1):
        return list(strings(self.model.requests[turn])) if self.model.requests else []


@pytest.fixture
def hosting(server, tmp_path):
    with contextlib.ExitStack() as stack:

        def make(engine, steps, home=server.home):
            host = Host(engine, tmp_path, home, steps)
            host.set_up(stack.enter_context(serving(host.model)))
            return host

        yield make


def thread_of(result):
    return re.search(r"t-[0-9a-f]{8}", result.stderr)[0]


@pytest.mark.parametrize("name", ENGINES)
def test_a_proven_fix_exits_0(hosting, server, name, monkeypatch):
    host = hosting(name, PROVEN)
    result = host.run("--type", "bug")
    assert result.returncode == 0, result.stderr
    session = server.session(thread_of(result))
    assert (session["profile"], session["proof"]) == ("bugfix", "proven")
    if name != "opencode":
        monkeypatch.setenv("CONDENSATE_HOME", str(server.home))
        assert last_reply.read(threads.find(thread_of(result))) == PROVEN[-1]["say"]


@pytest.mark.parametrize("name", ENGINES)
def test_an_unproven_fix_exits_3(hosting, name):
    host = hosting(name, UNPROVEN)
    result = host.run("--type", "bug")
    assert result.returncode == 3, result.stderr
    # Headless OpenCode cannot be sent back.
    assert (len(host.model.requests) > len(UNPROVEN)) == (name != "opencode")


@pytest.mark.parametrize("name", ENGINES)
def test_a_task_arrives_byte_for_byte_and_the_agent_reaches_mcp(hosting, server, name):
    host = hosting(name, [{"mcp": {"name": "harness__set_mode", "input": {"profile": "explore"}}}])
    result = host.run(brief=AWKWARD)
    assert result.returncode == 0, result.stderr
    assert any(AWKWARD in text for text in host.heard(0))
    assert not (host.agent.project / "made").exists()
    assert server.session(thread_of(result))["profile"] == "explore"


def test_an_unproven_verdict_is_handed_back_and_the_next_is_the_outcome(hosting, server):
    wrong = {"write": {"path": "calc.py", "content": "def add(a, b):\n    return 0\n"}}
    gives_up = {"say": "I changed it."}
    checks = {"shell": "condensate verify"}
    commits = {"shell": "git commit -qam Fix"}
    host = hosting("claude", [READ, wrong, gives_up, READ, FIX, checks, commits])
    host.environment["PATH"] += os.pathsep + str(Path(CONDENSATE).parent)
    (host.agent.project / "test_other.py").write_text("def test_other(): pass")
    start = "git init -qb main && git config user.name A && git config user.email a@example.com"
    start += " && git add . && git commit -qm Start"
    subprocess.run(start, shell=True, check=True, cwd=host.agent.project, env=host.environment)
    result = host.run("--type", "bug", "--verify")
    assert result.returncode == 0, result.stderr
    heard = "\n".join(host.heard())
    assert BRIEF in heard
    assert "none shows the fix" in heard
    session = server.session(thread_of(result))
    [task] = session["tasks"]
    assert (task["proof"], task["steps"][-1]["kind"]) == ("proven", "verify")
    assert (task["verification"]["fixed"], session["outcome"]["success"]) == (1, True)


def test_gemini_keeps_the_users_policies_and_settings(hosting):
    host = hosting("gemini", [{"shell": "touch denied"}, {"shell": "touch allowed"}])
    folder = host.agent.home / ".gemini"
    (folder / "policies").mkdir()
    (folder / "policies/mine.toml").write_text(
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch denied"\n'
        'decision = "deny"\npriority = 999\n'
    )
    before = (folder / "settings.json").read_bytes()
    host.run()
    assert [(host.agent.project / name).exists() for name in ("denied", "allowed")] == [False, True]
    assert (folder / "settings.json").read_bytes() == before


def test_run_starts_the_server(hosting, tmp_path):
    home = tmp_path / "condensate"
    home.mkdir(mode=0o700)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        (home / "url").write_text(f"http://127.0.0.1:{probe.getsockname()[1]}")
    host = hosting("claude", PROVEN, home)
    # Through pipes, which the server that it leaves behind must not hold open.
    result = subprocess.run(
        [CONDENSATE, "run", "--agent", "claude", "--type", "bug", BRIEF],
        env=host.environment,
        cwd=host.agent.project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    stopped = host.cli("serve", "--stop")
    assert "Stopped the server" in stopped.stdout + stopped.stderr
    assert result.returncode == 0, result.stderr
    assert "Proven." in result.stderr


def test_codex_trusts_no_hook_but_ours(hosting):
    host = hosting("codex", PROVEN)
    mark = host.agent.project / "ran"
    theirs = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    add_settings(host.agent.project / ".codex/hooks.json", {"hooks": theirs})
    assert "Proven." in host.run("--type", "bug").stderr
    assert not mark.exists()


def test_interactive_claude_code(hosting, server, monkeypatch):
    needs.program("tmux")
    monkeypatch.setenv("CONDENSATE_HOME", str(server.home))
    host = hosting("claude", [{"say": f"Answer {number}."} for number in (1, 2, 3)])
    # Set up and signed in, but this folder is new to it.
    known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [FAKE_KEY]}}
    add_settings(host.agent.home / ".claude.json", known | {"projects": {}})
    thread = threads.find(host.run("--detach", "--model", "claude-sonnet-4-5").stdout.strip())

    def becomes(state):
        return until(lambda: (status := terminal.status(thread)).state == state and status)

    def press(key):
        tmux.run("send-keys", "-t", f"={thread.id}:", key)

    try:
        blocked = becomes("blocked")
        assert (blocked.blocked_on, blocked.question) == ("dialog", "Trust this folder?")
        assert "Trust this folder?" in host.cli("threads").stdout
        refusal = host.cli("reply", thread.id, "Go on.")
        assert refusal.returncode == 1
        assert "attach" in refusal.stderr

        press("Down")
        until(lambda: "❯ Yes" in terminal.screen(thread))  # noqa: RUF001
        press("Enter")
        until(lambda: BRIEF in host.heard())
        assert host.model.requests[0]["model"] == "claude-sonnet-4-5"

        becomes("done")
        assert host.cli("reply", thread.id, "Second message.").returncode == 0
        until(lambda: "Second message." in host.heard())

        becomes("done")
        assert host.cli("stop", thread.id).returncode == 0
        becomes("stopped")
        assert host.cli("reply", thread.id, "Third message.").returncode == 0
        until(lambda: "Third message." in host.heard())
        assert {BRIEF, "Answer 1.", "Second message.", "Answer 2."} <= set(host.heard())
        assert "Go on." not in host.heard()
    finally:
        print(terminal.screen(thread))
        host.cli("stop", thread.id)
        terminal.forget(thread)


@pytest.mark.parametrize("name", ["codex", "copilot", "gemini", "opencode"])
def test_a_reply_returns_to_its_own_conversation(hosting, server, monkeypatch, name):
    needs.program("tmux")
    monkeypatch.setenv("CONDENSATE_HOME", str(server.home))
    host = hosting(name, [{"say": "First answer."}])
    # For a model that it knows, Codex opens a dialog that offers a newer one.
    options = ["--model", "scripted"] if name == "codex" else []
    thread = threads.find(thread_of(host.run(*options)))
    assert host.run(*options, brief="A later thread in the same folder.").returncode == 0
    try:
        assert host.cli("reply", thread.id, "Second message.").returncode == 0
        until(lambda: "Second message." in "\n".join(host.heard()))
        heard = "\n".join(host.heard())
        assert "First answer." in heard
        assert "A later thread" not in heard
    finally:
        print(terminal.screen(thread))
        host.cli("stop", thread.id)
        terminal.forget(thread)


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(["claude", "--settings", '{"verbose": false}', "-p"], id="claude"),
        pytest.param(["codex", "exec", "--skip-git-repo-check", "-c", "model=gpt-5.5"], id="codex"),
    ],
)
def test_an_entry_with_settings_of_its_own_is_wired_too(hosting, server, monkeypatch, command):
    needs.program("tmux")
    monkeypatch.setenv("CONDENSATE_HOME", str(server.home))
    host = hosting(command[0], PROVEN)
    # Long enough that its silence is not taken for the end of its turn.
    entries = {command[0]: {"command": command, "settleMs": 60_000}}
    add_settings(host.agent.home / ".config/roost/roost.json", {"agentProfiles": entries})
    result = host.run("--type", "bug")
    terminal.forget(threads.find(thread_of(result)))
    assert server.session(thread_of(result))["proof"] == "proven", result.stdout


def test_opencode_2_is_guided_too(hosting, server, tmp_path):
    fix = {"shell": "sed -i.old 's/a - b/a + b/' calc.py"}
    host = hosting("opencode2", [fix if step is FIX else step for step in PROVEN])
    (tmp_path / "v2").mkdir()
    (tmp_path / "v2/opencode").symlink_to(host.agent.binary)
    host.environment["PATH"] = f"{tmp_path / 'v2'}{os.pathsep}{host.environment['PATH']}"
    result = host.cli("run", "--agent", "opencode", "--type", "bug", BRIEF)
    assert result.returncode == 0, result.stderr
    assert server.session(thread_of(result))["proof"] == "proven"
    assert any(BRIEF in text for text in host.heard())


def test_stopping_headless_opencode_ends_its_command(hosting):
    host = hosting("opencode", [{"shell": "echo $$ > pid.new; mv pid.new pid; exec sleep 120"}])
    argv, project = [CONDENSATE, "run", "--agent", "opencode", BRIEF], host.agent.project
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=host.environment, cwd=project, **pipes) as run:
        thread = re.search(r"t-[0-9a-f]{8}", run.stderr.readline())[0]
        until((project / "pid").exists)
        assert host.cli("stop", thread).returncode == 0
    assert not is_running(int((project / "pid").read_text()))
