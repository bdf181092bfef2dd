import os
import subprocess

import pytest
from click.testing import CliRunner

from guidance_core.doctor.project import examine_project
from guidance_core.engines import ENGINES
from guidance_core.leave import Leave
from guidance_core.verify.git import clone_of
from guidance_site.cli import main
from host_app.threads import Thread
from tests.core.wiring.test_connect import snapshot
from tests.core.wiring.test_session_start import commit, git
from tests.server import COMMAND
from tests.site.cli.desk import Desk

MARKS = [mark for engine in ENGINES.values() for mark in engine.marks]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    for name in [*MARKS, *os.environ]:
        if name.startswith(tuple(mark.rstrip("*") for mark in MARKS)):
            monkeypatch.delenv(name, raising=False)
    git(desk.project, "init", "-q")
    commit(desk.project, b'[checks]\ntests = "make test"\n')
    return desk


def allowed(desk, folder=None):
    return Leave(desk.data, clone_of(folder or desk.project)).commands()


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("n\n", 1), ("\n", 1), ("", 1)])
def test_it_shows_the_commands_and_asks(desk, typed, status):
    result = CliRunner().invoke(main, ["allow"], input=typed)
    assert "\n  make test\n" in result.output
    assert (result.exit_code, allowed(desk)) == (status, None if status else ["make test"])


def test_leave_covers_the_worktrees_of_one_clone_until_it_is_revoked(desk, tmp_path):
    git(desk.project, "worktree", "add", "-q", tmp_path / "worktree")
    git(tmp_path, "clone", "-q", desk.project, "clone")
    before = snapshot(desk.project)
    desk.run("allow", "--yes")
    assert snapshot(desk.project) == before
    assert allowed(desk, tmp_path / "worktree") == ["make test"]
    assert allowed(desk, tmp_path / "clone") is None
    assert "any more" in desk.run("allow", "--revoke", CLAUDECODE="1")
    assert allowed(desk) is None


@pytest.mark.parametrize("mark", MARKS)
def test_an_engines_shell_cannot_give_it(desk, mark):
    assert "Only a person" in desk.run("allow", "--yes", status=1, **{mark.replace("*", "X"): "1"})
    assert allowed(desk) is None


@pytest.mark.parametrize("name", ["", "nightly"])
def test_the_built_in_loops_shell_cannot_give_it(desk, name):
    thread = Thread(agent="condensate", cwd=str(desk.project), session_name=name)
    thread.save()
    session = {"CONDENSATE_SESSION": thread.session}
    assert "Only a person" in desk.run("allow", "--yes", status=1, **session)
    desk.run("allow", "--yes", CONDENSATE_SESSION="my-own-name")


def test_a_home_inside_the_repository_keeps_no_leave(desk):
    inside = str(desk.project / "home")
    assert "inside this repository" in desk.run("allow", "--yes", status=1, CONDENSATE_HOME=inside)


def test_init_offers_it_at_a_terminal(desk):
    (desk.project / ".condensate.toml").unlink()
    (desk.project / "go.mod").write_text("module shop\n")
    (desk.project / "shop_test.go").write_text("package shop\n")
    assert "condensate allow" in desk.run("init")
    assert allowed(desk) is None
    (desk.project / ".condensate.toml").unlink()
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    subprocess.run([*COMMAND, "init"], stdin=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "go test ./..." in allowed(desk)


def test_doctor_says_whether_the_clone_has_leave(desk):
    assert "has no leave" in examine_project(desk.project).facts[-1]
    desk.run("allow", "--yes")
    assert "has leave" in examine_project(desk.project).facts[-1]
    commit(desk.project, b'[checks]\ntests = "make all"\n')
    assert "for other commands" in examine_project(desk.project).facts[-1]
