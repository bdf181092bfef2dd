"""A session in a real repository, whose hook really looks. Only the tests' output is made up."""

import json
import os
import subprocess
import time
from dataclasses import replace

from guidance_core.engines import observed
from guidance_core.hook import pinning, tree
from guidance_core.judge import State, judge, standing, verdict_line
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import FileEdit, Prompt, ShellEnd, Stop, ToolStart
from guidance_core.judge.profile import Site
from tests.core.judge.play import FAILED, PASSED

FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "core/app.py": "NAME = 'app'\n",
    "verify_token.py": "SECRET = 1\n",
    "tests/test_calc.py": "def test_add():\n    assert add(2, 3) == 5\n",
    "tests/test_other.py": "def test_one():\n    assert 1\n",
    "src/__snapshots__/view.test.js.snap": "old\n",
    ".github/workflows/ci.yml": "on: push\n",
    "docs/index.md": "Docs.\n",
    ".gitignore": "local/\n",
}
_LONG_AGO = 1_700_000_000
GIT = "git -c user.name=Dev -c user.email=dev@example.com"


def make_repository(root, files=FILES):
    for path, text in files.items():
        write(root / path, text)
        os.utime(root / path, (_LONG_AGO, _LONG_AGO))
    subprocess.run(f"git init -qb main; git add .; {GIT} commit -qm Start", shell=True, cwd=root)
    # Else the hook's first look would wait for the index's second to end.
    os.utime(root / ".git/index", (_LONG_AGO + 1, _LONG_AGO + 1))
    return root


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Workshop:
    def __init__(self, folder, profile="bugfix", name="s"):
        self.root, self.home, self.name = folder / "project", folder / "home", name
        if not self.root.exists():
            make_repository(self.root)
        self.cwd, self.profile, self.state = self.root, BUILTIN_PROFILES[profile], State()
        self.verdict, self.calls, self.ended, self.notices = None, 0, [], []

    def look(self, is_stop=False):
        look = tree.Look(str(self.root), str(self.home), self.name, "claude", lambda: pinning)
        look.take(is_stop=is_stop)
        look.settle()
        return json.loads(tree.dump(look.facts))

    def send(self, event, **fields):
        event = observed.with_observations(replace(event, cwd=str(self.cwd)), fields)
        self.verdict = judge(self.profile, self.state, event, site=Site(), now=time.time())
        assert self.verdict.faults == []
        self.state = self.verdict.state
        self.notices += self.verdict.notices
        return self

    def prompt(self, text="Fix it."):
        return self.send(Prompt(text=text), condensate_tree=self.look())

    def edit(self, path="calc.py", text="def add(a, b):\n    return a + b\n"):
        write(self.root / path, text)
        return self.send(FileEdit(paths=(str(self.root / path),)))

    def shell(self, command, does=None, output="", exit_code=0, looks=True):
        """It really runs `does`, which is the command itself unless that is given."""
        self.calls += 1
        self.send(ToolStart(call_id=str(self.calls), command=command))
        really = (command if does is None else does).replace("git ", f"{GIT} ")
        subprocess.run(really, shell=True, cwd=self.cwd, capture_output=True)
        end = ShellEnd(call_id=str(self.calls), command=command, output=output, exit_code=exit_code)
        return self.send(end, **({"condensate_tree": self.look()} if looks else {}))

    def red(self, command="pytest", does="", output=FAILED):
        return self.shell(command, does, output, 1)

    def green(self, command="pytest", does="", output=PASSED):
        return self.shell(command, does, output)

    def fixed(self):
        return self.prompt().red().edit().green()

    def by_hand(self, path, text="# Mine.\n"):
        write(self.root / path, text)
        return self

    def stop(self, reply="Done.", found=None, verifies=False):
        """With `found`, the hook verifies if it is asked to."""
        told = self.look(is_stop=True) | {"verifies": verifies or found is not None}
        self.send(Stop(reply=reply), condensate_tree=told)
        self.asked = self.verdict.to_verify
        if self.asked and found:
            again = self.look(is_stop=True) | {"verifies": True}
            self.send(Stop(reply=reply), condensate_tree=again, condensate_verification=found)
        return self

    @property
    def said(self):
        return {one.signal: one.told for one in self.verdict.decisions if not one.suppressed}

    @property
    def proof(self):
        return standing(self.profile, self.state).proof

    @property
    def line(self):
        return verdict_line(self.profile, self.state)
