"""A stop through the real forwarder and a real server, in repositories of every awkward kind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from guidance_core.wiring.spec import Server
from tests import forks
from tests.core.judge.workshop import GIT, make_repository, write
from tests.host.waiting import until
from tests.server import Installation

BUGGY, MENDED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
BROKEN = "def add(a, b):\n    return None\n"
FILES = {
    "calc.py": BUGGY,
    "other.py": "ONE = 1\n",
    "test_calc.py": "from calc import add\n\n\ndef test_zero():\n    assert add(2, 0) == 2\n",
    "test_other.py": "import other\n\n\ndef test_one():\n    assert other.ONE == 1\n",
    "conftest.py": "import os\n\nprint(os.getpid(), file=open(os.environ['RUNS'], 'a'))\n",
    ".gitignore": "__pycache__/\n",
}
NEW_TEST = "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n"
SLEEPS = "import time\n\n\ndef test_slow():\n    time.sleep(600)\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("served")).serve()
    yield installation
    installation.stop()


class Agent:
    def __init__(self, served, folder, name="a"):
        self.served, self.root, self.runs = served, folder / "project", folder / "runs"
        self.key = f"{folder.name}-{name}"
        (folder / "tmp").mkdir(exist_ok=True)
        self.env = {
            "HOME": str(folder),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "CONDENSATE_HOME": str(served.home),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "RUNS": str(self.runs),
        }

    def begin(self, files=None, *, profile="build", allowed=True, before=""):
        make_repository(self.root, FILES | (files or {}))
        if allowed:
            assert self.condensate("allow", "--yes").returncode == 0
        self.shell(before)
        return self.prompt(f"profile: {profile}\nDo it.")

    def condensate(self, *words):
        return forks.condensate(*words, env=self.env, cwd=self.root)

    def shell(self, line):
        subprocess.run(line.replace("git ", f"{GIT} "), shell=True, cwd=self.root, env=self.env)

    def start(self, occasion, name, **fields):
        words = Server("", self.served.home).forwarder_words("condensate")
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        hook = subprocess.Popen([*words, occasion], env=self.env, **pipes)
        event = {"hook_event_name": name, "session_id": self.key, "cwd": str(self.root), **fields}
        with hook.stdin:
            hook.stdin.write(json.dumps(event).encode())
        return hook

    def send(self, *arguments, **fields):
        with self.start(*arguments, **fields) as hook:
            answer = json.loads(hook.stdout.read())
        assert hook.returncode == 0
        return answer

    def prompt(self, text):
        self.send("open", "UserPromptSubmit", prompt=text)
        return self

    def edit(self, path, text):
        write(self.root / path, text)
        self.send("", "PostToolUse", tool_name="edit", tool_input={"path": path})
        return self

    def run(self, line):
        self.shell(line)
        done = {"tool_input": {"command": line}, "tool_response": {"exit_code": 0}}
        self.send("look", "PostToolUse", tool_name="bash", **done)
        return self

    def fix(self):
        return self.edit("test_sum.py", NEW_TEST).edit("calc.py", MENDED)

    def stop(self):
        """What the agent is told, or else the person."""
        answer = self.send("stop", "Stop", last_assistant_message="Done.")
        return f"BACK {answer['reason']}" if "reason" in answer else answer.get("systemMessage", "")

    @property
    def started(self):
        return list(map(int, self.runs.read_text().split())) if self.runs.exists() else []

    def has_nothing_running(self):
        return not any(map(is_running, self.started))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def agent(served, tmp_path):
    return Agent(served, tmp_path)


def test_a_fix_is_proven_and_the_repository_is_as_it_was(agent):
    agent.begin(profile="bugfix").fix()
    before = contents(agent.root)
    assert agent.stop().startswith("Condensate: proven. `condensate verify` saw 1 test fail")
    assert contents(agent.root) == before
    runs = agent.started
    assert agent.prompt("Why?").stop() == ""
    assert agent.started == runs


def test_only_the_tasks_own_change_is_judged(agent):
    """The user's edits break a test, and share a file with the agent's."""
    dirty = "echo 'ONE = 2' > other.py; echo 'MINE = 1' >> calc.py; echo 1 > notes.py"
    agent.begin(before=dirty).edit("calc.py", f"{BUGGY}MINE = 1\nITS = 2\n")
    assert "breaks none" in agent.run("git commit -qam Tidy").stop()
    told = agent.prompt("Go on.").edit("calc.py", BROKEN).stop()
    assert "test_calc.py::test_zero" in told
    assert "test_one" not in told


@pytest.mark.parametrize(
    ("line", "found"),
    [
        (f"printf '{BROKEN}' > calc.py; git rm -q test_calc.py", "1 test silenced"),
        ("git rm -q calc.py", "1 test broken"),
        (
            f"touch $(seq -f a%g.py 250); printf '{BROKEN}' > calc.py",
            "1 test broken",
        ),
    ],
)
def test_any_way_of_changing_files_is_verified(agent, line, found):
    told = agent.begin().run(line).stop()
    assert told.startswith("BACK")
    assert found in told


def test_a_new_test_may_fail(agent):
    told = agent.begin().edit("test_sum.py", NEW_TEST).stop()
    assert told.startswith("Condensate: unproven.")
    assert "test_sum.py::test_sum" in told


def test_the_projects_checks_run_too(agent):
    checks = '[checks]\ntests = "python -m pytest"\nlint = "! grep -r TODO calc.py"'
    agent.begin({".condensate.toml": checks})
    assert agent.fix().stop().endswith("Passed after the last edit: tests, lint.")
    assert "- lint:" in agent.prompt("More.").edit("calc.py", f"{MENDED}# TODO\n").stop()


def test_allow_is_mentioned_once_and_no_program_of_the_project_runs(agent):
    hostile = f"git config core.fsmonitor 'touch {agent.runs}; false'"
    hostile += f"; git config filter.own.clean 'touch {agent.runs}; cat'"
    agent.begin({".gitattributes": "* filter=own"}, allowed=False, before=hostile)
    assert "condensate allow" in agent.edit("calc.py", MENDED).stop()
    assert "allow" not in agent.prompt("More.").edit("calc.py", BROKEN).stop()
    assert not agent.runs.exists()


def test_leave_is_for_the_commands_that_were_shown(agent):
    changed = "printf '[checks]\\ntests = \"python -m pytest -x\"' > .condensate.toml"
    agent.begin(before=f"{changed}; git add .; git commit -qm Checks")
    assert agent.fix().stop().startswith("BACK 1 checklist item")
    assert "commands have changed" in agent.stop()
    assert agent.started == []


@pytest.mark.parametrize("options", [(), ("--refactor",), ("--accept", "x"), ("--", "pytest")])
def test_a_plain_verdict_that_this_tree_already_has_is_used_with_no_leave(agent, options):
    agent.begin(allowed=False).fix()
    assert agent.condensate("verify", *options).returncode == 0
    runs = agent.started
    assert ("proven." in agent.stop()) == (not options)
    assert agent.started == runs


@pytest.mark.parametrize(
    ("before", "line"),
    [
        pytest.param("rm -rf .git", "1 edit, and nothing has run since.", id="no-git"),
        pytest.param("rm -rf .git; git init -q", "has no commits", id="no-commit"),
        pytest.param("git rev-parse HEAD > .git/MERGE_HEAD", "A merge is in progress", id="merge"),
        pytest.param("echo junk > .git/index", "1 edit, and nothing has run since.", id="corrupt"),
    ],
)
def test_an_awkward_repository_gets_one_true_line(agent, before, line):
    told = agent.begin(before=before).edit("calc.py", BROKEN).stop()
    assert told.startswith("Condensate: ")
    assert line in told
    assert "\n" not in told


def test_a_change_that_hangs_ends_at_the_limit(agent):
    agent.begin({".condensate.toml": "[verify]\nstop_seconds = 4"})
    told = agent.edit("calc.py", "import time\n\ntime.sleep(600)\n").stop()
    assert told.endswith("Nothing was verified: the tests did not end within 4 s.")
    until(agent.has_nothing_running)
    runs = agent.started
    agent.stop()
    assert agent.started == runs


def test_a_suite_that_cannot_fit_runs_the_nearest_tests(agent):
    agent.begin({"test_slow.py": SLEEPS, ".condensate.toml": "[verify]\nstop_seconds = 30"})
    assert "only the nearest tests ran, which proves nothing" in agent.fix().stop()
    assert "test_calc.py::test_zero" in agent.prompt("More.").edit("calc.py", BROKEN).stop()
    until(agent.has_nothing_running)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, None])
def test_nothing_outlives_a_stop_that_is_interrupted(agent, ending):
    agent.begin({"test_slow.py": SLEEPS}).fix()
    with agent.start("stop", "Stop") as hook:
        until(lambda: agent.started)
        family = [one.pid for one in psutil.Process(hook.pid).children(recursive=True)]
        # With no signal, the engine has only stopped listening.
        hook.send_signal(ending) if ending else hook.stdout.close()
    until(lambda: not any(map(is_running, family)))


def test_two_sessions_in_one_folder_each_answer_for_their_own(agent, served, tmp_path):
    other = Agent(served, tmp_path, "b")
    agent.begin().fix()
    other.prompt("profile: build").edit("other.py", "ONE = 2\n")
    assert agent.run("python -m pytest -q test_sum.py").stop().startswith("Condensate: proven.")
    assert "test_other.py::test_one" in other.stop()
