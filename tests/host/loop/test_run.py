"""The loop as its user meets it: `condensate run`, with a real server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import forks, needs
from tests.core.wiring.test_session_start import commit
from tests.host.loop.stand_ins import Fault, Model, bash
from tests.host.waiting import until

TEST = f"{sys.executable} -B -m unittest"
FIX = "sed -i.bak 's/len(values) + 1/len(values)/' stats.py"
CHECK = """\
import unittest
from stats import mean

class Mean(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([2, 4]), 3)
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "stats.py").write_text(
        "def mean(values):\n  return sum(values) / (len(values) + 1)\n"
    )
    (folder / "test_stats.py").write_text(CHECK)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


@pytest.fixture
def condensate(installation, project):
    installation.serve()

    def condensate(*arguments, **env):
        return forks.condensate(*arguments, env=installation.env | env, cwd=project, timeout=180)

    return condensate


def fix_the_bug(condensate, env):
    brief = "mean([2, 4]) is wrong. Fix it."
    return condensate("run", "--agent", "condensate", "--type", "bug", "--yes", brief, **env)


def test_it_fixes_a_bug_is_sent_back_once_and_exits_0(condensate, installation, serve, provider):
    model = serve(Model(bash(TEST), bash(FIX), "I changed the divisor.", bash(TEST), "It passes."))
    ran = fix_the_bug(condensate, model.env(provider))
    assert ran.returncode == 0, ran.stderr
    assert "Proven." in ran.stderr
    assert [result.splitlines()[-2] for result in model.results()] == [
        f"[exit code {code}]" for code in (1, 0, 0)
    ]
    assert "verified" in model.last_heard(3)
    thread_id = re.search(r"t-[0-9a-f]{8}", ran.stderr)[0]
    rows = installation.call(f"/api/sessions/{thread_id}/interventions")[1]["results"]
    stops = [(row["signal"], row["outcome"]) for row in rows if row["hook_event"] == "Stop"]
    assert stops == [("checklist_stop", "emitted")]


def test_one_that_never_tests_exits_3(condensate, serve, provider):
    ran = fix_the_bug(condensate, serve(Model(bash(FIX), "Changed.")).env(provider))
    assert ran.returncode == 3, ran.stderr
    assert "Missing: reproduced, verified" in ran.stderr


def test_a_verdict_is_handed_back_into_its_conversation(condensate, project, serve):
    (project / "test_one.py").write_text("def test_one(): assert 1 + 1 == 2")
    for command in ("add .", "-c user.name=A -c user.email=a@example.com commit -qm Start"):
        subprocess.run(["git", *command.split()], cwd=project, check=True)
    model = serve(Model(bash("echo 'LOOKED = 1' >> stats.py"), "Changed.", bash(FIX), "Mended."))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = ("--agent", "condensate", "--yes", "--verify")
    # Else the project's pytest would load this suite's settings, which drop verify's variables.
    env = {"PATH": path, "DJANGO_SETTINGS_MODULE": "", **model.env("anthropic")}
    ran = condensate("run", *options, "Fix mean.", **env)
    assert ran.returncode == 0, ran.stderr
    assert "Unproven: no test fails" in model.last_heard(2)
    assert json.dumps(model.requests[-1]).count("Fix mean.") == 1


def test_with_no_key_it_exits_1_and_names_the_variables(condensate):
    ran = fix_the_bug(condensate, {})
    assert ran.returncode == 1
    assert "Set ANTHROPIC_API_KEY or OPENAI_API_KEY" in ran.stderr


def test_detached_it_takes_a_reply_and_resumes_after_a_stop(condensate, serve):
    needs.program("tmux")
    model = serve(Model("First answer.", "Second answer.", "Third answer."))
    env = model.env("openai")
    started = condensate("run", "--agent", "condensate", "--detach", "--yes", "One.", **env)
    assert started.returncode == 0, started.stderr
    thread_id = started.stdout.strip()

    def reaches(state, text=""):
        row = json.loads(condensate("threads", "--json", thread_id).stdout)
        return row["state"] == state and text in row["screen"]

    try:
        until(lambda: reaches("done", "First answer."))
        assert condensate("reply", thread_id, "Two,\nin two lines.").returncode == 0
        until(lambda: reaches("done", "Second answer."))
        assert condensate("stop", thread_id).returncode == 0
        until(lambda: reaches("stopped"))
        assert condensate("reply", thread_id, "Three.", **env).returncode == 0
        until(lambda: reaches("done", "Third answer."))
    finally:
        condensate("stop", thread_id)
        condensate("threads", "--remove", thread_id)
    assert [turn["content"] for turn in model.requests[-1]["messages"][1:]] == [
        "One.",
        "First answer.",
        "Two,\nin two lines.",
        "Second answer.",
        "Three.",
    ]


@pytest.mark.parametrize(
    ("turn", "question"),
    [
        pytest.param(bash("ls"), "Run it? [y/N]", id="approval"),
        pytest.param(Fault(429, "Slow down."), "rate limit", id="model-failure"),
    ],
)
def test_the_hub_shows_when_it_needs_a_person(condensate, serve, turn, question):
    needs.program("tmux")
    env = serve(Model(turn)).env("openai")
    thread_id = condensate("run", "--agent", "condensate", "--detach", "Go.", **env).stdout.strip()

    def settled():
        row = json.loads(condensate("threads", "--json", thread_id).stdout)
        return row["state"] != "working" and row

    try:
        row = until(settled)
    finally:
        condensate("stop", thread_id)
        condensate("threads", "--remove", thread_id)
    assert row["state"] == "blocked"
    assert question in row["question"]


def require_the_tests(project):
    commit(project, f"[checks]\ntests = {json.dumps(TEST)}\n".encode())


@pytest.mark.parametrize("options", [["--type", "feature"], [], ["--worktree"]], ids=str)
@pytest.mark.parametrize(("last", "status"), [(TEST, 0), ("echo 1", 3)], ids=["met", "unmet"])
def test_the_projects_checks_decide_the_exit(
    condensate, installation, project, serve, options, last, status
):
    require_the_tests(project)
    env = serve(Model(bash(FIX), bash(last), "Changed.")).env("anthropic")
    ran = condensate("run", "--agent", "condensate", *options, "--yes", "Tidy mean.", **env)
    assert ran.returncode == status, ran.stderr
    assert ("Missing: tests" if status else "Proven.") in ran.stderr
    thread_id = re.search(r"t-[0-9a-f]{8}", ran.stderr)[0]
    assert installation.call(f"/api/sessions/{thread_id}")[1]["project"] == "project"


@pytest.mark.parametrize(("kind", "status"), [("feature", 3), ("question", 0)])
def test_checks_that_no_server_judged_are_not_met(condensate, project, serve, kind, status):
    require_the_tests(project)
    env = serve(Model(bash(FIX), "Changed.")).env("anthropic") | {"CONDENSATE_TOKEN": "wrong"}
    ran = condensate("run", "--agent", "condensate", "--type", kind, "--yes", "Tidy mean.", **env)
    assert ran.returncode == status, ran.stderr


def test_where_it_is_allowed_a_broken_test_sends_it_back(condensate, project, serve):
    subprocess.run(FIX.replace("-i.bak", "-i"), shell=True, cwd=project, check=True)
    for command in ("add .", "-c user.name=A -c user.email=a@example.com commit -qm Start"):
        subprocess.run(["git", *command.split()], cwd=project, check=True)
    breaks, mends = (f"echo 'def mean(v): return {it}' > stats.py" for it in (0, "sum(v) / len(v)"))
    model = serve(Model(bash(breaks), "Done.", bash(mends), "Done."))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "DJANGO_SETTINGS_MODULE": "", **model.env("anthropic")}
    assert condensate("allow", "--yes", **env).returncode == 0
    ran = condensate("run", "--agent", "condensate", "--yes", "Tidy mean.", **env)
    assert ran.returncode == 0, ran.stderr
    assert "test_mean" in model.last_heard(2)
    assert "breaks none" in ran.stdout + ran.stderr
