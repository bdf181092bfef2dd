"""`run --verify` and `verify --session`, with stand-in agents."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import replace

import pytest

from guidance_core.findings import Finding
from guidance_core.judge.prose import reports_fault, still_fails
from guidance_site.cli import run
from host_app.running import verifying
from tests.core.judge.proof.test_own_verify import BROKEN, FIX, NO_FIX, NOTHING, REVIEW, SILENCED

# Commits a change that fixes nothing.
AGENT = """
import pathlib, subprocess, sys
task = sys.argv[-1]
with open(sys.argv[1], "a") as log:
    print(repr(task), file=log)
pathlib.Path("calc.py").write_text("SUM = 4")
subprocess.run("git -c user.name=A -c user.email=a@example.com commit -qam Fix".split())
"""


@pytest.fixture
def project(host, tmp_path):
    (host.project / "calc.py").write_text("SUM = -1")
    (host.project / "test_calc.py").write_text("import calc\ndef test_sum(): assert calc.SUM == 5")
    (host.project / "test_other.py").write_text("def test_other(): pass")
    host.git("init", "-qb", "main")
    host.git("add", ".")
    host.git("commit", "-qm", "Start")
    (tmp_path / "agent.py").write_text(AGENT)
    command = [sys.executable, str(tmp_path / "agent.py"), str(tmp_path / "tasks")]
    entry = {"command": command, "settleMs": 60_000}
    (host.home / "agents.json").write_text(json.dumps({"agentProfiles": {"once": entry}}))
    host.env["PATH"] = f"{sysconfig.get_path('scripts')}{os.pathsep}{host.env['PATH']}"
    host.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return host


def test_an_agent_that_stays_unproven_gets_one_more_turn(project, served, installation, tmp_path):
    result = served.call("run", "--agent", "once", "--type", "bug", "--verify", "--worktree", "Go.")
    assert result.returncode == 3, result.stderr
    first, second = (tmp_path / "tasks").read_text().splitlines()
    assert first == "'Go.'"
    assert second.startswith("'Go.")
    assert "Unproven: no test fails" in second
    path = f"/api/sessions/{re.search(r't-[0-9a-f]{8}', result.stderr)[0]}"
    session = installation.call(path)[1]
    found = session["tasks"][-1]["verification"]
    assert found["base"] == served.git("rev-parse", "HEAD").strip() != found["head"]
    assert (session["outcome"]["success"], found["still_failing"]) == (False, 1)

    (served.project / "calc.py").write_text("SUM = 5")
    result = served.call("verify", "--json", "--session", session["session"])
    assert (result.returncode, json.loads(result.stdout)["proof"]) == (0, "proven")
    assert installation.call(path)[1]["outcome"]["success"] is True

    result = served.call("verify", "--session", "no/such session?")
    assert (result.returncode, "Proven: 1 test failed before" in result.stdout) == (0, True)
    assert "not recorded" in result.stderr
    assert "There is no such session." in result.stderr


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ([FIX], 0),
        ([NOTHING], 0),
        ([REVIEW], 4),
        ([BROKEN, REVIEW], 4),
        ([BROKEN, NOTHING], 0),
        ([BROKEN, BROKEN], 3),
    ],
)
def test_only_an_unproven_change_is_handed_back(monkeypatch, verdicts, status):
    left, handed = iter(verdicts), []
    monkeypatch.setattr(run, "_recorded_verdict", lambda thread: next(left))
    monkeypatch.setattr(run.hub, "hand_back", lambda *told: handed.append(told) or "done")
    monkeypatch.setattr(verifying, "was_sent_back", lambda thread: False)
    monkeypatch.setattr(run, "_has_failed", lambda status: False)
    assert run._verify(None, attaches=False) == status
    assert len(handed) == len(verdicts) - 1


def test_what_cannot_be_verified_is_refused_before_the_agent_starts(served):
    result = served.call("run", "--agent", "echo", "--verify", "Go.")
    assert (result.returncode, "not in a git repository" in result.stderr) == (1, True)
    result = served.call("run", "--agent", "echo", "--verify", "--detach", "Go.")
    assert (result.returncode, "cannot go with --detach" in result.stderr) == (2, True)
    assert served.rows() == []


def test_verify_imports_no_django():
    code = "import sys, guidance_site.cli.verify; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command_is_at_hand_only_if_it_is_ours_and_has_a_base(project, tmp_path):
    folder = str(project.project)
    assert verifying.is_at_hand(folder, project.env)
    assert not verifying.is_at_hand(folder, {"PATH": str(tmp_path)})
    (tmp_path / "condensate").touch(mode=0o700)
    assert not verifying.is_at_hand(folder, {"PATH": f"{tmp_path}:{project.env['PATH']}"})
    project.git("branch", "-m", "work")
    assert not verifying.is_at_hand(folder, project.env)


@pytest.mark.parametrize("verdict", [NO_FIX, SILENCED, BROKEN])
def test_a_hand_back_begins_no_new_task(verdict):
    tests = verdict.tests | {Finding.STILL_FAILING: ["ERROR: it still fails"]}
    text = verifying.hand_back(replace(verdict, tests=tests))
    assert not reports_fault(text)
    assert not still_fails(text)
