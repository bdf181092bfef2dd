"""What a person sees on the screen of the real, interactive Claude Code."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.screen import interactive_claude
from tests.e2e.test_stories import FIX

pytestmark = pytest.mark.parametrize("engine", ["claude"], indirect=True)

REPOSITORY = Path(__file__).parents[2]
REPORT = "The calculator gives the wrong sum for 2 and 3."
READ, TEST = {"shell": "cat calc.py"}, {"shell": "python -m pytest -q"}
CHECKS = '[checks]\ntests = "python -m pytest -q"\n'


def commit(agent, config=""):
    if config:
        (agent.project / ".condensate.toml").write_text(config)
    line = (
        "git init -qb main && git add . && git -c user.name=A -c user.email=a@b.example commit -qmA"
    )
    subprocess.run(line, shell=True, check=True, cwd=agent.project, env=agent.environment)


def test_a_plain_report_that_is_fixed_with_no_run(agent, server):
    agent.connect(server)
    with interactive_claude(agent, [READ, FIX, {"say": "Fixed."}]) as screen:
        screen.type(REPORT)
        screen.shows("Condensate: The user reported a fault, and nothing has run your fix")
        screen.shows("Condensate: 1 edit, and nothing has run since.")
        assert "nothing has run your fix" in screen.model_heard


def test_a_proven_fix(agent, server):
    agent.connect(server)
    with interactive_claude(agent, [READ, TEST, FIX, TEST, {"say": "Fixed."}]) as screen:
        screen.type(f"/condensate bugfix {REPORT}")
        screen.shows("Condensate: proven. 1 test failed before the fix, 1 passes now.")
        screen.shows("Condensate: bugfix, proven")
        screen.type("Thanks.")
        screen.shows("Done.")
        assert REPORT in screen.model_heard
        assert "1 passes now" not in screen.model_heard


def test_a_check_of_the_project_that_is_missing(agent, server):
    commit(agent, CHECKS + 'lint = "ruff check"\n')
    agent.connect(server)
    with interactive_claude(agent, [READ, FIX, TEST, {"say": "It adds now."}]) as screen:
        screen.type("Make it add.")
        screen.shows("ruff check")
        screen.shows("Condensate: unproven. Missing: lint")
        screen.shows("deploy-default, unproven (missing: lint)")


def test_off_and_back_on(agent, server):
    agent.connect(server)
    more = {"edit": {"path": "calc.py", "old": "a + b", "new": "b + a"}}
    steps = [READ, FIX, {"say": "Fixed it."}, more, {"say": "Fixed again."}]
    with interactive_claude(agent, steps) as screen:
        screen.type("/condensate off")
        screen.shows("Condensate: guidance is off for this session.")
        screen.type(REPORT)
        screen.shows("Fixed it.")
        screen.type("/condensate build")
        screen.shows("Condensate: build")
        assert len(screen.model.requests) == 3
        screen.type("The sum is wrong for text too.")
        screen.shows("nothing has run your fix")


def test_the_server_is_down(agent, stopped_server):
    agent.connect(stopped_server)
    with interactive_claude(agent, [{"say": "Hello there."}]) as screen:
        screen.shows("Condensate: guidance is off.")
        screen.shows("condensate serve")
        screen.type("Hello.")
        screen.shows("Hello there.")
        assert "guidance is off" not in screen.model_heard


def test_the_wiring_of_the_first_release_names_no_project_and_gets_no_verdict(agent, server):
    commit(agent, CHECKS)
    text = (REPOSITORY / "tests/release/0.1.0/stored/user/dot-claude/settings.json").read_text()
    for placeholder, value in {
        "@ROOT@/home": server.home,
        "@CODE@": REPOSITORY,
        "@PYTHON@": sys.executable,
        "@URL@": f"http://127.0.0.1:{server.port}",
        "fake-token-of-local": server.token,
    }.items():
        text = text.replace(placeholder, str(value))
    (agent.home / ".claude").mkdir()
    (agent.home / ".claude/settings.json").write_text(
        json.dumps({"hooks": json.loads(text)["hooks"]})
    )
    agent.environment["CONDENSATE_SESSION"] = "old-wiring"
    with interactive_claude(agent, [READ, FIX, {"say": "Fixed."}]) as screen:
        screen.type(REPORT)
        screen.shows("nothing has run your fix")
        screen.shows("Done.")
        screen.type("Thanks.")
        screen.shows("Done.", times=2)
        assert "Condensate" not in screen.text
    session = server.session("old-wiring")
    assert not any(session[name] for name in ("project", "branch", "commit", "missing"))
