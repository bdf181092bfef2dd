"""However a run ends, the user's repository is as it was, and nothing is left running."""

import errno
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
from guidance_core.verify import disk, process, verify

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
    """Those in use, or left by a run that was killed."""
    return list(scratch.glob("*/*[0-9]/kept"))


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


def test_the_copy_is_used_again_with_nothing_of_the_last_run(folder, scratch):
    write(folder, {"steady": "1", "quiet": "1"})
    git(folder, "add", "quiet", "steady")
    git(folder, "commit", "-m", "Grow", "quiet", "steady")
    check = "grep -q 1 steady && ! test -e made && printf 0 >steady && : >made && grep -q 2 value"
    check = f"! test -e ../beside && : >../beside && {check}"
    before = contents(folder)
    assert verify(folder, ["sh", "-c", check]).proof == "proven"
    assert contents(folder) == before
    [untouched] = scratch.glob("*/*.cache/kept/tree/*/quiet")
    written_at = untouched.stat().st_ctime_ns

    write(folder, {"new": None})
    assert verify(folder, ["sh", "-c", f"! test -e new && {check}"]).proof == "proven"
    assert untouched.stat().st_ctime_ns == written_at
    write(folder, {"value": "3"})
    assert verify(folder, ["sh", "-c", check]).proof == "unproven"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("stage", ["add", "write-tree", "read-tree", "update-ref", "tag"])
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


TIDY = """
import pathlib, sys, time
try:
    pathlib.Path(sys.argv[1]).touch()
    time.sleep(600)
finally:
    time.sleep(0.1)
    pathlib.Path(sys.argv[2]).write_text("torn down")
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_tests_may_tear_down_when_the_run_is_ended(folder, tmp_path, ending):
    ready, done = tmp_path / "ready", tmp_path / "done"
    start = f"import signal; signal.signal(2, signal.default_int_handler); {VERIFY}"
    command = ["sh", "-c", 'python -c "$@"; true', "sh", TIDY, ready, done]
    with subprocess.Popen([sys.executable, "-c", start, *command], cwd=folder) as run:
        while not ready.exists() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(ending)
    assert done.read_text() == "torn down"


def test_a_command_that_ignores_every_request_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_TEARDOWN_SECONDS", {signal.SIGINT: 0.1, signal.SIGTERM: 0.1})
    command = ["sh", "-c", "trap '' INT TERM; sleep 600"]
    with pytest.raises(subprocess.TimeoutExpired):
        process.run(command, tmp_path, os.environ, tmp_path / "log", 0.2)


def test_a_flood_of_output_ends_the_run(folder, monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT_BYTES", 2_000_000)
    with pytest.raises(Refused, match="printed more than 2 MB, which is the limit"):
        verify(folder, ["yes"])


@pytest.mark.parametrize(("size", "end"), [(3, "def"), (100, "abcdef")])
def test_only_the_end_of_the_output_is_read(tmp_path, size, end):
    write(tmp_path, {"log": "abcdef"})
    assert process.tail(tmp_path / "log", size) == end


def test_a_full_disk_is_named_and_the_half_made_copy_is_removed(folder, scratch, monkeypatch):
    def clone(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "clone", clone)
    with pytest.raises(Refused, match=r"is full.*set TMPDIR"):
        verify(folder, ["sh", "check.sh"])
    assert list(scratch.glob("*/*/kept")) == []
