import pytest

from guidance_core.wiring.known import WIRINGS
from tests.site.cli.desk import Desk

TOKEN = "token-that-must-stay-private"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    (desk.data / "token").write_text(TOKEN)
    return desk


def test_it_connects_only_what_is_installed(desk):
    desk.install("gemini")
    assert "Gemini CLI is connected" in desk.run("connect")
    assert [path.name for path in desk.user.iterdir()] == [".gemini"]


def test_it_says_when_nothing_is_installed(desk):
    assert "No engine is installed" in desk.run("connect", status=1)


def test_it_goes_on_past_a_bad_file(desk):
    desk.install("claude", "gemini")
    (desk.user / ".claude.json").write_text("{oops")
    output = desk.run("connect", status=1)
    assert f"{desk.user / '.claude.json'}: not valid JSON" in output
    assert "Gemini CLI is connected" in output
    assert not (desk.user / ".claude").exists()


@pytest.mark.parametrize(
    "scope", [pytest.param([], id="user"), pytest.param(["--project"], id="project")]
)
def test_remove_finds_engines_that_have_since_been_uninstalled(desk, scope):
    for name in WIRINGS:
        desk.run("connect", name, *scope)
    assert desk.run("connect", "--remove", *scope).count("is disconnected") == len(WIRINGS)
    assert [*desk.user.iterdir(), *desk.project.iterdir()] == []
    assert "No engine is connected" in desk.run("connect", "--remove", *scope)


@pytest.mark.parametrize("name", WIRINGS)
def test_its_advice_is_for_the_engine_at_hand(desk, name):
    output = desk.run("connect", name)
    assert ("Your token is in" in output) == (name == "claude")
    assert WIRINGS[name].user_step in output
    assert TOKEN not in output
