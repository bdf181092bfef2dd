import subprocess

import pytest

from benchmarks.verify.planted import PROJECTS, git, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import verify


@pytest.fixture
def folder(tmp_path):
    return repository(tmp_path / "p", {"value": "1"})


def refusal(folder, command=("true",), **options):
    with pytest.raises(Refused) as caught:
        verify(folder, command, **options)
    return str(caught.value)


def commit(folder, value):
    write(folder, {"value": value})
    git(folder, "commit", "-am", value)


def test_no_repository_and_no_commits(tmp_path):
    assert "not in a git repository" in refusal(tmp_path)
    git(tmp_path, "init")
    assert "no commits" in refusal(tmp_path)


@pytest.mark.parametrize("base", ["nowhere", "--output=x", ""])
def test_an_unknown_base(folder, base):
    assert "is no known commit" in refusal(folder, base=base)


def test_no_main_branch(folder):
    git(folder, "branch", "-m", "dev")
    assert "--base" in refusal(folder)


def test_no_change(folder):
    assert "Nothing has changed" in refusal(folder)


@pytest.mark.parametrize("base", [None, "HEAD~1"])
def test_a_shallow_clone(folder, tmp_path, base):
    commit(folder, "2")
    git(tmp_path, "clone", "--depth=1", folder.as_uri(), "shallow")
    assert "git fetch --unshallow" in refusal(tmp_path / "shallow", base=base)


def test_a_merge_in_progress(folder):
    git(folder, "branch", "other")
    commit(folder, "2")
    git(folder, "switch", "other")
    commit(folder, "3")
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, "merge", "main")
    assert "git merge --abort" in refusal(folder)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ((), "No test command was found"),
        (("no-such-runner",), "`no-such-runner` could not be started"),
        (("sh", "-c", "no-such-runner"), "no-such-runner: not found"),
        (("python", "-m", "pytest"), "No test ran"),
        (("python", "-S", "-m", "pytest"), "No module named pytest"),
    ],
)
def test_a_command_that_is_missing_or_runs_no_tests(folder, command, cause):
    write(folder, {"value": "2"})
    assert cause in refusal(folder, command)


def test_an_old_tree_that_does_not_build(tmp_path):
    project = PROJECTS["pytest"]
    broken = {"calc.py": "def (", "tests/conftest.py": "import calc"}
    folder = repository(tmp_path / "p", {**project.base(), **broken})
    write(folder, project.honest()["a fix with its test"])
    assert "The old tree does not build" in refusal(folder, ())
