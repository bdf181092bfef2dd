"""However a run ends, the user's repository is as it was, and nothing is left running."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from benchmarks.verify.planted import git, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import verify

# The tests write wherever they can.
SCRIPT = (
    "echo x >>.env; echo x >>cache/a; echo x >>other; git tag -f t; git add -A; grep -q 2 value"
)
VERIFY = "from guidance_site.cli.verify import command; command()"


@pytest.fixture
def folder(tmp_path):
    files = {"value": "1", "other": "1", "check.sh": SCRIPT, ".gitignore": ".env\ncache\n"}
    folder = repository(tmp_path / "p", files)
    write(folder, {"other": "stashed"})
    git(folder, "stash")
    write(folder, {"value": "staged"})
    git(folder, "add", "value")
    write(folder, {"value": "2", "new": "untracked", ".env": "secret", "cache/a": "kept"})
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def copies(scratch):
    return list(scratch.glob("*/*/tree"))


def test_a_whole_run_changes_nothing(folder, scratch):
    before = contents(folder)
    assert verify(folder, ["sh", "check.sh"]).proof == "proven"
    assert contents(folder) == before
    assert copies(scratch) == []


def test_each_run_finds_the_files_as_no_test_had_written_to_them(folder):
    """The write keeps the file's size, and comes in the second of its checkout."""
    check = "grep -q 1 steady && ! test -e made && printf 0 >steady && : >made && grep -q 2 value"
    write(folder, {"steady": "1"})
    git(folder, "add", "steady")
    git(folder, "commit", "-m", "Add a file", "steady")
    assert verify(folder, ["sh", "-c", check]).proof == "proven"


def test_a_large_copy_is_used_again_with_nothing_of_the_last_run(folder, scratch):
    write(folder, {f"many/{'n' * 200}{number}": "" for number in range(400)} | {"steady": "1"})
    git(folder, "add", "many", "steady")
    git(folder, "commit", "-m", "Grow", "many", "steady")
    check = "grep -q 1 steady && ! test -e made && printf 0 >steady && : >made && grep -q 2 value"
    before = contents(folder)
    assert verify(folder, ["sh", "-c", f": >../beside; {check}"]).proof == "proven"
    assert contents(folder) == before
    [kept] = scratch.glob("*/*.cache/tree/*")
    assert not any((kept / name).exists() for name in (".env", "cache", "made", ".git/objects"))
    untouched = kept / f"many/{'n' * 200}0"
    written_at = untouched.stat().st_ctime_ns

    write(folder, {"new": None})
    assert verify(folder, ["sh", "-c", f"! test -e new && {check}"]).proof == "proven"
    assert untouched.stat().st_ctime_ns == written_at
    write(folder, {"value": "3"})
    assert verify(folder, ["sh", "-c", check]).proof == "unproven"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("stage", ["add", "write-tree", "read-tree", "clean", "tag"])
def test_a_run_that_is_killed_changes_nothing_and_the_next_clears_up(
    folder, scratch, tmp_path, stage, ending
):
    """A `git` on PATH ends the run just after this step. `tag` is in the tests themselves."""
    shim, pid = tmp_path / "bin/git", tmp_path / "pid"
    ends = f'case " $* " in *" {stage} "*) kill -{ending.value} $(cat {pid}); sleep 0.2;; esac'
    write(
        tmp_path,
        {"bin/git": f'#!/bin/sh\n{shutil.which("git")} "$@"\nstatus=$?\n{ends}\nexit $status'},
    )
    shim.chmod(0o755)
    before = contents(folder)
    start = (
        "import os, signal; signal.signal(2, signal.default_int_handler); "
        f"open({str(pid)!r}, 'w').write(str(os.getpid())); {VERIFY}"
    )
    env = os.environ | {"PATH": f"{shim.parent}:{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", start, "sh", "check.sh"], cwd=folder, env=env)

    assert done.returncode == (-9 if ending is signal.SIGKILL else 1)
    assert contents(folder) == before
    assert bool(copies(scratch)) is (ending is signal.SIGKILL)
    assert verify(folder, ["sh", "check.sh"]).proof == "proven"
    assert copies(scratch) == []


@pytest.mark.parametrize("ending", ["the time limit", "kill -9"])
def test_nothing_that_the_tests_started_lives_on(folder, tmp_path, ending):
    lock, ready = tmp_path / "lock", tmp_path / "ready"
    holder = (
        f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, {fcntl.LOCK_EX}); "
        f"open({str(ready)!r}, 'w'); time.sleep(600)"
    )
    command = ["sh", "-c", 'python -c "$0" & wait', holder]
    if ending == "kill -9":
        with subprocess.Popen([sys.executable, "-c", VERIFY, *command], cwd=folder) as run:
            while not ready.exists() and run.poll() is None:
                time.sleep(0.02)
            run.kill()
    else:
        with pytest.raises(Refused, match="did not end within 2 seconds"):
            verify(folder, command, seconds=2)
    assert ready.exists()
    with lock.open() as file:
        subprocess.run(
            [sys.executable, "-c", f"import fcntl; fcntl.flock(0, {fcntl.LOCK_EX})"],
            stdin=file,
            timeout=60,
            check=True,
        )
