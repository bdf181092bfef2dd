"""What a release wrote on a user's machine is whole, and works, under today's code."""

import json
import re
import shlex
import socket
import sqlite3
import sys
import tomllib
from base64 import b64encode
from contextlib import closing, suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest

from host_app import agents
from tests import needs
from tests.release.machine import COOKIE, ENGINES, PASSWORD, TOKEN, Machine

BROWSER = {"Cookie": f"condensate_session={COOKIE}"}
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
PLUGINS = {"user": ".config/opencode/plugins", "project": ".opencode/plugins"}
PROMPT = "profile: review\nLook at the cart."
scopes = pytest.mark.parametrize("scope", ["user", "project"])


@pytest.fixture(
    scope="module",
    params=sorted(Path(__file__).parent.glob("*/stored")),
    ids=lambda path: path.parent.name,
)
def stored(request):
    return request.param


@pytest.fixture(scope="module")
def machine(stored, tmp_path_factory):
    """Served by the command and the settings in the release's service file."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        machine = Machine(tmp_path_factory.mktemp("release"), probe.getsockname()[1])
    machine.unpack(stored)
    unit = (machine.root / "condensate.service").read_text()
    [command] = re.findall("^ExecStart=:(.*)", unit, re.MULTILINE)
    settings = dict(re.findall('^Environment="(.*?)=(.*)"', unit, re.MULTILINE))
    machine.released = tables(machine.database)
    with machine.serving(shlex.split(command), **settings):
        machine.migrated = tables(machine.database)
        yield machine


def tables(path=":memory:", script=""):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
        database.row_factory = lambda cursor, row: {
            column[0]: decoded(value) for column, value in zip(cursor.description, row, strict=True)
        }
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        names = [row["name"] for row in database.execute(query)]
        found = {name: list(database.execute(f'SELECT * FROM "{name}"')) for name in names}
    # A server that starts notes that it was down.
    for caller in found["profiles_app_caller"]:
        caller.pop("missed_at", None)
    found["condensate_facts"] = [r for r in found["condensate_facts"] if r["name"] != "health"]
    return found


def decoded(value):
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def holds(new, old):
    """Whether `new` has all that `old` has. A later release may add columns and keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def lost(new, old):
    return [
        (table, row)
        for table, rows in old.items()
        for row in rows
        if not any(holds(kept, row) for kept in new.get(table, []))
    ]


def test_migrating_keeps_every_row(machine):
    assert len(machine.released["profiles_app_session"]) >= 6
    assert lost(machine.migrated, machine.released) == []


def test_the_backup_restores_every_row(machine, stored, tmp_path):
    machine.run("restore", machine.root / "backup.gz", CONDENSATE_HOME=str(tmp_path))
    released = tables(script=(stored / "database.sql").read_text())
    del released["django_migrations"]
    assert lost(tables(tmp_path / "condensate.sqlite3"), released) == []


def test_the_profile_file_is_imported_whole(machine):
    file = machine.root / "profiles.json"
    assert machine.run("profile", "import", file) == "release: unchanged\ntrial: unchanged\n"
    assert holds(json.loads(machine.run("profile", "export")), json.loads(file.read_text()))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("profiles_app/profile/release/history/", "A first draft."),
        ("profiles_app/session/1/change/", "It was a dry run."),
        ("profiles_app/pendingchange/1/change/", "One line."),
        ("profiles_app/effect/", "trial"),
        ("profiles_app/caller/", "gone"),
        ("ledger_app/intervention/", "checklist_stop"),
        ("host_app/thread/", "Say hello."),
        ("auth/user/", "casey"),
    ],
)
def test_a_browser_is_still_signed_in_and_sees_what_it_saw(machine, page, text):
    assert text in machine.call(f"/admin/{page}", **BROWSER)


def test_only_a_known_token_is_taken(machine):
    assert machine.call("/api/sessions/proven")["caller"] == "local"
    with pytest.raises(HTTPError, match="401"):
        machine.call("/api/sessions/proven", Authorization=f"Bearer {TOKEN}-not")


def test_ended_sessions_keep_their_proof(machine):
    proven = {"proof": "proven", "outcome": {"success": True}}
    assert holds(machine.call("/api/sessions/proven"), proven)
    unproven = {"proof": "unproven", "missing": ["verified"]}
    assert holds(machine.call("/api/sessions/unproven"), unproven)


def test_each_old_session_is_one_task(machine):
    if "profiles_app_task" in machine.released:
        assert len(machine.call("/api/sessions/proven")["tasks"][0]["steps"]) == 3
        return

    def verdicts(table, key):
        return [(row[key], row["proof"], row["missing"]) for row in machine.migrated[table]]

    assert verdicts("profiles_app_task", "session_id") == verdicts("profiles_app_session", "id")
    task = {"profile": "bugfix", "proof": "proven", "steps": [], "gap": False}
    assert holds(machine.call("/api/sessions/proven")["tasks"], [task])


def test_a_session_in_mid_task_carries_on(machine):
    # No server was listening during the upgrade, so the stop waits for the user's next message.
    assert machine.event("mid-task", "Stop", last_assistant_message="The cart totals zero.") == {}
    machine.event("mid-task", "UserPromptSubmit", prompt="Go on.")
    answer = machine.event("mid-task", "Stop", last_assistant_message="The cart totals zero.")
    assert answer["decision"] == "block"
    # The failing run that the proof also needs is one that the release judged.
    machine.shell("mid-task", "pytest -q", "6 passed in 0.39s")
    assert machine.call("/api/sessions/mid-task")["proof"] == "proven"


def test_a_held_out_session_stays_held_out(machine):
    machine.event("held-out", "UserPromptSubmit", prompt="Go on.")
    assert machine.shell("held-out", "pytest -q | head -1", "......") == {}
    rows = machine.call("/api/sessions/held-out/interventions")["results"]
    assert [row["reason"] for row in rows if row["signal"] == "masked_exit"] == ["hold-out"] * 2


def test_an_operator_confirms_the_pending_change_with_the_old_password(machine):
    casey = "Basic " + b64encode(f"casey:{PASSWORD}".encode()).decode()
    # The stored fingerprint covers the assignment's end, which unpacking has moved.
    [change] = machine.call("/api/pending", Authorization=casey)["results"]
    seen = {"fingerprint": change["fingerprint"]}
    machine.call(f"/api/pending/{change['id']}/confirm", seen, Authorization=casey)
    assert machine.call("/api/sessions/waiting")["profile"] == "build"


def test_the_thread_and_the_agents_file_are_read(machine, monkeypatch):
    thread = json.loads(machine.run("threads", "--json"))
    assert holds(thread, {"agent": "echo", "state": "done"})
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    config = agents.load(machine.root)
    assert not config.problems
    assert config.presets["careful"] == agents.Preset(agent="claude", model="opus", worktree=True)


@scopes
@pytest.mark.parametrize("engine", HOOK_FILES)
def test_an_installed_hook_delivers_an_event(machine, engine, scope):
    name = "BeforeAgent" if engine == "gemini" else "UserPromptSubmit"
    settings = json.loads((machine.root / scope / HOOK_FILES[engine]).read_text())
    [hook] = settings["hooks"][name][0]["hooks"]
    key = f"{engine}-{scope}"
    event = {"hook_event_name": name, "session_id": key, "prompt": PROMPT}
    if hook["type"] == "http":
        path = hook["url"].removeprefix(machine.url)
        machine.call(path, event, Authorization=hook["headers"]["Authorization"])
    else:
        machine.start(["sh", "-c", hook["command"]], stdin=json.dumps(event))
    assert holds(machine.call(f"/api/sessions/{key}"), {"engine": engine, "profile": "review"})


@scopes
def test_the_installed_plugin_delivers_an_event(machine, scope):
    key = f"opencode-{scope}"
    said = {"message": {"sessionID": key}, "parts": [{"type": "text", "text": PROMPT}]}
    script = f"""{(machine.root / scope / PLUGINS[scope] / "condensate.js").read_text()}
        const plugin = await Condensate({{ client: {{ session: {{ get: () => ({{}}) }} }} }})
        await plugin["chat.message"]({{ sessionID: "{key}" }}, {json.dumps(said)})"""
    machine.start([needs.program("node"), "--input-type=module"], stdin=script)
    assert machine.call(f"/api/sessions/{key}")["profile"] == "review"


def test_the_mcp_bridge_answers(machine):
    settings = json.loads((machine.root / "user/.gemini/settings.json").read_text())
    bridge = settings["mcpServers"]["condensate"]
    call = {"name": "harness__get_mode", "arguments": {"session": "proven"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    result = machine.start([bridge["command"], *bridge["args"]], stdin=json.dumps(request) + "\n")
    [content] = json.loads(result.stdout)["result"]["content"]
    assert json.loads(content["text"])["profile"] == "bugfix"


def test_the_headers_helper_gives_the_token(machine):
    config = tomllib.loads((machine.root / "user/.codex/config.toml").read_text())
    result = machine.start(["sh", "-c", config["mcp_servers"]["condensate"]["http_headers_helper"]])
    assert json.loads(result.stdout)["Authorization"] == f"Bearer {TOKEN}"


@scopes
def test_doctor_accepts_the_wiring(machine, stored, scope, tmp_path):
    where = {"cwd": machine.root / "project", "HOME": str(tmp_path)} if scope == "project" else {}
    report = machine.start([sys.executable, "-m", "guidance_site", "doctor"], **where).stdout
    assert report.count("Connected in") == len(ENGINES), report
    outdated = len(ENGINES) if stored.parent.name == "0.1.0" else 0
    assert report.count("An earlier release wired it") == outdated, report
    # Only a person can tell an engine to trust a folder or a hook.
    assert [fault for fault in re.findall("FAULT.*", report) if "trust" not in fault] == []


@pytest.mark.process
@scopes
@pytest.mark.parametrize("reconnect", [False, True], ids=["as-released", "connected-again"])
def test_removing_the_wiring_leaves_nothing(stored, tmp_path, scope, reconnect):
    machine = Machine(tmp_path, port=1)
    machine.unpack(stored)
    connect = ["connect", *["--project"] * (scope == "project")]
    folder = machine.root / scope
    if reconnect:
        (machine.root / "bin").mkdir()
        for engine in ENGINES:
            (machine.root / "bin" / engine).touch(mode=0o700)
        machine.run(*connect, cwd=folder, PATH=str(machine.root / "bin"))
        for file in HOOK_FILES.values():
            events = json.loads((folder / file).read_text())["hooks"].values()
            assert {sum(len(group["hooks"]) for group in groups) for groups in events} == {1}
    assert machine.run(*connect, "--remove", cwd=folder).count("is disconnected") == len(ENGINES)
    assert list(folder.iterdir()) == []


def test_the_hosts_entry_points_run(machine, tmp_path):
    def run(module, *arguments):
        result = machine.start([sys.executable, "-P", "-m", module, *arguments], TERM="dumb")
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "--thread" in run("host_app.loop", "--help")
    launch = tmp_path / "launch.json"
    launch.with_suffix(".lock").touch()
    launch.write_text(json.dumps({"argv": ["/bin/echo", "launched"], "cwd": "/", "env": {}}))
    assert "launched" in run("host_app.terminal.launcher", launch)
    needs.program("tmux")
    [thread] = machine.home.glob("threads/t-*")
    run("host_app.terminal.watcher", thread.name)
    assert (thread / "watcher.lock").exists()
