"""What `connect claude` adds besides hooks, and how its commands name Python."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from guidance_core.engines.claude import wiring as claude
from guidance_core.hook.introduction import WITHHELD
from guidance_core.wiring import spec
from tests.core.wiring.test_connect import SETTINGS, connect, read, snapshot, write

THEIRS = json.dumps({"statusLine": {"type": "command", "command": "./mine.sh"}})
SLASH = ".claude/commands/condensate.md"


@pytest.fixture(autouse=True)
def user(scratch_user, tmp_path, monkeypatch):
    monkeypatch.setattr(claude, "MANAGED_FOLDER", tmp_path / "managed")
    return scratch_user


@pytest.mark.parametrize(
    "layer",
    [
        f"user/{SETTINGS}",
        f"project/{SETTINGS}",
        "project/.claude/settings.local.json",
        "managed/managed-settings.json",
    ],
)
def test_a_status_line_in_any_layer_stays_the_only_one(user, tmp_path, layer):
    write(tmp_path / layer, THEIRS)
    output = connect()
    assert f"status line in {tmp_path / layer}" in output
    assert "status --line" in output
    assert "status --line" not in (user / SETTINGS).read_text()
    assert "already connected" in connect()
    connect("--remove")
    assert (tmp_path / layer).read_text() == THEIRS


def test_our_status_line_outlasts_a_project_that_has_its_own_and_keeps_its_padding(user):
    connect()
    settings = read(user / SETTINGS)
    settings["statusLine"]["padding"] = 2
    write(user / SETTINGS, json.dumps(settings))
    write(Path(SETTINGS), THEIRS)
    connect()
    assert read(user / SETTINGS) == settings


@pytest.mark.parametrize("joined", ["./mine.sh; {}", "{}; ./mine.sh"])
def test_a_status_line_that_the_user_built_on_ours_is_theirs(user, joined):
    connect()
    settings = read(user / SETTINGS)
    line = settings["statusLine"]
    line["command"] = joined.format(line["command"])
    write(user / SETTINGS, json.dumps(settings))
    connect()
    connect("--remove")
    assert read(user / SETTINGS) == {"statusLine": line}


def test_a_project_gets_no_status_line():
    connect("--project")
    assert list(read(Path(SETTINGS))) == ["hooks"]


def test_the_status_line_finds_its_home_and_is_silent_after_an_uninstall(tmp_path, monkeypatch):
    python, home = tmp_path / "it's here/python", tmp_path / "a } $home's"
    write(python, '#!/bin/sh\necho "$CONDENSATE_HOME"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    command = spec.Server("", home).status_command()
    assert spec.is_our_status_line({"command": command})

    def shown():
        done = subprocess.run(command, shell=True, env={}, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    assert shown() == (0, f"{home}\n", "")
    python.unlink()
    assert shown() == (0, "", "")


def test_hooks_name_python_by_the_link_that_outlasts_an_upgrade(tmp_path, monkeypatch):
    (tmp_path / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert shlex.split(spec.Server("", tmp_path).forwarder("codex"))[0] == str(tmp_path / "python")


@pytest.mark.parametrize("content", [b"Mine.", "Mine.".encode("utf-16"), b""])
def test_the_users_own_command_file_is_never_touched(user, content):
    (user / ".claude").mkdir()
    write(user / SLASH, content)
    original = snapshot(user)
    assert f"{user / SLASH} is your own" in connect()
    assert (user / SLASH).read_bytes() == content
    connect("--remove")
    assert snapshot(user) == original


def test_the_users_own_skill_of_that_name_is_not_doubled(user):
    (user / ".claude/skills/condensate").mkdir(parents=True)
    write(user / ".claude/skills/condensate/SKILL.md", "Mine.")
    assert "SKILL.md is your own" in connect()
    assert not (user / SLASH).exists()


def test_an_older_command_file_is_renewed(user):
    connect()
    today = (user / SLASH).read_text()
    write(user / SLASH, today + "Older words.")
    connect()
    assert (user / SLASH).read_text() == today


def test_it_says_what_is_sent_and_remembers_a_refusal(tmp_path):
    assert "name, branch and commit" in connect()
    connect("--no-introduction")
    assert "send no project name" in connect()
    assert (tmp_path / "data" / WITHHELD).exists()
    assert "name, branch and commit" in connect("--introduction")
    assert not (tmp_path / "data" / WITHHELD).exists()
