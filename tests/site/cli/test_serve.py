import json
import re
import socket
import stat
import time

import pytest

from tests.profiles.api.events import prompt, shell


def test_the_first_start_sets_everything_up(install):
    installation = install("sqlite")
    server = installation.serve()
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in server.home.iterdir()}
    assert stat.S_IMODE(server.home.stat().st_mode) == 0o700
    assert {modes[name] for name in ("token", "secret_key", "condensate.sqlite3")} == {0o600}
    link = re.search(r"/login/\S+", server.log.read_text())[0]
    assert [server.call(link)[0] for _ in range(2)] == [302, 403]
    assert server.call("/static/admin/css/base.css")[0] == 200
    assert server.call("/healthz", headers={"Host": "other.invalid"})[0] == 400
    second = installation.run("serve", "--port", str(server.port))
    assert second.returncode == 1
    assert f"Port {server.port} on 127.0.0.1 is in use" in second.stderr


def test_chunked_bodies_are_read_up_to_the_limit(installation):
    server = installation.serve()
    body = json.dumps(prompt("profile: review\n" + "x" * 3_000_000) | {"session_id": "é/ s"})
    assert server.call("/hooks/condensate", iter([body[:9].encode(), body[9:].encode()]))[0] == 200
    assert server.call("/api/sessions/%C3%A9/%20s")[1]["profile"] == "review"
    assert server.call("/hooks/condensate", iter([b" " * (32 * 2**20 + 1)]))[0] == 413


def test_switches_come_from_the_environment(installation):
    server = installation.serve(CONDENSATE_FIX_PROOF="off", CONDENSATE_BASH_OUTPUT_LINES="5")
    for event in (prompt("profile: bugfix"), shell("ls", "a\n" * 6)):
        server.call("/hooks/condensate", event | {"session_id": "s"})
    rows = server.call("/api/sessions/s/interventions")[1]["results"]
    assert [row["signal"] for row in rows] == ["mode_change", "bash_long_output"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CONDENSATE_CONSENT_TIER", "boss"),
        ("CONDENSATE_KEEP_GOING", "maybe"),
        ("CONDENSATE_BASH_OUTPUT_LINES", "0"),
        ("CONDENSATE_LEDGER_PATH", "{folder}"),
        ("CONDENSATE_PROFILES_PATH", "{folder}/corrupt"),
        ("CONDENSATE_HOME", "{folder}/corrupt"),
        ("CONDENSATE_RETENTION_DAYS", "99999999"),
        ("CONDENSATE_RATE_LIMIT", "-1"),
        ("CONDENSATE_LOG_FORMAT", "xml"),
        ("DATABASE_URL", "nonsense"),
        ("DATABASE_URL", "sqlite:///{folder}/corrupt"),
    ],
)
def test_a_bad_setting_is_named(installation, tmp_path, name, value):
    (tmp_path / "corrupt").write_text("{ cut short")
    result = installation.run("serve", "--port", "0", **{name: value.format(folder=tmp_path)})
    assert result.returncode == 1
    assert name in result.stderr
    assert "Traceback" not in result.stderr
    assert (tmp_path / "corrupt").read_text() == "{ cut short"


@pytest.mark.parametrize("junk", [b"\xff\xfe", b"two\nlines"], ids=["binary", "two-lines"])
def test_the_first_start_replaces_a_token_that_no_client_could_send(installation, junk):
    installation.home.mkdir()
    (installation.home / "token").write_bytes(junk)
    assert installation.serve().call("/api/engines")[0] == 200


@pytest.mark.parametrize("junk", [b"\xff\xfe", b"\n"], ids=["binary", "empty"])
def test_a_damaged_key_file_is_named(installation, junk):
    installation.home.mkdir()
    (installation.home / "secret_key").write_bytes(junk)
    assert "secret_key holds no key" in installation.run("serve", "--port", "0").stderr


def test_proof_survives_compaction_and_a_killed_server(installation):
    def send(name, **fields):
        event = {"session_id": "s", "hook_event_name": name, **fields}
        return server.call("/hooks/claude", event)[1]

    server = installation.serve()
    token = server.token
    tests = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
    send("UserPromptSubmit", prompt="profile: bugfix\nFix it.")
    send("PostToolUseFailure", **tests, error="Exit code 1\n1 failed in 0.1s")
    send("PostToolUse", tool_name="Edit", tool_input={"file_path": "src/app.py"})
    send("SessionStart", source="compact")
    assert send("Stop", last_assistant_message="Fixed.")["decision"] == "block"
    send("PostToolUse", **tests, tool_response={"stdout": "1 passed in 0.1s"})

    server.process.kill()
    wait_until_closed(server.port)
    installation.serve(server.port)

    assert server.token == token
    send("SessionStart", source="resume")
    assert send("Stop", last_assistant_message="Fixed.") == {}
    assert server.call("/api/sessions/s")[1]["proof"] == "proven"


def wait_until_closed(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.05)
    pytest.fail("The worker outlived its server.")


def test_the_profiles_file_outlives_the_database(install, tmp_path):
    installation = install("sqlite")
    mirrored = {"CONDENSATE_PROFILES_PATH": str(tmp_path / "profiles.json")}
    server = installation.serve(**mirrored)
    server.call("/api/set_mode", {"session": "s", "profile": "review"})
    server.stop()
    for path in server.home.glob("condensate.sqlite3*"):
        path.unlink()
    installation.serve(**mirrored)
    assert server.call("/api/sessions/s")[1]["profile"] == "review"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("login", "CONDENSATE_HOME"),
        ("doctor", "CONDENSATE_HOME"),
        ("threads", "CONDENSATE_HOME"),
        ("login", "CONDENSATE_LEDGER_PATH"),
        ("service", "CONDENSATE_LEDGER_PATH"),
        ("replay", "CODEX_HOME"),
    ],
)
def test_a_path_in_the_home_of_no_user_is_named(installation, command, name):
    result = installation.run(command, **{name: "~no-such-user/data"})
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: {name} starts with '~no-such-user'")
