import os
import plistlib
import stat
import subprocess
import sys

import pytest

from guidance_site.upkeep import login_service
from tests import needs
from tests.site.cli.desk import Desk

SECRET = 'postgres://me:hu"sh$hush\\@127.0.0.1/db'
UNIT = ".config/systemd/user/condensate.service"
AGENT = "Library/LaunchAgents/local.condensate.plist"
managers = pytest.mark.parametrize("manager", [login_service.Systemd, login_service.Launchd])


@pytest.fixture
def manager():
    return login_service.Systemd


@pytest.fixture
def analyze():
    return needs.program("systemd-analyze")


@pytest.fixture
def desk(tmp_path, monkeypatch, manager):
    desk = Desk(tmp_path, monkeypatch)
    desk.install("systemctl", "launchctl", script='echo "$*" >> calls')
    monkeypatch.setattr(login_service, "manager", manager)
    return desk


def calls(desk):
    return (desk.project / "calls").read_text().splitlines()


@managers
def test_printing_changes_nothing_and_shows_only_the_servers_plain_settings(desk):
    hidden = {"DATABASE_URL": SECRET, "CONDENSATE_TOKEN": "hush", "CONDENSATE_SESSION": "hush"}
    output = desk.run("service", CONDENSATE_LEDGER_PATH="rows.jsonl", **hidden)
    assert str(desk.project / "rows.jsonl") in output
    assert "Not shown: DATABASE_URL." in output
    assert "hush" not in output
    assert [*desk.user.iterdir(), *desk.data.iterdir(), *desk.project.iterdir()] == []


def test_systemd_leaves_agents_running_when_it_stops_the_server(desk):
    assert "KillMode=process" in desk.run("service").splitlines()


def test_systemd_gets_secrets_from_a_private_file(desk):
    desk.run("service", "--install", DATABASE_URL=SECRET)
    secrets = desk.data / "service.env"
    assert stat.S_IMODE(secrets.stat().st_mode) == 0o600
    # systemd reads a double-quoted value as a shell does.
    read = ["sh", "-c", '. "$0"; printf %s "$DATABASE_URL"', secrets]
    assert subprocess.check_output(read, text=True) == SECRET
    assert "hush" not in (desk.user / UNIT).read_text()
    assert [call.split()[1] for call in calls(desk)] == ["daemon-reload", "enable", "restart"]
    desk.run("service", "--install")
    assert not secrets.exists()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("plain", id="plain"),
        pytest.param("my 100%h $HOME é", id="space-specifier-variable"),
        pytest.param('it\'s "odd" \\ [1]', id="quotes-and-backslash"),
    ],
)
def test_systemd_accepts_the_unit(analyze, desk, monkeypatch, name):
    folder = desk.project / name
    folder.mkdir()
    (folder / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    desk.run("service", "--install", CONDENSATE_HOME=str(folder), DATABASE_URL=SECRET)
    verify = [analyze, "verify", "--man=no", desk.user / UNIT]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    dump = subprocess.check_output(verify, text=True, env={"SYSTEMD_LOG_LEVEL": "debug"})
    assert f"Environment: CONDENSATE_HOME={folder}\n" in dump


@pytest.mark.parametrize("manager", [login_service.Launchd])
def test_the_launchd_agent_is_private_and_its_command_serves(desk, installation):
    port = installation.serve().port
    installation.stop()
    (desk.data / "url").write_text(installation.url)
    desk.run("service", "--install", CONDENSATE_SECRET_KEY="<hush&>" * 8)
    path = desk.user / AGENT
    agent = plistlib.loads(path.read_bytes())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert agent["EnvironmentVariables"]["CONDENSATE_SECRET_KEY"] == "<hush&>" * 8
    assert agent["StandardOutPath"] == os.devnull
    assert calls(desk) == [f"bootstrap gui/{os.getuid()} {path}"]
    with subprocess.Popen(
        agent["ProgramArguments"],
        env=agent["EnvironmentVariables"],
        cwd="/",
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        first_line = server.stdout.readline()
        server.kill()
    assert f"serving on http://127.0.0.1:{port}, with its files in {desk.data}" in first_line


@managers
def test_remove_stops_it_and_leaves_no_file(desk, manager):
    desk.run("service", "--install", DATABASE_URL=SECRET)
    desk.run("service", "--remove")
    assert calls(desk)[-1] == " ".join(manager().stop())
    assert [path for path in [*desk.user.rglob("*"), *desk.data.iterdir()] if path.is_file()] == []
    assert "was not installed" in desk.run("service", "--remove")


def test_a_failed_start_is_named(desk):
    desk.install("systemctl", script="echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus" in desk.run("service", "--install", status=1)


def test_with_no_init_system_nothing_is_written(desk):
    (desk.bin / "systemctl").unlink()
    assert "systemctl is not on PATH" in desk.run("service", "--install", status=1)
    assert list(desk.user.iterdir()) == []


def test_a_line_break_cannot_add_to_the_unit(desk):
    assert "CONDENSATE_HEAVY_GATE" in desk.run("service", status=1, CONDENSATE_HEAVY_GATE="a\nb")
