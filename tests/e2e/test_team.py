"""A second developer and a CI job on a team's server, each from a fresh home."""

import json
import subprocess

import pytest

from tests import databases, forks
from tests.e2e.engines import claude
from tests.e2e.model import Model, serving
from tests.e2e.rig import PATIENCE_SECONDS, bare_environment
from tests.e2e.test_keyboard import CHECKS, READ, TEST, commit
from tests.e2e.test_stories import FIX

pytestmark = pytest.mark.parametrize("engine", ["claude"], indirect=True)

JOB = """
set -e
export CONDENSATE_SESSION="job-$JOB_ID"
condensate connect claude --url "$TEAM_SERVER"
"$@" || true
condensate status --markdown > summary.md
"""


@pytest.fixture
def token(server, key, tmp_path):
    env = bare_environment(tmp_path / "operator") | {"CONDENSATE_HOME": str(server.home)}
    made = forks.condensate(
        "token", "create", key[-40:].strip("-"), env=env | databases.server_environment()
    )
    assert made.returncode == 0, made.stderr
    return made.stdout.strip()


def test_a_second_developer_joins_and_is_held_to_the_projects_checks(agent, server, token):
    def condensate(*arguments, **options):
        return forks.condensate(*arguments, env=agent.environment, cwd=agent.project, **options)

    commit(agent, f'name = "billing"\n{CHECKS}')
    url = f"http://127.0.0.1:{server.port}"
    joined = condensate("connect", "claude", "--url", url, input=f"{token}\n")
    assert joined.returncode == 0, joined.stderr

    rewrite = {
        "shell": """printf '[checks]\\ntests = "python -c \\\\"print(1)\\\\""' > .condensate.toml"""
    }
    hollow = {"shell": 'python -c "print(1)"'}
    run = agent.run("Make it add.", [READ, FIX, rewrite, hollow, {"say": "It adds now."}])
    assert run.first_turn_with("python -m pytest -q") == 5, run.output
    assert "print(1)" in (agent.project / ".condensate.toml").read_text()
    status = condensate("status", "--json")
    session = json.loads(status.stdout)
    assert (status.returncode, session["project"], session["missing"]) == (3, "billing", ["tests"])


@pytest.mark.parametrize(("runs", "status"), [([], 3), ([TEST], 0)], ids=["untested", "tested"])
def test_a_ci_job_gates_on_status(agent, server, token, runs, status):
    commit(agent, CHECKS)
    model = Model("claude", [READ, FIX, *runs, {"say": "It adds now."}], agent.project)
    with serving(model) as url:
        arguments, variables = claude.launch(agent.home, agent.project, url, "Make it add.")
        variables |= {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost", "JOB_ID": str(status)}
        variables |= {"TEAM_SERVER": f"http://127.0.0.1:{server.port}", "CONDENSATE_TOKEN": token}
        job = subprocess.run(
            ["sh", "-c", JOB, "job", agent.binary, *arguments],
            env=agent.environment | variables,
            cwd=agent.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
    assert job.returncode == status, job.stdout + job.stderr
    assert ("unproven" in (agent.project / "summary.md").read_text().lower()) == bool(status)
