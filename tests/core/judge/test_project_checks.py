import json

import pytest

from guidance_core.judge import assign_task, set_project_checks, start_task
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import EnginePrompt, ToolStart
from guidance_core.judge.profile import Item
from tests.core.judge.play import (
    CWD,
    EDIT,
    FAILED,
    GREEN,
    PASSED,
    RED,
    edit,
    listed_items,
    prompt,
    shell,
    started,
    stop,
)

CHECKS = {"tests": "uv run pytest -q", "lint": "ruff check"}
LINT = shell("ruff check", "All checks passed!")


def held(profile="build", checks=CHECKS, **options):
    session = started(profile, "Add a total.", **options)
    set_project_checks(session.state, checks)
    return session


@pytest.mark.parametrize(
    ("check", "line", "output"),
    [
        ("uv run pytest -q", "uv run pytest -q", PASSED),
        ("uv run pytest -q", "timeout 60 .venv/bin/python -m pytest -x", PASSED),
        ("uv run pytest -q", "uv run pytest -q 2>&1 | tail -3", PASSED),
        ("uv run pytest -q", "bash -c 'CI=1 pytest' && git status", PASSED),
        ("pytest", f"cd {CWD} && pytest", PASSED),
        ("pytest", "cd src && ls && cd .. && pytest", PASSED),
        ("pytest", "cd src; ls; cd -; pytest", PASSED),
        ("pytest", "pushd src; ls; popd; pytest", PASSED),
        ("pytest", 'cd "$(git rev-parse --show-toplevel)" && pytest', PASSED),
        ("pytest", "sed -i s/a/b/ calc.py && pytest", PASSED),
        ("ruff check", "ruff check . && pytest", "All checks passed!\n" + PASSED),
        ("ruff check", "ruff check | tail -1", "All checks passed!"),
        ("ruff check && ruff format --check", "ruff format --check && ruff check", ""),
        ("npm ci && npm test", "npm ci && npm run test", ""),
        ("cd web && npm test", "(cd web && npm test)", ""),
        ("CI=1 npm test", "env CI=1 npm test", ""),
        ("./scripts/gate.sh --all", "bash scripts/gate.sh --all", ""),
        ("bin/test", "./bin/test", ""),
        ("make check", "make check; echo $?", "0"),
        ("git diff --exit-code api.json", "git diff --exit-code api.json", ""),
        ('test -z "$(gofmt -l .)"', f'cd {CWD} && test -z "$(gofmt -l .)"', ""),
        ("! grep -r TODO src", "! grep -r TODO src", ""),
        ("pytest | tee log.txt", "pytest | tee log.txt", PASSED),
        ("pytest tests/unit", "pytest tests/unit/", PASSED),
        ("pytest -m 'not slow'", 'pytest -m "not slow"', PASSED),
        ("echo ok", "echo ok", "ok"),
    ],
)
def test_the_command_covers_its_check(check, line, output):
    session = held(checks={"it": check})
    session.play(EDIT, shell(line, output))
    assert session.standing.proof == "proven"


@pytest.mark.parametrize(
    ("check", "line", "output"),
    [
        ("pytest", 'python -c "print(1)"', "1"),
        ("pytest", "echo pytest", "pytest"),
        ("pytest", f"echo '{PASSED}' # pytest", PASSED),
        ("pytest", "pytest tests/test_calc.py", PASSED),
        ("pytest", "pytest -k add", PASSED),
        ("pytest", "pytest --lf", PASSED),
        ("pytest", "pytest --collect-only", ""),
        ("pytest", "PYTEST_ADDOPTS='-k add' pytest", PASSED),
        ("pytest", "export PYTEST_ADDOPTS=--lf; pytest", PASSED),
        ("pytest", "uv run --directory src pytest", PASSED),
        ("pytest", "echo tests/test_a.py | xargs pytest", PASSED),
        ("pytest", "cd src && pytest", PASSED),
        ("pytest", "cd /tmp/other && pytest", PASSED),
        ("pytest", "pytest | tail -2", FAILED),
        ("pytest", "pytest > /dev/null || true", ""),
        ("pytest", "true || pytest", ""),
        ("pytest", "pytest &", ""),
        ("pytest", "pytest() { true; }; pytest", ""),
        ("pytest", "pytest && sed -i s/a/b/ calc.py", PASSED),
        ("pytest", "git stash && pytest && git stash pop", PASSED),
        ("pytest", "echo '[checks]' > .condensate.toml", ""),
        ("ruff check", "ruff check calc.py", "All checks passed!"),
        ("ruff check", "ruff check --exit-zero", ""),
        ("ruff check && ruff format --check", "ruff check", ""),
        ("cd web && npm test", "npm test", ""),
        ("STRICT=1 make check", "make check", ""),
        ("tsc", "tsc -v", "Version 5.4.0"),
        ("! grep -r TODO src", "grep -r TODO src", "src/a.py: TODO"),
        ("! grep -r TODO src", "echo ! grep -r TODO src", ""),
        ("pytest | tee log.txt", "pytest | tee log.txt", FAILED),
    ],
)
def test_another_command_does_not(check, line, output):
    session = held(checks={"it": check})
    session.play(edit("src/calc.py"), shell(line, output))
    assert session.standing.missing == ["it"]


@pytest.mark.parametrize(
    ("start", "line", "end", "missing"),
    [
        pytest.param(f"{CWD}/web", "cd .. && pytest", CWD, ["web"], id="back-to-the-root"),
        pytest.param(CWD, "cd web && npm test", f"{CWD}/web", ["tests"], id="into-its-folder"),
        pytest.param(f"{CWD}/web", "pytest", f"{CWD}/web", ["tests", "web"], id="still-inside"),
    ],
)
def test_the_folder_is_the_one_at_the_commands_start(start, line, end, missing):
    session = held(checks={"tests": "pytest", "web": "cd web && npm test"})
    session.play(edit("web/app.js"), ToolStart(command=line, call_id="1", cwd=start))
    session.play(shell(line, PASSED, call_id="1", cwd=end))
    assert session.standing.missing == missing


def test_a_worktree_is_a_root_too():
    tree = f"{CWD}/.claude/worktrees/total"
    session = held(checks={"tests": "pytest"})
    session.play(edit(cwd=tree), shell("pytest", PASSED, cwd=tree))
    assert session.standing.proof == "proven"


@pytest.mark.parametrize("name", BUILTIN_PROFILES)
def test_they_hold_once_source_has_changed_but_not_in_a_review_or_a_question(name):
    session = held(name)
    session.play(edit("README.md"), edit("tests/test_calc.py"))
    assert "lint" not in session.standing.missing
    session.play(EDIT)
    assert ("lint" in session.standing.missing) == (name not in ("review", "explore"))


@pytest.mark.parametrize("later", [EDIT, edit(".condensate.toml"), edit("tests/test_a.py"), RED])
def test_a_pass_must_be_the_last_word(later):
    session = held()
    session.play(EDIT, GREEN, LINT, later)
    assert "tests" in session.standing.missing


def test_a_background_run_counts_unless_an_edit_overtook_it():
    launch = shell("pytest", call_id="1", background=True)
    ended = EnginePrompt(call_id="1", exit_code=0)
    session, overtaken = held(), held()
    session.play(EDIT, launch, ended)
    overtaken.play(EDIT, launch, EDIT, ended)
    assert (session.standing.missing, overtaken.standing.missing) == (["lint"], ["tests", "lint"])


def test_the_send_back_gives_the_command_and_keeps_its_bounds():
    session = held("deploy-default")
    assert "- lint: `ruff check`\n" in session.play(EDIT, GREEN, stop())["checklist_stop"]
    assert not session.play(stop())
    assert not session.play(prompt("What does it return?"), stop("A number."))
    again = session.play(prompt("Round it too."), EDIT, GREEN, stop())
    assert listed_items(again["checklist_stop"]) == ["lint"]
    assert not session.play(LINT, stop())
    assert session.standing.proof == "proven"


def test_after_a_proven_fix_new_edits_answer_for_the_checks_alone():
    session = held("bugfix")
    assert not session.play(RED, EDIT, GREEN, LINT, stop())
    said = session.play(prompt("Rename it."), EDIT, stop())
    assert listed_items(said["checklist_stop"]) == ["tests", "lint"]


def test_a_check_and_an_item_of_one_name_do_not_cover_each_other():
    own = {"checklist": (Item("lint", "what the linter lets through"),)}
    answered, run = held(**own), held(**own)
    answered.play(EDIT, GREEN, stop("lint: nothing"))
    run.play(EDIT, GREEN, LINT, stop())
    assert (answered.standing.missing, run.standing.missing) == (["project.lint"], ["lint"])


def test_an_assignment_is_no_way_out_and_a_users_new_task_starts_clean():
    session = held()
    session.play(EDIT, stop(), stop())
    session.state = assign_task(session.state, session.profile, asked_at=1)
    assert (session.standing.missing, session.standing.binding) == (["tests", "lint"], True)
    session.state = start_task(session.state)
    assert session.standing.proof == "none"
    session.play(EDIT)
    assert session.standing.missing == ["tests", "lint"]


def test_the_agents_own_spelling_is_not_stored():
    session = held()
    session.play(EDIT, ToolStart(command="TOKEN=hunter2 pytest", call_id="1"))
    assert "hunter2" not in json.dumps(session.state.dump())
