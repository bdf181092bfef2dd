import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from guidance_core.engines.claude import wiring as claude
from guidance_core.wiring import merge, spec
from guidance_core.wiring.jsonc import Document
from guidance_site.cli.connect import command

TOKEN = "token-that-must-stay-private"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./audit.sh"}]}
THEIRS = {"model": "opus", "hooks": {"Stop": [THEIR_HOOK]}, "mcpServers": {"db": {"command": "x"}}}
INDENTED = json.dumps(THEIRS, indent=2) + "\n"
SETTINGS, MCP = ".claude/settings.json", ".claude.json"


@pytest.fixture(autouse=True)
def user(scratch_user, tmp_path):
    (tmp_path / "data/token").write_text(TOKEN + "\n")
    return scratch_user


def connect(*options, status=0):
    result = CliRunner().invoke(command, ["claude", *options], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(0o644)


def read(path):
    return Document(path.read_bytes().decode()).value


def snapshot(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(INDENTED, id="indented"),
        pytest.param(json.dumps(THEIRS, indent="\t"), id="tabs-and-no-final-newline"),
        pytest.param(json.dumps(THEIRS, separators=(",", ":")), id="one-line"),
        pytest.param(INDENTED.replace("\n", "\r\n"), id="crlf"),
        pytest.param("\ufeff" + INDENTED, id="byte-order-mark"),
        pytest.param('// mine\n{\n  "a": 1 // "hooks": {\n  /* }, */\n}\n', id="comments"),
        pytest.param("{ // to come\r\n}", id="only-a-comment"),
        pytest.param('{"a": 1 /* b */ }', id="comment-in-one-line"),
        pytest.param('{"a": "http://x/*\\"", "é": "\\u00e9", "n": 1.50}', id="lookalikes"),
        pytest.param('{"hooks": {"Stop": [ ]}, "mcpServers": {\n}}', id="empty-containers"),
        pytest.param('{"hooks": {}, "hooks": {"Stop": []}}', id="repeated-key"),
        pytest.param("{ }", id="empty-object"),
        pytest.param("", id="empty-file"),
        pytest.param("\ufeff\r\n", id="blank-file"),
    ],
)
def test_remove_gives_back_the_original_bytes_and_mode(user, text):
    write(user / SETTINGS, text)
    write(user / MCP, text)
    original = snapshot(user)
    connect()
    assert set(read(user / SETTINGS)["hooks"]) == set(claude.hooks(spec.Server("", user)))
    assert read(user / MCP)["mcpServers"]["condensate"]["args"][2] == str(spec.MCP_BRIDGE)
    connected = snapshot(user)
    assert "already connected" in connect()
    assert snapshot(user) == connected
    connect("--remove")
    assert snapshot(user) == original


VALUES = st.recursive(
    st.none() | st.integers() | st.text(alphabet='/*"\\,{}[] a\n'),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab/"), inner, max_size=2),
    max_leaves=4,
)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", " // a, }\n", "/* ] */", "\n\n"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(other=VALUES, groups=st.lists(st.just(THEIR_HOOK), max_size=2), data=st.data())
def test_any_layout_is_merged_and_restored(other, groups, data):
    pieces = json.JSONEncoder(indent=0).iterencode({"hooks": {"Stop": groups}, "other": other})
    text = "".join(piece + data.draw(GAPS) for piece in pieces)
    [ours] = claude.hooks(spec.Server("http://127.0.0.1:1", Path("data")))["Stop"]
    wanted = spec.SettingsFile(Path(), hooks={"Stop": [ours], "SessionStart": [ours]})
    merged, empties = merge.add(Document(text), wanted)
    assert merged.value == {
        "hooks": {"Stop": [*groups, ours], "SessionStart": [ours]},
        "other": other,
    }
    assert merge.remove(merged, empties).text == text


def test_additions_follow_the_files_own_layout(user):
    write(user / SETTINGS, json.dumps(THEIRS, indent=4).replace("\n", "\r\n"))
    connect()
    merged = read(user / SETTINGS)
    assert merged["hooks"]["Stop"][0] == THEIR_HOOK
    expected = json.dumps(merged, indent=4).replace("\n", "\r\n")
    assert (user / SETTINGS).read_bytes().decode() == expected


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["user", "project"])
def test_remove_deletes_the_files_and_folders_that_connect_made(user, scope):
    connect(*scope)
    connect(*scope, "--remove")
    assert snapshot(user) == snapshot(Path.cwd()) == {}
    assert "was not connected" in connect(*scope, "--remove")


def test_remove_keeps_what_was_added_since(user):
    connect()
    changed = read(user / SETTINGS) | {"model": "opus"}
    changed["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    write(user / SETTINGS, json.dumps(changed))
    connect("--remove")
    assert read(user / SETTINGS) == {
        "hooks": {"Stop": [{"hooks": THEIR_HOOK["hooks"]}]},
        "model": "opus",
    }


def test_a_new_address_replaces_the_old_one_and_can_still_be_undone(user, monkeypatch):
    write(user / SETTINGS, INDENTED)
    original = snapshot(user)
    connect()
    monkeypatch.setenv("CONDENSATE_URL", "http://127.0.0.1:9000/")
    connect()
    [ours] = read(user / SETTINGS)["hooks"]["PreToolUse"]
    assert ours["hooks"][0]["url"] == "http://127.0.0.1:9000/hooks/claude"
    connect("--remove")
    assert snapshot(user) == original


def test_a_symbolic_link_stays_one(user):
    write(user / "dotfiles/mcp.json", INDENTED)
    (user / MCP).symlink_to("dotfiles/mcp.json")
    original = snapshot(user)
    connect()
    assert "condensate" in read(user / "dotfiles/mcp.json")["mcpServers"]
    connect("--remove")
    assert snapshot(user) == original


def holding_the_token(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return [path for path in files if TOKEN.encode() in path.read_bytes()]


@pytest.mark.parametrize("link", [".claude", SETTINGS])
@pytest.mark.parametrize("state", ["untracked", "tracked", "tracked-and-ignored", "ignored"])
def test_no_token_goes_where_git_would_take_it(user, tmp_path, link, state):
    dotfiles = tmp_path / "dotfiles"
    subprocess.run(["git", "init", "-q", dotfiles], check=True)
    write(dotfiles / SETTINGS, INDENTED)
    (user / link).parent.mkdir(exist_ok=True)
    (user / link).symlink_to(dotfiles / link)
    if state.startswith("tracked"):
        subprocess.run(["git", "add", "."], cwd=dotfiles, check=True)
    if state.endswith("ignored"):
        write(dotfiles / ".gitignore", "settings.json\n")
    connect()
    assert holding_the_token(dotfiles) == [dotfiles / SETTINGS] * (state == "ignored")
    assert "PreToolUse" in read(dotfiles / SETTINGS)["hooks"]


def test_the_token_is_in_one_private_file_and_not_on_screen(user):
    write(user / SETTINGS, '{"env": {"KEY": "their-secret"}}')
    output = connect()
    assert holding_the_token(user) == [user / SETTINGS]
    assert stat.S_IMODE((user / SETTINGS).stat().st_mode) == 0o600
    assert f"Your token is in {user / SETTINGS}" in output
    output += connect("--remove")
    assert "/hooks/claude" in output
    assert TOKEN not in output
    assert "their-secret" not in output


def test_a_project_gets_no_token(user):
    connect("--project")
    for path in (Path(SETTINGS), Path(".mcp.json")):
        assert "profiles_app/" in path.read_text()
        assert TOKEN not in path.read_text()
    assert snapshot(user) == {}


def test_it_warns_that_claude_code_skips_a_file_with_comments(user):
    assert "comments" not in connect().replace(str(user.parent), "")
    write(user / SETTINGS, "// mine\n{}")
    assert f"skips {user / SETTINGS}" in connect()


def test_connecting_both_scopes_warns_of_doubled_events():
    assert "twice" not in connect()
    assert "twice" in connect("--project")


def test_before_the_first_serve_it_writes_the_same_hooks(user, tmp_path):
    connect()
    after_serve = (user / SETTINGS).read_text()
    (tmp_path / "data/token").unlink()
    assert "The first session starts the server" in connect()
    made = (tmp_path / "data/token").read_text().strip()
    assert (user / SETTINGS).read_text() == after_serve.replace(TOKEN, made)


def test_claude_config_dir_holds_both_files(user, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / "work"))
    connect()
    found = {path.name for path in (user / "work").iterdir()}
    assert found == {"settings.json", ".claude.json", "commands"}


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        pytest.param(MCP, '{\n  "a": 1\n  "b": 2}', "line 3, column 3", id="missing-comma"),
        pytest.param(SETTINGS, '{"a": 1,}', "not valid JSON", id="trailing-comma"),
        pytest.param(SETTINGS, "{} /* open", "not valid JSON", id="open-comment"),
        pytest.param(MCP, "[]", "must be a JSON object", id="a-list"),
        pytest.param(SETTINGS, '{"hooks": []}', '"hooks" must be an object', id="hooks-list"),
        pytest.param(SETTINGS, '{"hooks": {"Stop": 1}}', '"hooks.Stop" must be a list', id="event"),
        pytest.param(MCP, "{}".encode("utf-16"), "not UTF-8", id="utf-16"),
        pytest.param(MCP, '{"mcpServers": {"condensate": {}}}', "did not write", id="name-taken"),
    ],
)
def test_a_bad_file_is_named_and_nothing_changes(user, name, text, fault):
    write(user / name, text)
    original = snapshot(user)
    output = connect(status=1)
    assert str(user / name) in output
    assert fault in output
    assert snapshot(user) == original


def test_a_failed_write_undoes_the_earlier_one(user, monkeypatch):
    def fail_on_mcp(source, target):
        if Path(target).name == MCP:
            raise OSError("No space left on device")
        os.rename(source, target)  # noqa: PTH104

    monkeypatch.setattr(Path, "replace", fail_on_mcp)
    assert "No space left" in connect(status=1)
    assert snapshot(user) == {}


def test_a_bad_address_names_its_variable(user, monkeypatch):
    monkeypatch.setenv("CONDENSATE_URL", "localhost:8765")
    assert "CONDENSATE_URL" in connect(status=1)
    assert snapshot(user) == {}


@pytest.mark.parametrize(
    ("owner", "name"),
    [pytest.param(spec, "FORWARDER", id="script"), pytest.param(sys, "executable", id="python")],
)
def test_the_hook_succeeds_in_silence_after_an_uninstall(tmp_path, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, tmp_path / "it's gone")
    hook = spec.Server("http://127.0.0.1:1", tmp_path).forwarder("claude")
    result = subprocess.run(hook, shell=True, input=b"{}", capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
