"""Each real engine on a fresh home with no server: `connect`, `allow`, and a verified stop."""

import re
import socket
import subprocess
from pathlib import Path

import pytest

from guidance_core.engines.claude.wiring import PLUGIN
from tests import forks, needs
from tests.e2e.model import Model, serving
from tests.e2e.rig import Agent, Server, running
from tests.e2e.screen import interactive_claude
from tests.e2e.test_opencode import Served, offline, until

ENGINES = ["claude", "claude-plugin", "codex", "copilot", "gemini", "opencode", "opencode2"]
FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_sums_up():\n    assert add(2, 3) == 5\n",
    # Shows that a command of the project has run, wherever that was.
    "conftest.py": "import pathlib\n\n(pathlib.Path.home() / 'tests-ran').touch()\n",
}
BREAK = {"edit": {"path": "calc.py", "old": "    return a + b", "new": "    return a * b"}}
MEND = {"edit": {"path": "calc.py", "old": "    return a * b", "new": "    return b + a"}}
DONE = {"say": "Done."}


class User:
    has_allowed = False

    def __init__(self, engine, folder):
        name = engine.removesuffix("-plugin")
        self.agent = agent = Agent(name, needs.engine(name), folder.resolve())
        for path, text in FILES.items():
            (agent.project / path).write_text(text)
        self.shell(
            "git init -qb main; git add .; git -c user.name=A -c user.email=a@b.c commit -qmA"
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.server = Server(agent.home / ".local/share/condensate", probe.getsockname()[1])
        agent.environment["XDG_DATA_HOME"] = str(self.server.home.parent)
        # The home remembers a port that is free here, where the usual one may be the developer's.
        self.server.home.mkdir(parents=True)
        (self.server.home / "url").write_text(f"http://127.0.0.1:{self.server.port}\n")
        if engine == name:
            self.condensate("connect", name.removesuffix("2"))
        else:
            self.shell(f"{agent.binary} plugin marketplace add {Path(__file__).parents[2]}")
            self.shell(f"{agent.binary} plugin install {PLUGIN}")

    def shell(self, line):
        env = self.agent.environment | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        subprocess.run(line, shell=True, check=True, cwd=self.agent.project, env=env)

    def condensate(self, *words):
        done = forks.condensate(*words, env=self.agent.environment, cwd=self.agent.project)
        assert done.returncode == 0, done.stderr
        self.has_allowed |= words[0] == "allow"

    def ask(self, steps):
        """Returns the run, and the session once it has stopped."""
        prompt = "profile: build\nTidy add()."
        if self.agent.engine != "opencode":
            run = self.agent.run(prompt, steps)
            assert run.status == 0, run.output
            assert not re.search(r"(?i)hook.{0,40}(error|fail|problem)|guidance is off", run.output)
            return run, self.session()
        # `opencode run` of version 1 leaves at the first stop.
        agent, model = self.agent, Model("opencode", [], self.agent.project)
        command, log = [agent.binary, "serve", "--port", "0"], agent.home / "serve.log"
        with (
            serving(model) as url,
            running(command, log, env=offline(agent, url), cwd=agent.project),
        ):
            served = Served(until(lambda: re.search(r"http://[\d.:]+", log.read_text()))[0], model)
            served.ask(served.session(steps), prompt)
            run = served.finish(len(steps))
            until(self.has_stopped)
            return run, self.session()

    def session(self):
        [listed] = self.server.call("/api/sessions")[1]["results"]
        return self.server.session(listed["session"])

    def has_stopped(self):
        return self.session()["ruling"] == "unshown" or not self.has_allowed

    def kept(self):
        """All that the server has written."""
        files = [path for path in self.server.home.iterdir() if path.is_file()]
        return b"".join(path.read_bytes() for path in files).decode(errors="replace")

    @property
    def tests_ran(self):
        return (self.agent.home / "tests-ran").exists()


@pytest.fixture(params=ENGINES)
def user(request, tmp_path):
    user = User(request.param, tmp_path)
    yield user
    user.condensate("serve", "--stop")


def test_a_broken_test_is_named_and_mended(user):
    user.condensate("allow", "--yes")
    run, session = user.ask([BREAK, DONE, MEND, DONE])

    assert len(run.turns) == 4
    assert run.first_turn_with("test_calc.py::test_sums_up") == 2
    assert run.first_turn_with("assert 6 == 5") == 2
    [task] = session["tasks"]
    assert (session["project"], task["profile"], task["gap"]) == ("project", "build", False)
    assert [found["broken"] for found in task["verifications"]] == [1, 0]
    assert (task["ruling"], session["outcome"]["success"]) == ("unshown", True)
    rows = user.server.ledger(session["session"])
    assert [row["signal"] for row in rows] == ["mode_change", "verify_stop"]
    secrets = ("test_sums_up", "test_calc", "calc.py", "6 == 5", str(user.agent.project))
    assert [word for word in secrets if word in user.kept()] == []


def test_an_agent_that_is_right_needs_no_further_turn(user):
    user.condensate("allow", "--yes")
    swap = {"shell": "printf 'def add(a, b):\\n    return b + a\\n' > calc.py"}
    run, session = user.ask([swap, {"say": "All tests pass."}])
    assert (len(run.turns), session["ruling"], user.tests_ran) == (2, "unshown", True)


def test_with_no_leave_nothing_runs(user):
    run, session = user.ask([BREAK, DONE])
    assert (len(run.turns), session["ruling"], user.tests_ran) == (2, "", False)


@pytest.mark.parametrize("user", ["claude"], indirect=True)
def test_claude_does_not_call_a_send_back_a_problem(user):
    user.condensate("allow", "--yes")
    with interactive_claude(user.agent, [BREAK, DONE, MEND, DONE]) as screen:
        screen.type("Tidy add().")
        screen.shows("no test shows this change, and it breaks none")
        assert "test_sums_up" in screen.text
        assert not re.search("(?i)problem|hook error", screen.text)


@pytest.mark.parametrize("user", ["claude", "codex"], indirect=True)
def test_no_token_goes_to_a_proxy(user):
    get_mode = {"mcp": {"name": "harness__get_mode", "input": {}}}
    run = user.agent.run("Hello.", [{"shell": "ls"}, get_mode], all_by_proxy=True)
    assert run.first_turn_with("assigned_until") == 2, run.output
    assert user.session()["tool_calls"] == 1
    assert user.server.token not in run.headers
