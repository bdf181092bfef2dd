import json
import subprocess
import sys

import pytest

from tests import forks, needs
from tests.host.waiting import until

# Writes down its arguments, then echoes each line that is typed until it reads "quit".
ECHO = """
import json, sys
with open("started.jsonl", "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
while (line := input("> ")) != "quit":
    print("heard", line)
"""


class Host:
    """The host's commands, run in a project folder with a stand-in agent named `echo`."""

    def __init__(self, installation, folder):
        self.project = folder / "project"
        self.project.mkdir()
        self.home = installation.home
        self.home.mkdir(exist_ok=True)
        installation.copy_database()
        (folder / "echo.py").write_text(ECHO)
        entry = {"command": [sys.executable, str(folder / "echo.py")], "settleMs": 500}
        config = {"agentProfiles": {"echo": entry}, "presets": {"loud": {"profile": "echo"}}}
        (self.home / "agents.json").write_text(json.dumps(config))
        self.env = installation.env | {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}

    def call(self, *arguments, input=""):
        return forks.condensate(*arguments, input=input, env=self.env, cwd=self.project)

    def start(self, *options, brief="Work."):
        result = self.call("run", "--agent", "echo", "--detach", *options, "--", brief)
        assert result.returncode == 0, result.stderr
        self.log = result.stderr
        return result.stdout.strip()

    def rows(self, *thread_ids):
        lines = self.call("threads", "--json", *thread_ids).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def until(self, thread_id, holds):
        def row_that_holds():
            return next(filter(holds, self.rows(thread_id)), None)

        return until(row_that_holds, lambda: self.rows(thread_id))

    def restart(self, thread_id):
        assert self.call("stop", thread_id).returncode == 0
        result = self.call("reply", thread_id, "again")
        assert "restarted" in result.stdout, result.stderr
        self.log = result.stderr

    def make_repository(self):
        self.git("init", "-q")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=cwd or self.project, env=self.env, text=True)


@pytest.fixture
def host(installation, tmp_path):
    needs.program("tmux")
    host = Host(installation, tmp_path)
    yield host
    if thread_ids := [path.name for path in host.home.glob("threads/t-*")]:
        host.call("stop", *thread_ids)


@pytest.fixture
def served(host, installation):
    installation.serve()
    return host


@pytest.fixture
def in_process(host, monkeypatch):
    """The same home, for a test that calls the host's functions itself."""
    for name in ("HOME", "XDG_CONFIG_HOME", "CONDENSATE_HOME"):
        monkeypatch.setenv(name, host.env[name])
    return host


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "home"))
