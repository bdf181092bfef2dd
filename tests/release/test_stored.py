"""What a release wrote on a user's machine is whole, and works, under today's code."""

import json
import re
import shlex
import socket
import sqlite3
import sys
import tomllib
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest
from packaging.version import Version

from host_app import agents
from tests import needs
from tests.release.machine import CASEY, COOKIE, ENGINES, GREEN, TOKEN, Machine

RELEASES = sorted(
    (path.parent.name for path in Path(__file__).parent.glob("*/stored")), key=Version, reverse=True
)
BROWSER = {"Cookie": f"condensate_session={COOKIE}"}
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
PLUGINS = {"user": ".config/opencode/plugins", "project": ".opencode/plugins"}
PROMPT = "profile: review\nLook at the cart."
# Migrations may rewrite these tables, so the API and the console must show that they are whole.
RESHAPED = {
    *("profiles_app_session", "profiles_app_task", "profiles_app_subtotals"),
    *("django_session", "django_migrations", "condensate_facts"),
}
after_the_first = pytest.mark.parametrize("stored", RELEASES[:-1], indirect=True)
scopes = pytest.mark.parametrize("scope", ["user", "project"])


@pytest.fixture(scope="module", params=RELEASES)
def stored(request):
    return Path(__file__).parent / request.param / "stored"


@contextmanager
def upgraded(stored, folder, restored_into=None):
    """Served by the command and the settings in the release's service file."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        machine = Machine(folder, probe.getsockname()[1])
    machine.unpack(stored)
    machine.released = tables(machine.database)
    if restored_into:
        machine.database.unlink()
        machine.env["DATABASE_URL"] = restored_into
        machine.run("restore", machine.root / "backup.gz")
    unit = (machine.root / "condensate.service").read_text()
    [command] = re.findall("^ExecStart=:(.*)", unit, re.MULTILINE)
    settings = dict(re.findall('^Environment="(.*?)=(.*)"', unit, re.MULTILINE))
    with machine.serving(shlex.split(command), **settings):
        yield machine


@pytest.fixture(scope="module")
def machine(stored, tmp_path_factory):
    with upgraded(stored, tmp_path_factory.mktemp("release")) as machine:
        yield machine


@pytest.fixture(scope="module", params=["in-place", "restored-sqlite", "restored-postgresql"])
def server(stored, request, tmp_path_factory):
    """`restore` loads the rows into the release's own tables, and then migrates them."""
    folder, url = tmp_path_factory.mktemp("release"), None
    if request.param == "restored-sqlite":
        url = f"sqlite:///{folder}/restored.sqlite3"
    elif request.param == "restored-postgresql":
        url = request.getfixturevalue("cluster").new_database()
    with upgraded(stored, folder, url) as machine:
        # Asked now, since the tests go on with these sessions.
        machine.answered = json.loads((machine.root / "answers.json").read_text())
        machine.answers = {path: machine.call(path) for path in machine.answered}
        yield machine


def since(release, stored):
    """Whether the files are from this release or a later one."""
    return Version(stored.parent.name) >= Version(release)


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = lambda cursor, row: {
            column[0]: decoded(value) for column, value in zip(cursor.description, row, strict=True)
        }
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        names = [row["name"] for row in database.execute(query)]
        return {name: list(database.execute(f'SELECT * FROM "{name}"')) for name in names}


def decoded(value):
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def differences(new, old, place=""):
    """Each place where `new` lacks what `old` has. A later release may add columns and keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(new.get(key, ...), value, f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        for index, pair in enumerate(zip(new, old, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif new != old:
        yield place, new, old


def holds(new, old):
    return not any(differences(new, old))


@pytest.mark.process
@pytest.mark.parametrize("is_restored", [False, True], ids=["in-place", "restored"])
def test_every_row_is_kept(stored, tmp_path, is_restored):
    machine = Machine(tmp_path, port=1)
    machine.unpack(stored)
    released = tables(machine.database)
    if is_restored:
        machine.database.unlink()
        machine.run("restore", machine.root / "backup.gz")
    machine.run("profile", "export")
    migrated = tables(machine.database)
    lost = [
        (table, row)
        for table in released.keys() - RESHAPED
        for row in released[table]
        if not any(holds(kept, row) for kept in migrated.get(table, []))
    ]
    assert len(released["ledger_app_intervention"]) > 20
    assert lost == []


def test_the_api_says_what_the_release_said(server):
    assert len(server.answered) > 30
    for place, new, old in differences(server.answers, server.answered):
        # A later release may add a sentence to a verdict.
        assert place.endswith("/verdict") and new.startswith(old), (place, new, old)


def test_the_profile_file_is_imported_whole(server):
    file = server.root / "profiles.json"
    assert server.run("profile", "import", file) == "release: unchanged\ntrial: unchanged\n"
    assert holds(json.loads(server.run("profile", "export")), json.loads(file.read_text()))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("profiles_app/profile/release/history/", "A first draft."),
        ("profiles_app/session/1/change/", "It was a dry run."),
        ("profiles_app/pendingchange/1/change/", "One line."),
        ("profiles_app/effect/", "trial"),
        ("profiles_app/caller/", "gone"),
        ("ledger_app/intervention/", "checklist_stop"),
        ("auth/user/", "casey"),
    ],
)
def test_a_browser_is_still_signed_in_and_sees_what_it_saw(server, page, text):
    assert text in server.call(f"/admin/{page}", **BROWSER)


def test_the_console_shows_each_session(server):
    for path, old in server.answered.items():
        if "checklist" in old:
            address = server.answers[path]["url"].removeprefix(server.url)
            page = server.call(address, **BROWSER)
            assert all(item["id"] in page for item in old["checklist"])


def test_only_a_known_token_is_taken(server):
    assert server.call("/api/sessions/proven")["caller"] == "local"
    with pytest.raises(HTTPError, match="401"):
        server.call("/api/sessions/proven", Authorization=f"Bearer {TOKEN}-not")


def test_each_session_has_a_task_with_its_verdict(server):
    for key in ("proven", "unproven", "after-red", "half-reviewed"):
        old = server.answered[f"/api/sessions/{key}"]
        verdict = {name: old[name] for name in ("profile", "proof", "missing")}
        assert holds(server.answers[f"/api/sessions/{key}"]["tasks"], [verdict])


def test_a_proof_shows_its_skipped_tests(server, stored):
    counts = {path: one["skipped"] for path, one in server.answers.items() if one.get("skipped")}
    assert counts == ({"/api/sessions/skipped": 2} if since("0.2.0", stored) else {})


def missing(server, key):
    session = server.call(f"/api/sessions/{key}")
    assert (session["proof"] == "proven") == (not session["missing"])
    return session["missing"]


def test_a_session_left_after_an_edit_carries_on(server):
    # No server was listening during the upgrade, so the stop waits for the user's next message.
    assert server.stop("mid-task", "The cart totals zero.") == {}
    server.prompt("mid-task", "Go on.")
    assert server.stop("mid-task", "The cart totals zero.")["decision"] == "block"
    # The failing run that the proof also needs is one that the release judged.
    server.shell("mid-task", *GREEN)
    assert missing(server, "mid-task") == []


@pytest.mark.parametrize("key", ["after-red", "second-task", "sent-back"])
def test_a_session_left_after_a_red_run_carries_on(server, key):
    server.edit(key)
    assert missing(server, key) == ["verified"]
    server.shell(key, *GREEN)
    assert "decision" not in server.stop(key)
    assert missing(server, key) == []
    assert {task["proof"] for task in server.call(f"/api/sessions/{key}")["tasks"]} == {"proven"}


def test_a_task_keeps_its_steps_as_it_goes_on(server, stored):
    server.shell("unproven", *GREEN)
    [task] = server.call("/api/sessions/unproven")["tasks"]
    earlier = ["failed", None] if since("0.2.0", stored) else []
    assert [step.get("result") for step in task["steps"]] == [*earlier, "passed"]


def test_a_session_left_after_a_green_run_may_stop(server):
    server.prompt("after-green", "Go on.")
    assert "decision" not in server.stop("after-green")
    assert missing(server, "after-green") == []
    server.edit("after-green")
    assert missing(server, "after-green") == ["verified"]


def test_a_run_that_began_before_the_upgrade_counts(server):
    server.shell("running", *GREEN, tool_use_id="call-1")
    assert missing(server, "running") == []


def test_a_fix_that_never_failed_stays_unproven(server):
    server.shell("never-red", *GREEN)
    assert missing(server, "never-red") == ["reproduced"]


@after_the_first
def test_skipped_tests_are_not_forgotten(server):
    for key in ("skipped", "silenced"):
        server.prompt(key, "Go on.")
        server.shell(key, "git status", "")
    assert "decision" not in server.stop("skipped")
    assert holds(server.call("/api/sessions/skipped"), {"proof": "proven", "skipped": 2})
    assert "skipped" in server.stop("silenced")["reason"]
    assert missing(server, "silenced") == ["verified"]


def test_a_review_needs_only_the_lines_that_it_lacked(server):
    lines = ["data-loss: it stores nothing.", "performance: one pass.", "contract: it is the same."]
    server.stop("half-reviewed", "\n".join(lines))
    assert missing(server, "half-reviewed") == []


def test_a_briefs_own_checklist_still_binds(server):
    server.prompt("own-list", "Go on.")
    server.edit("own-list")
    assert "docs" in server.stop("own-list", "Coupons are added.")["reason"]
    server.stop("own-list", "docs: the page now has coupons.")
    assert missing(server, "own-list") == []


@after_the_first
def test_a_projects_checks_still_bind(server):
    server.prompt("half-checked", "Go on.")
    assert "ruff check" in server.stop("half-checked", "Coupons are added.")["reason"]
    server.shell("half-checked", "ruff check", "All checks passed!")
    assert missing(server, "half-checked") == []


@after_the_first
def test_a_task_keeps_its_verification_as_it_goes_on(server):
    server.shell("verified", *GREEN)
    server.stop("verified")
    session = server.call("/api/sessions/verified")
    assert holds(session["tasks"], [{"verification": {"proof": "proven", "fixed": 1}}])
    assert holds(session["outcome"], {"success": True, "source": "verify"})


@after_the_first
def test_a_paused_session_stays_paused(server):
    server.prompt("paused", "Go on.")
    server.edit("paused")
    assert "decision" not in server.stop("paused")
    assert server.call("/api/sessions/paused")["paused"]


def test_an_unheard_decision_is_told_once(server):
    told = ["Prove it." in json.dumps(server.prompt("unheard", "Go on.")) for _ in range(2)]
    assert told == [True, False]
    decision = {"profile": "build", "status": "rejected", "reason": "Prove it."}
    assert server.call("/api/sessions/unheard")["last_decision"] == decision


def test_a_held_out_session_stays_held_out(server):
    server.event("held-out", "UserPromptSubmit", prompt="Go on.")
    assert server.shell("held-out", "pytest -q | head -1", "......") == {}
    rows = server.call("/api/sessions/held-out/interventions")["results"]
    assert [row["reason"] for row in rows if row["signal"] == "masked_exit"] == ["hold-out"] * 2


def test_an_operator_confirms_the_pending_change_with_the_old_password(server):
    # The stored fingerprint covers the assignment's end, which unpacking has moved.
    [change] = server.call("/api/pending", Authorization=CASEY)["results"]
    seen = {"fingerprint": change["fingerprint"]}
    server.call(f"/api/pending/{change['id']}/confirm", seen, Authorization=CASEY)
    assert server.call("/api/sessions/waiting")["profile"] == "build"
    answers = [json.dumps(server.prompt("waiting", "Go on.")) for _ in range(2)]
    assert ["An operator confirmed" in answer for answer in answers] == [True, False]


def test_the_thread_and_the_agents_file_are_read(machine, monkeypatch):
    thread = json.loads(machine.run("threads", "--json"))
    assert holds(thread, {"agent": "echo", "state": "done"})
    assert "Say hello." in machine.call("/admin/host_app/thread/", **BROWSER)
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
    if stored.parent.name == "0.1.0":
        assert "condensate connect" in report
        return
    assert report.count("An earlier release wired it") == len(ENGINES), report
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
            for groups in json.loads((folder / file).read_text())["hooks"].values():
                matchers = [group.get("matcher") for group in groups for _ in group["hooks"]]
                assert len(matchers) == 1 or (all(matchers) and len(set(matchers)) == 2)
    assert machine.run(*connect, "--remove", cwd=folder).count("is disconnected") == len(ENGINES)
    assert list(folder.iterdir()) == []


@pytest.mark.process
def test_connecting_again_takes_the_token_out_of_a_dotfiles_repository(stored, tmp_path):
    machine = Machine(tmp_path, port=1)
    machine.unpack(stored)
    machine.start(["git", "init", machine.root / "user"])
    # So that `doctor` starts no server.
    machine.env["CONDENSATE_URL"] = machine.url
    program = [sys.executable, "-m", "guidance_site"]
    doctor = [*program, "doctor", "claude"]
    assert "holds your token" in machine.start(doctor).stdout
    assert "If it was committed" in machine.start([*program, "connect", "claude"]).stderr
    assert "holds your token" not in machine.start(doctor).stdout
    files = [*(machine.root / "user").rglob("*"), *(machine.home / "connected").iterdir()]
    assert [path for path in files if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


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
