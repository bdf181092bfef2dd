"""The real Claude Code, wired only by this repository's plugin."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guidance_core.engines.claude import wiring as claude
from guidance_core.wiring.spec import Server
from tests import needs
from tests.e2e import model
from tests.e2e.rig import CONDENSATE
from tests.e2e.test_stories import BUG_REPORT, STOPS_TOO_SOON, assert_finishes_undisturbed

REPOSITORY = Path(__file__).parents[2]
HOOKS = json.loads((REPOSITORY / "plugin/hooks/hooks.json").read_text())["hooks"]
MCP_PREFIX = "mcp__plugin_condensate_condensate__"


@pytest.fixture(scope="session")
def engine():
    return "claude", needs.engine("claude")


def run(agent, *words, status=0):
    environment = agent.environment | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    result = subprocess.run(
        words, env=environment, cwd=agent.project, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def install(agent, server):
    """The server's files go to the default home, which the plugin must find by itself."""
    where = "from guidance_core.lib.home import home; print(home())"
    home = Path(run(agent, "python", "-c", where).strip())
    home.mkdir(parents=True)
    for name in ("url", "token"):
        shutil.copy(server.home / name, home)
    run(agent, agent.binary, "plugin", "marketplace", "add", REPOSITORY)
    run(agent, agent.binary, "plugin", "install", claude.PLUGIN)


def test_it_hooks_the_same_events_as_connect():
    def shape(hooks):
        handlers = {event: groups[0]["hooks"][0] for event, groups in hooks.items()}
        return {event: one | {"command": ""} for event, one in handlers.items()}

    assert shape(HOOKS) == shape(claude.hooks(Server("http://127.0.0.1:1", Path("home"))))


@pytest.mark.parametrize("folder", [".", "plugin"])
def test_its_manifests_are_valid(agent, folder):
    assert "Validation passed" in run(
        agent, agent.binary, "plugin", "validate", REPOSITORY / folder
    )


def test_the_plugin_sends_a_fix_back_until_it_is_proven(agent, server, key):
    install(agent, server)
    result = agent.run(BUG_REPORT, STOPS_TOO_SOON, CONDENSATE_SESSION=key)

    assert len(result.turns) == len(STOPS_TOO_SOON), result.output
    signals = [row["signal"] for row in server.ledger(key)]
    assert signals == ["mode_change", "fix_proof", "checklist_stop"]
    assert server.session(key)["proof"] == "proven"


def test_the_agent_sets_its_own_mode_over_the_plugins_mcp(agent, server, key, monkeypatch):
    monkeypatch.setitem(model.MCP_PREFIXES, "claude", MCP_PREFIX)
    install(agent, server)
    # What the user's answer to the tool's permission prompt leaves behind.
    (agent.project / ".claude").mkdir()
    allowed = json.dumps({"permissions": {"allow": [f"{MCP_PREFIX}harness__set_mode"]}})
    (agent.project / ".claude/settings.local.json").write_text(allowed)
    step = {"mcp": {"name": "harness__set_mode", "input": {"profile": "explore"}}}
    result = agent.run("Look around.", [step], CONDENSATE_SESSION=key)

    assert re.search(r'"status":\s*"applied"', result.turns[-1]), result.output
    assert server.session(key)["profile"] == "explore"


def test_the_agent_finishes_with_the_server_stopped(agent, stopped_server):
    install(agent, stopped_server)
    [token] = agent.home.rglob("condensate/token")
    shutil.copy(stopped_server.home / "server.lock", token.parent)
    assert_finishes_undisturbed(agent)


def test_a_hook_is_silent_without_python(tmp_path):
    command = HOOKS["Stop"][0]["hooks"][0]["command"]
    environment = {"PATH": str(tmp_path), "CLAUDE_PLUGIN_ROOT": str(REPOSITORY / "plugin")}
    result = subprocess.run(command, shell=True, env=environment, input=b"{}", capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_doctor_and_connect_recognise_it(agent, server):
    install(agent, server)
    report = run(agent, CONDENSATE, "doctor", "claude")
    assert "Connected by the plugin" in report
    assert "A test event went through" in report
    assert "connected by the plugin" in run(agent, CONDENSATE, "connect", "claude")
    run(agent, CONDENSATE, "connect", "claude", "--project")
    assert "connected twice" in run(agent, CONDENSATE, "doctor", "claude", status=1)
    run(agent, agent.binary, "plugin", "disable", claude.PLUGIN)
    assert "plugin" not in run(agent, CONDENSATE, "doctor", "claude").replace(
        str(agent.project), ""
    )


def test_its_command_is_the_one_that_connect_writes():
    """A copy, since Claude Code skips a command that is a symbolic link out of the plugin."""
    ours = claude.command_file(None)
    named = re.sub(f"{ours.mark}.*", "name: condensate", ours.text)
    assert (REPOSITORY / "plugin/skills/condensate/SKILL.md").read_text() == named


@pytest.mark.parametrize(
    ("wired_by", "name"),
    [("connect", "/condensate"), ("plugin", "/condensate"), ("plugin", "/condensate:condensate")],
)
def test_the_command_sets_the_profile_and_gives_the_model_the_brief(
    agent, server, key, wired_by, name
):
    if wired_by == "plugin":
        install(agent, server)
    else:
        agent.connect(server)
    brief = "Mend the $1 'add' bug.\nIt subtracts."
    result = agent.run(f"{name} bugfix {brief}", [], CONDENSATE_SESSION=key)
    assert f"use no tool.\n\nbugfix {brief}" in result.turns[0]
    # The description, by which a model would know of a command that it may invoke.
    assert "mark a wrong note" not in result.turns[0]
    assert server.session(key)["profile"] == "bugfix"
