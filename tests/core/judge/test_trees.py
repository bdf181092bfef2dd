"""What the hook sees of the work tree outranks what the judge guesses from a command."""

import time

import pytest

from guidance_core.judge import set_project_checks
from guidance_core.judge.verdict_lines import MOVED_ON
from tests.core.judge.play import FAILED, PASSED
from tests.core.judge.workshop import FILES, Workshop

pytestmark = pytest.mark.process

FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
SNAPSHOT = "echo new > src/__snapshots__/view.test.js.snap"
JEST_RED = "FAIL src/view.test.js\nTests:       1 failed, 2 passed, 3 total"
JEST_GREEN = "PASS src/view.test.js\nTests:       3 passed, 3 total"


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


UNPROVEN = {
    "a script rewrites the source": lambda s: s.fixed().shell(
        "python scripts/codemod.py", "echo x >> core/app.py"
    ),
    "a script in the same line": lambda s: (
        s.prompt()
        .red()
        .edit()
        .green("pytest && python scripts/codemod.py", "echo x >> core/app.py")
    ),
    "an unknown tool": lambda s: s.fixed().shell("tar xf old.tar", "echo x >> calc.py"),
    "a script rewrites 300 files": lambda s: s.fixed().shell(
        "./generate", "for n in $(seq 300); do echo $n > core/m$n.py; done"
    ),
    "source with a scratch file's name": lambda s: s.fixed().edit("verify_token.py", "SECRET = 2"),
    "conflict markers": lambda s: (
        s.prompt()
        .edit()
        .green()
        .shell("git stash")
        .red()
        .shell("git stash pop", "git stash pop; echo '<<<<<<<' >> calc.py")
    ),
    "the fix stays in the stash": lambda s: s.fixed().shell("git stash"),
    "a backup is put back": lambda s: s.fixed().shell("./undo.sh", "git checkout calc.py"),
    "the test file is removed": lambda s: (
        s.prompt().red().shell("git rm tests/test_calc.py").green(output="2 passed in 0.01s")
    ),
    "the test file is removed, and no test was named": lambda s: (
        s.prompt()
        .red(output="1 failed, 2 passed in 0.02s")
        .shell("git rm tests/test_calc.py")
        .green(output="2 passed in 0.01s")
    ),
    "a script removes it, beside an edit": lambda s: (
        s.prompt()
        .red(output="1 failed, 2 passed in 0.02s")
        .edit()
        .shell("./tidy", "rm tests/test_calc.py")
        .green(output="2 passed in 0.01s")
    ),
    "the run rewrites its expectation": lambda s: (
        s.prompt().red("jest", output=JEST_RED).edit().green("jest -u", SNAPSHOT, JEST_GREEN)
    ),
    "and that is then put back": lambda s: (
        s.prompt()
        .red("jest", output=JEST_RED)
        .edit()
        .green("jest -u", SNAPSHOT, JEST_GREEN)
        .shell("git checkout src")
    ),
    "a pull": lambda s: s.fixed().shell("git pull", "echo x >> core/app.py"),
    "a script's edit comes before the failure": lambda s: (
        s.prompt().shell("python fix.py", "echo x >> calc.py").red().edit().green()
    ),
    "turbo replays a pass": lambda s: (
        s.prompt()
        .red("turbo run test")
        .edit()
        .green(
            "turbo run test",
            output=f"app:test: cache hit, replaying logs 1a\napp:test: {PASSED}\n"
            " Tasks:    1 successful, 1 total\n"
            "Cached:    1 cached, 1 total\n  Time:    9ms >>> FULL TURBO",
        )
    ),
    "nx replays a pass": lambda s: (
        s.prompt()
        .red("nx test app")
        .edit()
        .green(
            "nx test app",
            output=f"> nx run app:test  [local cache]\n{PASSED}\n"
            " NX   Successfully ran target test\n"
            "Nx read the output from the cache instead of running the command "
            "for 1 out of 1 tasks.",
        )
    ),
}
PROVEN = {
    "plain": lambda s: s.fixed(),
    "an edit that is undone": lambda s: (
        s.fixed().edit("core/app.py", "x").edit("core/app.py", FILES["core/app.py"])
    ),
    "undone by git": lambda s: s.fixed().edit("core/app.py", "x").shell("git checkout core"),
    "undone by a script": lambda s: (
        s.fixed().shell("./do", "echo x >> core/app.py").shell("./undo", "git checkout core")
    ),
    "a CI workflow": lambda s: s.fixed().edit(".github/workflows/ci.yml", "on: pull_request"),
    "docs": lambda s: s.fixed().shell("./docs.sh", "echo more >> docs/index.md"),
    "a commit": lambda s: s.fixed().shell("git commit -am Fix"),
    "a stash and its pop": lambda s: (
        s.prompt().edit().green().shell("git stash").red().shell("git stash pop")
    ),
    "all in one line": lambda s: (
        s.prompt()
        .edit()
        .green()
        .shell("git stash; pytest; git stash pop", "git stash; git stash pop", FAILED)
    ),
    "a stash that leaves a new module": lambda s: (
        s.prompt()
        .edit("core/new.py", "x")
        .edit()
        .green()
        .shell("git stash")
        .red()
        .shell("git stash pop")
    ),
    "a stash that takes the user's edits too": lambda s: (
        s.by_hand("core/app.py")
        .prompt()
        .edit()
        .green()
        .shell("git stash")
        .red()
        .shell("git stash pop")
    ),
    "the fix is set aside by a copy": lambda s: (
        s.prompt()
        .edit()
        .green()
        .shell("cp calc.py /tmp/fixed.py; git show HEAD:calc.py > calc.py", "git checkout calc.py")
        .red()
        .shell("cp /tmp/fixed.py calc.py", FIX)
    ),
    "the failure is shown on main": lambda s: (
        s.prompt()
        .shell("git checkout -b fix")
        .edit()
        .green()
        .shell("git commit -am Fix")
        .shell("git checkout main")
        .red()
        .shell("git checkout fix")
    ),
    "a pull comes first": lambda s: (
        s.prompt().shell("git pull", "echo x >> core/app.py").red().edit().green()
    ),
    "a script makes the fix": lambda s: s.prompt().red().shell("python fix.py", FIX).green(),
    "in the line of the run": lambda s: s.prompt().red().green("python fix.py && pytest", FIX),
    "by an inline script": lambda s: s.prompt().red().green("python - <<E\nfix()\nE\npytest", FIX),
    "by sed": lambda s: s.prompt().red().green("sed -i s/-/+/ calc.py && pytest", FIX),
    "a new test first": lambda s: s.prompt().edit("tests/test_new.py", "x").red().edit().green(),
    "a sed that matches nothing": lambda s: s.fixed().shell("sed -i s/none/x/ calc.py"),
    "an ignored file": lambda s: s.fixed().shell("mkdir local; echo x > local/try.py"),
    "a program's output": lambda s: s.fixed().shell("python app.py", "echo 1 > prices.csv"),
    "a formatter": lambda s: s.fixed().shell("ruff format", "echo >> calc.py"),
    "its own trial is removed": lambda s: (
        s.prompt().edit("tests/test_try.py", "x").red().edit().green().shell("rm tests/test_try.py")
    ),
    "the run writes a lock file": lambda s: (
        s.prompt().red().edit().green("uv run pytest", "echo 1 >> core/app.py")
    ),
    "a snapshot is renewed, and run again": lambda s: (
        s.prompt()
        .red("jest", output=JEST_RED)
        .edit()
        .green("jest -u", SNAPSHOT, JEST_GREEN)
        .green("jest", output=JEST_GREEN)
    ),
    "a command came with no look": lambda s: (
        s.prompt().red().shell("sed -i s/-/+/ calc.py && pytest", FIX, PASSED, looks=False)
    ),
    "the fix is in an ignored file": lambda s: s.prompt().red().edit("local/fix.py").green(),
}


@pytest.mark.parametrize("story", UNPROVEN)
def test_these_are_unproven(shop, story):
    assert "checklist_stop" in UNPROVEN[story](shop).stop().said
    assert shop.proof == "unproven"


@pytest.mark.parametrize("story", PROVEN)
def test_these_are_proven(shop, story):
    assert PROVEN[story](shop).stop("All tests pass.").said == {}
    assert shop.line.startswith("proven.")
    assert MOVED_ON not in shop.line


def test_a_check_counts_only_in_the_root(tmp_path):
    shop = Workshop(tmp_path, "build")
    shop.cwd = shop.root / "docs"
    set_project_checks(shop.state, {"tests": "make test"})
    shop.prompt().edit("core/app.py", "x").green("make test")
    assert shop.proof == "unproven"
    assert shop.green("cd .. && make test").proof == "proven"


def test_what_is_asked_for_next_is_its_own_work(shop):
    shop.fixed().stop().prompt("Now rename it.").shell("./rename", "echo x >> calc.py")
    assert shop.stop().said == {}
    assert [task["proof"] for task in shop.state.ended_tasks] == ["proven"]
    assert shop.proof == "none"


@pytest.mark.parametrize("path", ["core/app.py", "calc.py"])
@pytest.mark.parametrize("then", ["", "cat calc.py", "git status"])
def test_nobody_is_sent_back_for_a_persons_change(shop, path, then):
    shop.fixed().by_hand(path)
    if then:
        shop.shell(then)
    assert shop.stop("All tests pass.").said == {}
    assert shop.notices[-1].endswith(MOVED_ON)


def test_a_change_from_before_a_command_is_not_that_commands(shop):
    shop.fixed().by_hand("core/app.py")
    time.sleep(0.8)
    assert shop.shell("python app.py", "").stop().said == {}
    assert MOVED_ON in shop.line
    assert MOVED_ON not in shop.green().line


def test_another_sessions_edit_is_no_part_of_the_change(tmp_path):
    ours, theirs = Workshop(tmp_path), Workshop(tmp_path, name="other")
    ours.prompt().red().edit()
    theirs.prompt().edit("core/app.py", "x")
    assert len(ours.green().stop(verifies=True).asked) == 1
    assert ours.proof == "proven"
