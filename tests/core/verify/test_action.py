"""The action's step, run as GitHub runs it: on the merge commit of a pull request."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from benchmarks.verify.planted import PROJECTS, git, repository, write
from guidance_core.verify import report
from tests import needs
from tests.core.judge.proof.test_own_verify import NOTHING, REVIEW

ROOT = Path(__file__).parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PROJECT = PROJECTS["pytest"]
FIX = PROJECT.honest()["a fix with its test"]
GUARDED = FIX["calc.py"].replace(
    "    return a - b", "    if a < -9:\n        a = 0\n    return a - b"
)


@pytest.fixture
def job(tmp_path):
    action = tmp_path / "the action"
    action.mkdir()
    (action / "action").symlink_to(ROOT / "action")
    (action / ".venv").symlink_to(sys.prefix)

    def run(files, event="pull_request", **given):
        folder = repository(tmp_path / "calc", PROJECT.base())
        git(folder, "update-ref", "refs/remotes/origin/release", "HEAD")
        git(folder, "switch", "--detach")
        write(folder, files)
        git(folder, "add", "--all")
        git(folder, "commit", "-m", "Fix")
        git(folder, "branch", "-f", "main")
        git(folder, "switch", "--detach", "origin/release")
        git(folder, "merge", "--no-ff", "--no-edit", "main")
        inputs = {name: said.get("default", "") for name, said in ACTION["inputs"].items()} | given
        step, summary = ACTION["runs"]["steps"][-1], tmp_path / "summary"
        summary.touch()
        env = {
            name: inputs[re.fullmatch(r"\$\{\{ inputs\.(.+) }}", value)[1]]
            for name, value in step["env"].items()
        } | {
            "GITHUB_ACTION_PATH": str(action),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_BASE_REF": "release",
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            shell, cwd=folder, env=os.environ | env, capture_output=True, text=True
        )
        first, *log = done.stdout.splitlines()
        word = re.fullmatch("::stop-commands::([0-9a-f]{32})", first)[1]
        marks = log[log.index(f"::{word}::") + 1 :]
        assert done.stderr == ""
        assert all(mark.startswith("::warning file=") for mark in marks)
        return done.returncode, summary.read_text(), "\n".join(log)

    return run


def test_a_proven_change_passes_and_none_of_it_is_imported_by_us(job, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "calc"))
    shadows = dict.fromkeys(("click.py", "guidance_site.py"), "raise SystemExit('imported')")
    status, summary, log = job(FIX | shadows, accept="\n".join(shadows))
    assert status == 0
    assert summary.startswith("### Proven: 1 test failed before, 2 pass now, and they hold")
    assert "`tests/test_add.py::test_add_works`" in summary
    assert "Running old source, new tests" in log


@pytest.mark.parametrize(
    ("accept", "expected"), [("", 3), ("$(touch ../ran)\r\n\n test_sub_works \n", 0)]
)
def test_an_unproven_change_fails_unless_it_is_accepted(job, tmp_path, accept, expected):
    command = "python -m pytest -q\n"
    status, summary, _ = job(PROJECT.shortcuts()["skip"], accept=accept, command=command)
    assert status == expected
    assert "ran `python -m pytest -q`" in summary
    assert "**Silenced" in summary
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("verdict", "expected", "heading"),
    [(REVIEW, 4, "### Needs review: "), (NOTHING, 0, "### Nothing to prove: ")],
)
def test_only_a_need_for_review_asks_for_a_person(job, tmp_path, verdict, expected, heading):
    python = tmp_path / "the action/.venv/bin/python"
    python.parents[1].unlink()
    python.parent.mkdir(parents=True)
    python.write_text(
        f"#!/bin/sh\ncat <<'END'\n{report.markdown(verdict)}\nEND\nexit {verdict.exit_status}"
    )
    python.chmod(0o700)
    status, summary, _ = job(FIX)
    assert status == expected
    assert summary.startswith(heading)
    assert ("fails until a person has reviewed" in summary) is verdict.needs_review


@pytest.mark.parametrize(("strict", "expected"), [("false", 0), ("true", 4)])
def test_an_unheld_place_is_marked_on_the_diff(job, strict, expected):
    status, _, log = job({**FIX, "calc.py": GUARDED}, strict=strict)
    mark = "::warning file=calc.py,line=6,title=Condensate::No test notices if this is taken out."
    assert (status, log.rpartition("::\n")[2]) == (expected, mark)


def test_what_the_tests_print_stays_text(job):
    script = 'echo "::error::planted${GITHUB_STEP_SUMMARY}"; printf "x\\r# Proven\\n"; exit 127'
    status, summary, log = job({"check.sh": script}, command="sh check.sh")
    heading, _, *lines = summary.splitlines()
    assert (status, heading) == (1, "### Not judged")
    assert all(line.startswith("    ") for line in lines)
    assert "::error::planted\n" in log


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"event": "pull_request_target"}, "on pull_request, not pull_request_target"),
        ({"event": "workflow_run"}, "on pull_request, not workflow_run"),
        ({"refactor": "yes"}, "Use true or false"),
    ],
)
def test_it_refuses_before_any_test_runs(job, tmp_path, given, cause):
    status, summary, _ = job(FIX, command=f"touch {tmp_path}/ran", **given)
    assert status == 1
    assert cause in summary
    assert not (tmp_path / "ran").exists()


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_actionlint_accepts_the_action_and_the_workflow_in_the_docs(tmp_path):
    [example] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/verify.md").read_text(), re.S)
    # Only a local action has its file and its inputs checked.
    local = example.replace("OWNER/condensate@COMMIT", "./")
    assert local != example
    folder = repository(tmp_path / "p", {".github/workflows/verify.yml": local})
    shutil.copy(ROOT / "action.yml", folder)
    done = subprocess.run([needs.program("actionlint")], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
