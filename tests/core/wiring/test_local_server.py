"""The server that a hook starts, with real processes."""

import ast
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guidance_core.hook import local_server
from guidance_core.wiring.spec import Server
from tests.core.wiring.test_forward import OK, answering
from tests.core.wiring.test_session_start import REPOSITORY, event, handler, line_of
from tests.host.waiting import until
from tests.server import Installation

pytestmark = pytest.mark.process


class Laptop(Installation):
    """Its home remembers a free port."""

    def __init__(self, folder):
        super().__init__(folder, "")
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home.mkdir()
        (self.home / "url").write_text(f"http://127.0.0.1:{self.port}")
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "CONDENSATE_HOME": str(self.home)}

    def shell(self, command, body, **env):
        done = subprocess.run(
            command, shell=True, input=body, env=self.env | env, capture_output=True, timeout=90
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def begin(self, engine="claude", session="s", **env):
        body = event(self.folder, session_id=session)
        return self.shell(handler(engine, self.home)["command"], body, **env)

    def prompt(self):
        body = event(self.folder, hook_event_name="UserPromptSubmit", prompt="profile: bugfix")
        return self.shell(Server("", self.home).forwarder("claude", "prompt"), body)

    def knows(self, session):
        self.token = (self.home / "token").read_text().strip()
        return self.call(f"/api/sessions/{session}")[0] == 200

    def pid(self):
        """Of the home's server, if one lives."""
        is_alive = local_server.is_alive(str(self.home))
        return is_alive and json.loads((self.home / "server.lock").read_text())["pid"]

    def has_tried(self):
        return (self.home / local_server.LOG).exists()


@pytest.fixture
def laptop(tmp_path):
    laptop = Laptop(tmp_path)
    yield laptop
    laptop.stop()
    local_server.stop(str(laptop.home))


def test_a_start_makes_the_server_and_a_prompt_makes_it_again(laptop, tmp_path):
    assert b"guidance is off" not in laptop.begin(DATABASE_URL=f"sqlite:///{tmp_path}/theirs.db")
    assert laptop.knows("s")
    assert not (tmp_path / "theirs.db").exists()
    first = laptop.pid()
    laptop.begin()
    assert f"process {first}" in laptop.run("serve", "--stop").stdout
    assert "No server" in laptop.run("serve", "--stop").stdout
    assert b"Show the failure first" in laptop.prompt()
    assert laptop.pid() not in (False, first)
    assert "/login/" not in (laptop.home / local_server.LOG).read_text()


def test_two_starts_and_a_bridge_together_make_one_server(laptop):
    words = Server("", laptop.home).bridge_words()
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    with ThreadPoolExecutor() as pool:
        pong = pool.submit(subprocess.check_output, words, input=ping, env=laptop.env)
        list(pool.map(laptop.begin, ["claude", "codex"], ["a", "b"]))
    assert json.loads(pong.result())["result"] == {}
    assert laptop.knows("a") and laptop.knows("b")
    assert "in use" not in (laptop.home / local_server.LOG).read_text()


@pytest.mark.parametrize("by_hook", [True, False], ids=["a-hooks", "a-persons"])
def test_an_upgrade_replaces_only_a_hooks_server(laptop, tmp_path, by_hook):
    """The installation's record is a copy, so that the test can replace it."""
    record = tmp_path / "site/condensate_guidance-0.4.0.dist-info"
    record.mkdir(parents=True)
    (record / "RECORD").write_text(f"{record.name}/METADATA,,\n")
    (record / "METADATA").write_text("Name: condensate-guidance\nVersion: 0.4.0\n")
    script = tmp_path / "site/condensate"
    script.write_text(
        f'#!/bin/sh\nPYTHONPATH="{record.parent}" exec "{sys.executable}" -m guidance_site "$@"\n'
    )
    script.chmod(0o755)
    laptop.env |= plugin(tmp_path) | {"PATH": f"{script.parent}:/usr/bin:/bin"}
    if by_hook:
        laptop.begin("plugin")
    else:
        laptop.process = subprocess.Popen(
            [script, "serve", "--port", str(laptop.port)], env=laptop.env, stdout=subprocess.DEVNULL
        )
        until(lambda: laptop.begin(CONDENSATE_URL=f"http://127.0.0.1:{laptop.port}") == b"{}")
    old = laptop.pid()
    laptop.begin()
    assert old and laptop.pid() == old
    shutil.copy(record / "METADATA", record / "new")
    (record / "new").replace(record / "METADATA")
    laptop.begin(session="later")
    assert laptop.knows("later")
    assert (laptop.pid() != old) == by_hook


@pytest.mark.parametrize("why", ["joined", "named", "off"])
def test_nothing_starts_for_agents_that_report_elsewhere(laptop, why):
    if why == "joined":
        (laptop.home / local_server.JOINED).mkdir()
    elif why == "named":
        laptop.env["CONDENSATE_URL"] = (laptop.home / "url").read_text()
    else:
        laptop.env["CONDENSATE_OFF"] = "1"
    assert (b"does not answer" in laptop.begin()) == (why != "off")
    assert laptop.prompt() == b""
    assert not laptop.has_tried()


@pytest.mark.parametrize("why", ["behind-a-proxy", "postgresql"])
def test_a_shared_server_is_not_replaced_by_a_local_one(laptop, request, why):
    if why == "postgresql":
        laptop.serve(DATABASE_URL=request.getfixturevalue("cluster").new_database())
    else:
        laptop.serve(CONDENSATE_PUBLIC_URL="https://condensate.example.com")
    laptop.stop()
    assert "Run `condensate serve`" in line_of(laptop.begin())
    assert laptop.prompt() == b""
    assert not laptop.has_tried()


def test_a_second_serve_leaves_the_first_its_clients(laptop):
    laptop.begin()
    first, url = laptop.pid(), (laptop.home / "url").read_text()
    assert "serve --stop" in laptop.run("serve", "--port", laptop.port).stderr
    laptop.start()
    until(lambda: "stay with this home's first server" in laptop.log.read_text())
    assert (laptop.pid(), (laptop.home / "url").read_text()) == (first, url)


@pytest.mark.parametrize("page", [b"<html>Shop</html>", b'{"version": "2.1"}'])
def test_another_program_on_the_port_is_named_and_gets_no_token(laptop, page):
    (laptop.home / "token").write_text("hush")
    words = Server("", laptop.home).bridge_words()
    with answering([OK + b"\r\n" + page]) as (url, requests):
        (laptop.home / "url").write_text(url)
        assert f"Another program holds the port of {url}." in line_of(laptop.begin())
        assert b"error" in subprocess.check_output(words, input=b'{"id": 1}\n', env=laptop.env)
    assert "/healthz" in str(requests)
    assert "hush" not in str(requests)
    assert not laptop.has_tried()


def test_a_server_that_cannot_start_is_named_with_its_log(laptop):
    log = laptop.home / local_server.LOG
    assert line_of(laptop.begin(CONDENSATE_LOG_FORMAT="xml")).endswith(f"See {log}.")
    assert "CONDENSATE_LOG_FORMAT" in log.read_text()


def plugin(folder):
    """Installed as Claude Code does it, with copies in place of the links."""
    return {"CLAUDE_PLUGIN_ROOT": str(shutil.copytree(REPOSITORY / "plugin", folder / "plugin"))}


@pytest.mark.parametrize("way", ["remembered", "on-path"])
def test_the_plugin_starts_the_server_once_it_can_find_us(laptop, tmp_path, way):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    laptop.env |= plugin(tmp_path) | {"PATH": str(tmp_path / "bin")}
    assert "No server answers" in line_of(laptop.begin("plugin"))
    if way == "remembered":
        assert laptop.run("connect", "gemini").returncode == 0
    else:
        (tmp_path / "bin/condensate").symlink_to(Path(sys.executable).with_name("condensate"))
    laptop.begin("plugin")
    assert laptop.knows("s")


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("plugin/*.py")), ids=lambda path: path.name)
def test_the_plugin_has_the_syntax_of_python_3_8(path):
    assert ast.parse(path.read_text(), feature_version=(3, 8)).body


@pytest.mark.parametrize("by_hook", [True, False], ids=["a-hooks", "a-persons"])
def test_installing_the_service_ends_only_a_hooks_server(laptop, tmp_path, by_hook):
    (tmp_path / "bin").mkdir()
    for manager in ("systemctl", "launchctl"):
        (tmp_path / "bin" / manager).symlink_to(shutil.which("true"))
    laptop.begin() if by_hook else laptop.serve()
    assert laptop.pid()
    assert laptop.run("service", "--install", PATH=os.fspath(tmp_path / "bin")).returncode == 0
    assert bool(laptop.pid()) != by_hook


def test_doctor_starts_the_server_of_a_connected_home(laptop):
    laptop.run("connect", "claude")
    report = laptop.run("doctor", "claude")
    assert "The server was started" in report.stdout
    assert report.returncode == 0, report.stdout
