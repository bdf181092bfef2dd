import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from guidance_core.doctor.engine import EngineReport
from guidance_core.engines.codex import doctor
from guidance_core.wiring import block, changes
from guidance_core.wiring.spec import TextBlock, WiringError
from guidance_site.cli.connect import command

TOKEN = "token-that-must-stay-private"
THEIRS = '# Mine\nmodel = "o3"  # fast\n\n[mcp_servers.db]\ncommand = "db"\n'
QUOTES_US = f'notes = """\n# {block.START}\n[mcp_servers.condensate]\n"""\n'
TRUST = '[projects."/p"]\ntrust_level = "trusted"\n'
END = f"# {block.END}\n"


@pytest.fixture(autouse=True)
def config(scratch_user, tmp_path):
    (tmp_path / "data/token").write_text(TOKEN)
    (scratch_user / ".codex").mkdir()
    return scratch_user / ".codex/config.toml"


def connect(*options, status=0):
    result = CliRunner().invoke(command, ["codex", *options], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(THEIRS, id="comments"),
        pytest.param(THEIRS.replace("\n", "\r\n"), id="crlf"),
        pytest.param(THEIRS.rstrip(), id="no-final-newline"),
        pytest.param(THEIRS.rstrip().replace("\n", "\r\n"), id="crlf-no-final-newline"),
        pytest.param("\ufeff" + THEIRS, id="bom"),
        pytest.param(QUOTES_US, id="our-lines-in-a-string"),
        pytest.param("[[hooks.A]]\n[[hooks.B]]\n[[hooks.A]]\n", id="interleaved-arrays"),
        pytest.param("", id="empty"),
        pytest.param("\n\n", id="blank"),
    ],
)
def test_removal_gives_back_the_original_bytes(config, tmp_path, text):
    target = tmp_path / "dotfile"
    target.write_bytes(text.encode())
    config.symlink_to(target)
    connect()
    connected = target.read_bytes()
    assert tomllib.loads(connected.decode("utf-8-sig"))["mcp_servers"]["condensate"]["args"]
    connect()
    assert target.read_bytes() == connected
    connect("--remove")
    assert (config.is_symlink(), target.read_bytes()) == (True, text.encode())


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["codex-home", "project"])
def test_new_files_hold_no_token_or_trust_and_go_again(tmp_path, monkeypatch, scope):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    folder = tmp_path / ("project/.codex" if scope else "elsewhere")
    connect(*scope)
    text = (folder / "hooks.json").read_text() + (folder / "config.toml").read_text()
    assert (TOKEN in text, "trust" in text.replace(str(tmp_path), "")) == (False, False)
    connect(*scope, "--remove")
    assert not folder.exists()


@pytest.mark.parametrize(
    ("replacement", "kept"),
    [
        pytest.param(TRUST + END, TRUST, id="inside"),
        pytest.param(END + TRUST, TRUST, id="after"),
        pytest.param(f"{END}# Why\n{TRUST}", f"# Why\n{TRUST}", id="comment-below-ours"),
        pytest.param(TRUST, TRUST, id="marker-lost"),
        pytest.param(END + "[mcp_servers.condensate.tools.x]\na = 1\n", "", id="about-our-server"),
    ],
)
def test_what_codex_adds_survives(config, replacement, kept):
    config.write_text(THEIRS)
    connect()
    rewritten = config.read_text().replace(END, replacement)
    config.write_text(rewritten)
    connect()
    assert config.read_text() == rewritten
    connect("--remove")
    assert config.read_text() == THEIRS + kept


def test_a_new_home_replaces_the_old(config, tmp_path, monkeypatch):
    connect()
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "moved"))
    connect()
    server = tomllib.loads(config.read_text())["mcp_servers"]["condensate"]
    assert server["args"][-1] == str(tmp_path / "moved")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        pytest.param("model = \n", "line 1", id="bad-toml"),
        pytest.param('[mcp_servers.condensate]\nurl = "x"\n', "did not write", id="name-taken"),
        pytest.param("mcp_servers = {}\n", "[mcp_servers.NAME]", id="inline-table"),
    ],
)
def test_a_file_that_cannot_take_our_table_is_left_untouched(config, text, fault):
    config.write_text(text)
    output = connect(status=1)
    assert str(config) in output
    assert fault in output
    assert (list(config.parent.iterdir()), config.read_text()) == ([config], text)


def test_a_block_that_lost_its_end_is_left_untouched(tmp_path):
    file = TextBlock(tmp_path / "plugin.js", "ours()\n", comment="//")
    changes.apply([changes.plan_connect(file, tmp_path)], tmp_path)
    file.path.write_text(file.path.read_text().replace(f"// {block.END}", "theirs()"))
    with pytest.raises(WiringError, match="is missing"):
        changes.plan_removal(file, tmp_path)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("[features]\nhooks = false\n", "runs no hooks"),
        ("enabled = false\n", "skips the MCP server"),
    ],
)
def test_a_switch_that_is_off_is_a_fault(config, line, fault):
    connect()
    assert fault not in " ".join(doctor.faults(Path.cwd(), EngineReport()))
    config.write_text(config.read_text() + line)
    assert fault in " ".join(doctor.faults(Path.cwd(), EngineReport()))
