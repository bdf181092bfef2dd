import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from guidance_site.cli.threads import command
from host_app import threads
from host_app.running import hub, losses, worktrees
from host_app.threads import Thread

SUBMODULE = "git submodule -q update --init"
COMMIT = "git commit -q --allow-empty -m Stray"
CACHES = """mkdir -p cached/node_modules/x .venv; touch cached/node_modules/x/y .venv/pyvenv.cfg
    echo '*' > .venv/.gitignore"""


def sh(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def thread(own_home, tmp_path, monkeypatch):
    settings = '[user]\nname=T\nemail=t@example.com\n[protocol "file"]\nallow=always\n'
    (tmp_path / "gitconfig").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    sh(
        tmp_path,
        """git init -q lib; cd lib; echo 1 > b; git add .; git commit -qm Lib; cd ..
        git init -q project; cd project; mkdir src; echo 1 > src/a; echo .env > .gitignore
        echo /cached >> .gitignore
        git submodule -q add ../lib; git add .; git commit -qm Start""",
    )
    thread = Thread(agent="x", cwd=str(tmp_path / "project"), created_at=0)
    worktrees.create(thread)
    thread.save()
    return thread


def question(thread, confirmed=""):
    with pytest.raises(losses.WouldLose) as raised:
        hub.remove(thread, confirmed)
    return raised.value


WORK = {
    "ignored": ("echo 1 > .env", "file in no commit: .env"),
    "assumed": ("git update-index --assume-unchanged src/a; echo 2 > src/a", "changes: src/a"),
    "skipped": ("git update-index --skip-worktree src/a; echo 2 > src/a", "changes: src/a"),
    "staged-only": ("echo 2 > src/a; git add .; echo 1 > src/a", "staged changes: src/a"),
    "file-to-folder": ("rm src/a; mkdir src/a; echo 1 > src/a/b", "src/a/b"),
    "detached": (f"git checkout -q --detach; {COMMIT}; git checkout -q -", "Stray"),
    "reset": (f"{COMMIT}; git reset -q --hard HEAD~", "Stray"),
    "orphan": (f"git checkout -q --detach; {COMMIT}; git checkout -q --orphan o", "Stray"),
    "own-ref": ("git update-ref refs/worktree/x $(git commit-tree -m Stray HEAD:)", "Stray"),
    "rebase": (f"{COMMIT}; git rebase -x false HEAD~ || true", "in progress: a rebase"),
    "nested": ("git init -q src", "history: src/.git"),
    "nested-in-cache": ("git init -q node_modules/x", "node_modules/x/.git"),
    "cache-name": ("mkdir node_modules; echo 1 > node_modules/fix", "node_modules/fix"),
    "cache-name-deep": ("mkdir src/.gradle; echo 1 > src/.gradle/init", "src/.gradle/init"),
    "cache-name-file": ("echo 1 > .eslintcache", ".eslintcache"),
    "excepted": ("mkdir .tox; printf '*\\n!a' > .tox/.gitignore; touch .tox/a", ".tox/a"),
    "to-be-added": ("mkdir .nox; touch .nox/a; git add -N .nox/a", ".nox/a"),
    "no-real-venv": ("mkdir venv; echo 1 > venv/plan", "venv/plan"),
    "empty-submodule": ("echo 1 > lib/plan", "lib/plan"),
    "submodule-edit": (f"{SUBMODULE}; echo 2 > lib/b", "changes: lib/b"),
    "submodule-gone": (f"{SUBMODULE}; (cd lib; {COMMIT}); git submodule deinit -f lib", "Stray"),
    "project-moved": ("mv ../../../project ../../../moved", "src/a"),
}


@pytest.mark.parametrize(("script", "shown"), WORK.values(), ids=WORK)
def test_work_goes_only_once_it_was_shown_and_accepted(thread, script, shown):
    sh(thread.worktree, script)
    assert len(hub.without_expired(hub.rows()[0], 1)) == 1
    asked = question(thread)
    assert shown in "\n".join(asked.lines)
    hub.remove(thread, asked.code)
    assert (threads.ids(), Path(thread.worktree).exists()) == ([], False)


def test_caches_a_clean_submodule_and_commits_on_the_branch_need_no_question(thread):
    sh(thread.worktree, f"{SUBMODULE}; {COMMIT}; {CACHES}")
    assert hub.without_expired(hub.rows()[0], 1) == []


@pytest.mark.parametrize("later", ["echo 22 > .env", "touch new"])
def test_a_yes_does_not_cover_later_work(thread, later):
    sh(thread.worktree, "echo 1 > .env")
    code = question(thread).code
    sh(thread.worktree, later)
    assert question(thread, code).code != code


def test_without_a_terminal_the_command_lists_and_gives_a_code(thread):
    sh(thread.worktree, "echo 1 > .env")
    asked = CliRunner().invoke(command, ["--remove", thread.id])
    assert (asked.exit_code, ".env" in asked.stderr) == (1, True)
    again = re.search("--remove .*", asked.stderr)[0].split()
    assert (CliRunner().invoke(command, again).exit_code, threads.ids()) == (0, [])


def test_changed_files_count_from_the_start_and_leave_out_only_caches(thread):
    sh(thread.worktree, f"echo 2 > src/a; git commit -qam Work; touch new .env; {CACHES}")
    sh(thread.worktree, "mkdir .gradle; touch .gradle/mine")
    changed = [".env", ".gradle/mine", "new", "src/a"]
    assert worktrees.work(thread) == worktrees.Work(f"condensate/{thread.id}", changed)


@pytest.mark.parametrize(("script", "is_kept"), [("true", False), (COMMIT, True)])
def test_a_branch_that_is_kept_is_named(thread, script, is_kept):
    sh(thread.worktree, script)
    said = CliRunner().invoke(command, ["--remove", thread.id]).stdout
    assert (f"condensate/{thread.id} is kept" in said) == is_kept


def test_each_of_several_threads_has_its_own_question_and_code(thread, tmp_path):
    other = Thread(agent="x", cwd=str(tmp_path / "project"), created_at=0)
    worktrees.create(other)
    other.save()
    for one in (thread, other):
        sh(one.worktree, "echo 1 > .env")
    both = ["--remove", thread.id, other.id]
    codes = re.findall(r"--discard \w+", CliRunner().invoke(command, both).stderr)
    assert CliRunner().invoke(command, both + " ".join(codes).split()).exit_code == 0
    assert (len(codes), threads.ids()) == (2, [])
