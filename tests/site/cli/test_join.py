"""`connect --url` and `--leave`, against a real server."""

import contextlib
import os
import stat
import subprocess
import termios

import pytest
from click.testing import CliRunner

from guidance_core.lib import home
from guidance_core.wiring import joining
from guidance_site.cli import main
from tests.core.wiring.test_connect import snapshot
from tests.host.waiting import until
from tests.server import COMMAND, Installation
from tests.site.cli.desk import Desk


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    server = Installation(tmp_path_factory.mktemp("team")).serve()
    yield server
    server.stop()


@pytest.fixture
def desk(team, tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    desk.install("claude", "codex")
    return desk


def join(url, typed, *more, status=0):
    result = CliRunner().invoke(
        main, ["connect", "--url", url, *more], input=typed, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("typed", ["{}\n", "\ufeff {}\r\n", '"Bearer {}"'])
def test_one_command_joins_from_a_fresh_home(desk, team, typed):
    desk.data.rmdir()
    assert team.token not in join(f"{team.url}/", typed.format(team.token))
    assert (home.joined_url(), home.client_token()) == (team.url, team.token)
    assert stat.S_IMODE((desk.data / "token").stat().st_mode) == 0o600
    assert "A test event went through" in desk.run("doctor", "claude")


def test_a_token_from_the_variable_is_not_needed_there_again(desk, team):
    desk.run("connect", "--url", team.url, CONDENSATE_TOKEN=team.token)
    assert home.client_token() == team.token
    assert "A test event went through" in desk.run("doctor", "claude")


@pytest.mark.parametrize(
    ("url", "typed", "cause"),
    [
        ("{}", "wrong\n", "refuses that token"),
        ("{}", "", "No token was given"),
        ("{}", "x" * 5000, "That is no token"),
        ("{}/admin/", "t", "leave out any page's path"),
        ("{}?token=1", "t", "no password or query"),
        ("127.0.0.1", "t", "takes an address like"),
        ("", "t", "takes an address like"),
    ],
)
def test_a_bad_address_or_token_changes_nothing(desk, team, url, typed, cause):
    before = snapshot(desk.data.parent)
    assert cause in join(url.format(team.url), typed, status=1)
    assert snapshot(desk.data.parent) == before


def test_plain_http_to_another_machine_is_warned_of(desk, team, monkeypatch):
    assert "plain http" not in join(team.url, team.token)
    monkeypatch.setattr(joining, "is_loopback", lambda host: False)
    assert "plain http" in join(team.url, team.token)
    assert not joining.is_in_the_clear("https://condensate.example.com")


def test_every_connected_engine_follows_and_leaving_restores_all(desk, team):
    desk.run("connect")
    before = snapshot(desk.data.parent)
    join(team.url, team.token, "claude")
    join(team.url, team.token, "claude")
    assert team.url in (desk.user / ".claude/settings.json").read_text()
    desk.run("connect", "--leave")
    assert snapshot(desk.data.parent) == before
    assert "has joined no server" in desk.run("connect", "--leave", status=1)


def test_a_local_server_keeps_its_own_address_and_token(team, tmp_path, monkeypatch):
    own = Installation(tmp_path / "own")
    own.copy_database()
    monkeypatch.setenv("CONDENSATE_HOME", str(own.home))
    joining.join(team.url, team.token)
    try:
        own.start()
        until(home.saved_url)
        assert (home.server_url(), home.client_token()) == (team.url, team.token)
        assert home.saved_token() not in ("", team.token)
        assert home.saved_url() in own.run("login").stdout
        assert "connect --leave" in until(own.log.read_text)
    finally:
        own.stop()


def test_the_first_serve_accepts_the_token_that_connect_made(tmp_path):
    own = Installation(tmp_path / "own")
    assert own.run("connect", "claude", HOME=str(tmp_path), CLAUDE_CONFIG_DIR="").returncode == 0
    try:
        own.serve()
        assert f"Bearer {own.token}" in (tmp_path / ".claude/settings.json").read_text()
        assert own.call("/api/engines")[0] == 200
    finally:
        own.stop()


def test_the_token_is_not_shown_as_it_is_typed(desk, team):
    keyboard, terminal = os.openpty()
    argv = [*COMMAND, "connect", "claude", "--url", team.url]
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(argv, start_new_session=True, **ends) as command:
        os.close(terminal)
        screen = b""
        while b"Your token" not in screen:
            screen += os.read(keyboard, 4096)
        until(lambda: not termios.tcgetattr(keyboard)[3] & termios.ECHO)
        os.write(keyboard, team.token.encode() + b"\n")
        with contextlib.suppress(OSError):
            while more := os.read(keyboard, 4096):
                screen += more
    os.close(keyboard)
    assert (command.returncode, home.client_token()) == (0, team.token)
    assert team.token.encode() not in screen
