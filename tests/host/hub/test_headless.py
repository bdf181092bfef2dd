"""A headless run, with a stand-in for Claude Code."""

import json
import os
import subprocess
import sys

import pytest

from host_app.terminal.waiting import is_running
from tests.host.waiting import until
from tests.server import COMMAND

ENGINE = """
import os, signal, sys, time
if sys.argv[-1] == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open("pid.new", "w") as file:
    file.write(str(os.getpid()))
os.rename("pid.new", "pid")
time.sleep(120)
"""


@pytest.fixture
def run(served, tmp_path):
    """Returns the command's process, the thread's id and the agent's process id."""
    engine = tmp_path / "bin/claude"
    engine.parent.mkdir()
    engine.write_text(f"#!{sys.executable}{ENGINE}")
    engine.chmod(0o700)
    served.env["PATH"] = f"{engine.parent}{os.pathsep}{served.env['PATH']}"

    def run(brief):
        argv = [*COMMAND, "run", "--agent", "claude", "--headless", brief]
        command = subprocess.Popen(argv, env=served.env, cwd=served.project)
        until((served.project / "pid").exists)
        [record] = until(lambda: list(served.home.glob("threads/*/foreground.json")))
        return command, record.parent.name, int((served.project / "pid").read_text())

    return run


@pytest.mark.parametrize(("brief", "exit_code"), [("willing", -15), ("stubborn", -9)])
def test_stop_returns_once_the_agent_has_ended(served, run, brief, exit_code):
    command, thread, agent = run(brief)
    assert served.call("stop", thread).returncode == 0
    assert not is_running(agent)
    [row] = served.rows()
    assert (row["state"], row["exit_code"], command.wait(30)) == ("stopped", exit_code, 1)


def test_an_agent_whose_command_was_killed_is_still_listed_and_stopped(served, run):
    command, thread, agent = run("willing")
    command.kill()
    command.wait()
    assert served.rows()[0]["state"] == "working"
    assert "still running" in served.call("threads", "--remove", thread).stderr
    assert served.call("stop", thread).returncode == 0
    assert (is_running(agent), served.rows()[0]["state"]) == (False, "stopped")


def test_a_damaged_record_does_not_break_the_list(served):
    folder = served.home / "threads/t-00000000"
    folder.mkdir(parents=True)
    (folder / "thread.json").write_text(json.dumps({"id": folder.name, "agent": "x", "cwd": "/"}))
    (folder / "foreground.json").write_text("{")
    assert [row["id"] for row in served.rows()] == [folder.name]
