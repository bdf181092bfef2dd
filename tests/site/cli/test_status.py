"""`status` and `profile` on a developer's machine, against a team's server."""

import json
import shutil
import socket
import subprocess

import pytest
from click.testing import CliRunner

from guidance_site.cli import main
from tests.e2e.rig import condensate_server
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop
from tests.site.cli.desk import Desk

pytestmark = [pytest.mark.process, pytest.mark.database]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with condensate_server(tmp_path_factory.mktemp("team")) as server:
        yield server


@pytest.fixture
def desk(team, tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    (desk.data / "while-joined").mkdir()
    (desk.data / "url").write_text(f"http://127.0.0.1:{team.port}")
    (desk.data / "token").write_text(team.token)
    return desk


def work(team, key, *events, **told):
    first = prompt("profile: bugfix") | {"condensate_introduction": told}
    for event in (first, *events, stop()):
        assert team.call("/hooks/condensate", event | {"session_id": key})[0] == 200


def test_it_gates_on_the_projects_latest_session_and_prefers_this_branch(team, desk):
    assert "no git repository" in desk.run("status", status=1)
    (desk.project / ".condensate.toml").write_text('name = "b&ng"')
    who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    for words in (("init", "-qb", "fix"), ("add", "."), (*who, "commit", "-qm", "a")):
        subprocess.run(["git", *words], check=True)
    assert 'no session of the project "b&ng"' in desk.run("status", status=1)
    work(team, "elsewhere", RED, EDIT, project="b&ng", branch="main")
    assert "missing: verified" in desk.run("status", status=3)
    work(team, "a/b?c", RED, EDIT, GREEN, project="b&ng", branch="fix")
    work(team, "later", EDIT, project="b&ng", branch="main")
    shown = desk.run("status")
    for words in ("a/b?c", "bugfix: proven", "tests: failed (1 failed)", "1 source edit", "http"):
        assert words in shown
    assert json.loads(desk.run("status", "later", "--json", status=3))["branch"] == "main"
    desk.run("status", status=3, CONDENSATE_SESSION="later")
    assert 'no session "nope"' in desk.run("status", "nope", status=1)
    desk.run("status", "", status=2)


def test_markdown_keeps_a_name_as_text(team, desk):
    work(team, "marked", project="<b>|[x](http://y)")
    assert r"\<b\>\|\[x\](http\://y)" in desk.run("status", "marked", "--markdown", status=3)


def test_the_status_line_is_one_line_whatever_happens_but_the_gate_fails(team, desk):
    def line(told, **variables):
        result = CliRunner().invoke(main, ["status", "--line"], input=told, env=variables)
        assert result.exit_code == 0
        return result.output

    work(team, "line", RED, EDIT)
    told = '{"session_id": "line"}'
    assert line(told) == "Condensate: bugfix, unproven (missing: verified), only seen\n"
    assert line("{") == line('{"session_id": "new"}') == "Condensate: no session yet\n"
    assert "Condensate: off" in line(told, CONDENSATE_TOKEN="wrong")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "Condensate: off" in line(told, CONDENSATE_URL=down)
        assert "No server answers" in desk.run("status", "line", status=1, CONDENSATE_URL=down)


@pytest.mark.parametrize("joined", [True, False])
def test_profile_reads_the_teams_server_and_writes_no_local_database(team, desk, joined):
    variables = {}
    if not joined:
        shutil.rmtree(desk.data)
        desk.data.mkdir()
        variables = {
            "CONDENSATE_URL": f"http://127.0.0.1:{team.port}",
            "CONDENSATE_TOKEN": team.token,
        }
    before = set(desk.data.iterdir())
    assert "bugfix" in desk.run("profile", "list", **variables)
    assert json.loads(desk.run("profile", "export", "Review", **variables))["id"] == "review"
    (desk.project / "p.json").write_text('{"id": "mine"}')
    assert "Nothing was imported" in desk.run("profile", "import", "p.json", status=1, **variables)
    assert set(desk.data.iterdir()) == before
