import contextlib
import http.server
import json
import re
import socket
import subprocess
import threading

import pytest

from guidance_core.doctor import versions
from guidance_core.engines import ENGINES
from guidance_core.engines.claude import wiring as claude
from guidance_core.wiring.spec import FORWARDER, python
from guidance_site.cli import doctor
from tests.server import Installation
from tests.site.cli.desk import Desk

SETTINGS = ".claude/settings.json"
THROUGH = "A test event went through"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("server"))
    yield installation.serve()
    installation.stop()


@pytest.fixture
def desk(server, tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    (desk.data / "url").write_text(server.url)
    (desk.data / "token").write_text(server.token)
    desk.install("claude")
    return desk


def edit(path, change):
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


@pytest.mark.parametrize(
    "scope", [pytest.param([], id="user"), pytest.param(["--project"], id="project")]
)
@pytest.mark.parametrize("name", ENGINES)
def test_an_event_goes_through_the_handler_and_leaves_no_trace(desk, server, name, scope):
    desk.run("connect", name, *scope)
    # Codex skips hooks until its user has trusted them.
    output = desk.run("doctor", name, status=name == "codex", CONDENSATE_SESSION="mine")
    assert THROUGH in output
    assert all("trust" in line for line in output.splitlines() if "FAULT" in line)
    assert "Never heard from" in output
    assert server.token not in output
    assert [server.call(f"/api/sessions/{key}")[0] for key in ("doctor", "mine")] == [404, 404]


def test_it_says_when_an_engine_was_last_heard_from(desk, server):
    token = server.run("token", "create", "heard").stdout.strip()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hello."}
    server.call("/hooks/claude", event, {"Authorization": f"Bearer {token}"})
    desk.run("connect")
    assert "Last heard from under a minute ago" in desk.run("doctor", CONDENSATE_TOKEN=token)


@contextlib.contextmanager
def down():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        yield refusing.getsockname()[1]


@contextlib.contextmanager
def hanging():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        yield silent.getsockname()[1]


@contextlib.contextmanager
def stranger():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        yield other.server_port
        other.shutdown()


@pytest.mark.parametrize(
    ("listener", "cause"),
    [
        pytest.param(down, "No server answers", id="down"),
        pytest.param(hanging, "The server hangs", id="hangs"),
        pytest.param(stranger, "Something other than Condensate", id="another-program"),
    ],
)
def test_a_server_fault_is_named_once(desk, monkeypatch, listener, cause):
    monkeypatch.setattr(doctor, "PATIENCE_SECONDS", 1)
    with listener() as port:
        (desk.data / "url").write_text(f"http://127.0.0.1:{port}")
        desk.run("connect")
        output = desk.run("doctor", status=1)
    assert cause in output
    assert "condensate serve" in output
    assert output.count("FAULT") == 1


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        pytest.param({"CONDENSATE_TOKEN": "hush-hush"}, "CONDENSATE_TOKEN is wrong", id="wrong"),
        pytest.param({"CONDENSATE_TOKEN": "hush\nhush"}, "one line of ASCII", id="two-lines"),
        pytest.param({"CONDENSATE_OFF": "1"}, "unset CONDENSATE_OFF", id="off"),
        pytest.param({"CONDENSATE_URL": "nonsense"}, "Set CONDENSATE_URL", id="bad-address"),
    ],
)
def test_a_fault_of_this_shell_is_named(desk, variables, cause):
    desk.run("connect")
    output = desk.run("doctor", status=1, **variables)
    assert cause in output
    assert "hush" not in output


def test_a_missing_token_is_named(desk):
    (desk.data / "token").unlink()
    assert "There is no token" in desk.run("doctor", status=1)


def test_a_revoked_token_is_named(desk, server):
    (desk.data / "token").write_text(server.run("token", "create", "gone").stdout)
    server.run("token", "revoke", "gone")
    assert "is wrong or revoked" in desk.run("doctor", status=1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        pytest.param('"Stop"', '"Other"', "hooks are missing for Stop", id="one-hook-gone"),
        pytest.param('"hooks"', '"other"', "the hooks are missing", id="all-hooks-gone"),
        pytest.param("/hooks/claude", "/old/hooks/claude", "is wired to", id="another-url"),
        pytest.param("Bearer ", "Bearer old", "a hook holds a stale token", id="stale-token"),
        pytest.param(
            str(FORWARDER),
            "/gone/profiles_app/forward.py",
            "the forwarder /gone",
            id="no-forwarder",
        ),
        pytest.param(python(), "/gone/python", "the Python /gone", id="no-python"),
        pytest.param("/data", "/elsewhere", "another home", id="another-home"),
        pytest.param(" claude ", " clod ", "brought no answer", id="seen-only-by-running-it"),
    ],
)
def test_broken_wiring_is_named_and_the_fix_works(desk, old, new, cause):
    desk.run("connect")
    path = desk.user / SETTINGS
    path.write_text(path.read_text().replace(old, new))
    (fault,) = [line for line in desk.run("doctor", status=1).splitlines() if "FAULT" in line]
    assert cause in fault
    desk.run(*fault.rpartition("Run: condensate ")[2].split())
    desk.run("doctor")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        pytest.param("claude", ".claude.json", id="claude"),
        pytest.param("codex", ".codex/config.toml", id="codex"),
    ],
)
def test_a_missing_mcp_server_is_named(desk, name, file):
    desk.run("connect", name)
    (desk.user / file).unlink()
    assert "the MCP server is missing" in desk.run("doctor", status=1)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        pytest.param("oops{", "not valid JSON at line 1", id="unparseable"),
        pytest.param("// mine\n{", "has comments", id="comments"),
        pytest.param('{"disableAllHooks": true,', '"disableAllHooks"', id="disabled"),
    ],
)
def test_settings_that_claude_code_would_skip_are_named(desk, start, cause):
    desk.run("connect")
    path = desk.user / SETTINGS
    path.write_text(start + path.read_text()[1:])
    assert cause in desk.run("doctor", status=1)


def test_a_project_may_switch_hooks_back_on(desk):
    desk.run("connect")
    edit(desk.user / SETTINGS, lambda settings: settings.update(disableAllHooks=True))
    (desk.project / ".claude").mkdir()
    (desk.project / ".claude/settings.local.json").write_text('{"disableAllHooks": false}')
    assert THROUGH in desk.run("doctor")


def test_a_policy_against_users_hooks_is_named(desk):
    desk.run("connect")
    claude.MANAGED_FOLDER.mkdir()
    (claude.MANAGED_FOLDER / "managed-settings.json").write_text('{"allowManagedHooksOnly": true}')
    assert "Ask its administrator" in desk.run("doctor", status=1)


def test_connected_twice_is_a_fault_except_in_the_home_folder(desk, monkeypatch):
    desk.run("connect")
    desk.run("connect", "--project")
    assert "connected twice" in desk.run("doctor", status=1)
    monkeypatch.chdir(desk.user)
    desk.run("doctor")


def test_two_copies_of_the_opencode_plugin_are_no_fault(desk):
    desk.run("connect", "opencode")
    assert "twice" not in desk.run("connect", "opencode", "--project") + desk.run("doctor")


def test_a_projects_own_command_is_not_run(desk):
    desk.run("connect", "--project")
    path = desk.project / SETTINGS
    path.write_text(path.read_text().replace("|| true", "; : > ran"))
    assert "was not tried" in desk.run("doctor", status=1)
    assert not (desk.project / "ran").exists()


def test_a_hook_that_works_and_is_not_todays_is_no_fault(desk):
    desk.run("connect")
    path = desk.user / SETTINGS
    today = path.read_text()
    path.write_text(today.replace(" start 2>", " 2>"))
    assert "An earlier release wired it" in desk.run("doctor")
    desk.run("connect")
    assert "earlier release" not in desk.run("doctor")
    assert json.loads(path.read_text()) == json.loads(today)


def test_an_opencode_plugin_that_names_a_moved_installation_is_a_fault(desk):
    desk.run("connect", "opencode")
    path = desk.user / ".config/opencode/plugins/condensate.js"
    path.write_text(path.read_text().replace(python(), "/gone/python"))
    assert "the plugin is not what" in faults(desk, "opencode")


def test_an_unconnected_engine_is_a_fault_only_if_named_or_none_is_connected(desk):
    desk.install("gemini")
    assert "condensate connect gemini" in desk.run("doctor", status=1)
    desk.run("connect", "claude")
    assert "condensate connect gemini" in desk.run("doctor")
    desk.run("doctor", "gemini", status=1)


def test_no_engine_at_all_is_a_fault(desk):
    (desk.bin / "claude").unlink()
    assert "None is connected" in desk.run("doctor", status=1)


def faults(desk, *names, **variables):
    return "\n".join(re.findall("FAULT.*", desk.run("doctor", *names, status=1, **variables)))


@pytest.mark.parametrize(
    ("key", "blocking", "allowing"),
    [
        pytest.param("allowedHttpHookUrls", [], ["http://127.0.0.1:*"], id="no-url"),
        pytest.param("allowedHttpHookUrls", ["http://127.0.0.1"], ["*/hooks/*"], id="other-url"),
        pytest.param(
            "httpHookAllowedEnvVars",
            ["CONDENSATE_OFF"],
            ["CONDENSATE_OFF", "CONDENSATE_SESSION", "CONDENSATE_NEVER_CONTINUE"],
            id="variables",
        ),
        pytest.param("strictPluginOnlyCustomization", True, False, id="all-locked"),
        pytest.param("strictPluginOnlyCustomization", ["hooks"], ["agents"], id="hooks-locked"),
    ],
)
def test_a_claude_code_policy_is_named_only_while_it_blocks(desk, key, blocking, allowing):
    desk.run("connect")
    claude.MANAGED_FOLDER.mkdir()
    policy = claude.MANAGED_FOLDER / "managed-settings.json"
    policy.write_text(json.dumps({key: blocking}))
    assert f'"{key}" in {policy}' in faults(desk)
    policy.write_text(json.dumps({key: allowing}))
    desk.run("doctor")


def test_claude_codes_lists_are_joined_and_only_an_administrator_locks(desk):
    desk.run("connect")
    own = {"allowedHttpHookUrls": ["http://*"], "strictPluginOnlyCustomization": True}
    edit(desk.user / SETTINGS, lambda settings: settings.update(own))
    claude.MANAGED_FOLDER.mkdir()
    (claude.MANAGED_FOLDER / "managed-settings.json").write_text('{"allowedHttpHookUrls": []}')
    desk.run("doctor")


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        pytest.param("codex", "requirements.toml", "allow_managed_hooks_only = true", id="managed"),
        pytest.param("codex", "requirements.toml", "[features]\nhooks = false", id="feature"),
        pytest.param("gemini", "settings.json", '{"hooksConfig": {"enabled": false}}', id="off"),
        pytest.param(
            "gemini",
            "system-defaults.json",
            '{"hooksConfig": {"disabled": ["condensate"]}}',
            id="disabled",
        ),
    ],
)
def test_a_system_wide_setting_against_hooks_is_named(desk, name, file, text):
    desk.run("connect", name)
    claude.MANAGED_FOLDER.mkdir()
    (claude.MANAGED_FOLDER / file).write_text(text)
    assert str(claude.MANAGED_FOLDER / file) in faults(desk, name)


@pytest.mark.parametrize(
    ("version", "settings", "named"),
    [("1.0.60", "{}", "this is 1.0.60"), ("1.0.102", '{"disableAllHooks": true}', "all hooks off")],
)
def test_a_copilot_that_would_not_hear_is_named(desk, version, settings, named):
    desk.install("copilot", script=f"echo 'GitHub Copilot CLI {version}.'")
    desk.run("connect")
    (desk.user / ".copilot/settings.json").write_text(settings)
    assert named in faults(desk, "copilot")


def test_copilots_settings_that_do_not_parse_are_named_and_left(desk):
    broken = desk.user / ".copilot/mcp-config.json"
    broken.parent.mkdir()
    broken.write_text('{"mcpServers": ')
    assert str(broken) in desk.run("connect", "copilot", status=1)
    assert (list(broken.parent.iterdir()), broken.read_text()) == ([broken], '{"mcpServers": ')


def test_it_gives_the_versions(desk, server):
    desk.install("claude", script="echo '2.1.358 (Claude Code)'")
    desk.run("connect")
    output = desk.run("doctor")
    assert server.call("/healthz")[1]["version"] == versions.own()
    assert output.startswith(f"Condensate {versions.own()}\n")
    assert f"Version {versions.own()} answers" in output
    assert "`claude` is version 2.1.358." in output


def test_a_server_that_tells_no_version_is_too_old(desk):
    class Released(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status": "ok"}')

    with http.server.HTTPServer(("127.0.0.1", 0), Released) as old:
        threading.Thread(target=old.serve_forever, args=(0.02,), daemon=True).start()
        found = faults(desk, CONDENSATE_URL=f"http://127.0.0.1:{old.server_port}")
        old.shutdown()
    assert "The server is older than this installation" in found


def test_a_joined_server_is_not_this_users_to_mend(desk, server):
    (desk.data / "while-joined").mkdir()
    (desk.data / "token").write_text("stale")
    assert f"`condensate connect --url {server.url}`" in faults(desk)
    with down() as port:
        (desk.data / "url").write_text(f"http://127.0.0.1:{port}")
        found = faults(desk)
    assert "tell whoever runs it" in found
    assert "condensate serve" not in found


def test_an_opencode_that_would_not_load_the_plugin_is_named(desk):
    desk.install("opencode", script="echo 1.2.0")
    desk.run("connect", "opencode")
    assert "opencode upgrade" in faults(desk, "opencode")
    desk.install("opencode", script="echo 1.19.5")
    assert "loads no plugin" in faults(desk, "opencode", OPENCODE_PURE="1")


def test_a_project_file_counts_once_it_parses_and_is_committed(desk, monkeypatch):
    def commit():
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
        for words in ("init", "add .", "commit -m change"):
            subprocess.run([*git, *words.split()], cwd=desk.project, check=True)

    desk.run("connect")
    file = desk.project / ".condensate.toml"
    file.write_text("[checks]\ntests = pytest\n")
    assert "is not committed" in faults(desk)
    commit()
    (desk.project / "src").mkdir()
    monkeypatch.chdir("src")
    assert re.fullmatch(r"FAULT As committed: .*line 2.*", faults(desk))
    file.write_text('[checks]\ntests = "pytest"\n')
    assert "count once they are committed" in desk.run("doctor", status=1)
    commit()
    assert "has the checks tests." in desk.run("doctor")
