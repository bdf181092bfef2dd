"""An extra check is counted when an agent runs it, or refused when it is saved."""

import json

import pytest

from guidance_core import documents
from guidance_core.judge.shell import CHECKS, Ran, read_command


def results(listed, command, exit_code=0, cwd="/work/app"):
    profile = documents.parse({"id": "mine", "check_commands": listed})
    line = read_command(command, cwd=cwd, check_commands=profile.check_commands)
    effects = line.effects("", exit_code)
    return [one.result for one in effects if isinstance(one, Ran) and one.kind in CHECKS]


@pytest.mark.parametrize(
    "line",
    [
        "manage.py makemigrations --check --dry-run",
        "python manage.py makemigrations --check --dry-run",
        'psql -c "select 1"',
        "psql -c 'select 1; select 2'",
        "cd db && sqitch verify",
        "(cd ./db/ && sqitch verify)",
        "cd ../db && sqitch verify",
        'cd "$(git rev-parse --show-toplevel)" && ./qa',
        "source .venv/bin/activate && ./qa",
        "set -e; ./qa",
        "CI=1 ./qa",
        "./qa 2>&1",
        "./qa > qa.log",
        "./qa  --all # before a release",
        "./qa --jobs $(nproc)",
        "./qa && echo fine",
        '"./my checks/all"',
        'bash -c "./qa --all"',
        "docker compose run --rm web ./qa",
        "kubectl apply --dry-run -f k8s/",
        "make -n release",
        "git diff --exit-code",
        'test -z "$(git status --porcelain)"',
        "grep -q VERSION setup.cfg",
        "Test-ModuleManifest app.psd1",
        "find . -name '*.sh' -exec shellcheck {} +",
    ],
)
def test_a_line_that_is_saved_passes_and_fails_by_its_exit_status(line):
    assert results([line], line, 0) == ["passed"]
    assert results([line], line, 1) == ["failed"]


@pytest.mark.parametrize(
    ("listed", "command", "cwd", "counts"),
    [
        ('psql -c "select 1"', "timeout 9 psql -c 'select 1' -d app", "/app", True),
        ('psql -c "select 1"', 'psql -c "select 2"', "/app", False),
        ("cd db && sqitch verify", "sqitch verify", "/app/db", True),
        ("cd db && sqitch verify", "cd db && sqitch verify", "/app/db", True),
        ("cd db && sqitch verify", "cd db; sqitch verify", "", True),
        ("cd db && sqitch verify", "sqitch verify", "/app/olddb", False),
        ("cd db && sqitch verify", "cd db && ls", "/app", False),
        ("./qa --dry-run", "./qa --dry-run -v", "/app", True),
        ("./qa --dry-run", "./qa --dry-run --help", "/app", False),
        ("./qa", "./qa --dry-run", "/app", False),
        ("npm ci && npm test", "npm ci", "/app", False),
    ],
)
def test_only_the_listed_command_counts(listed, command, cwd, counts):
    assert results([listed], command, cwd=cwd) == (["passed"] if counts else [])


def test_a_shorter_line_does_not_hide_a_longer():
    assert results(["./qa", "./qa --dry-run"], "./qa --dry-run") == ["passed"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("./qa && ./smoke", "several commands"),
        ("./qa | tail -5", "several commands"),
        ("./qa || true", "several commands"),
        ("./qa; echo done", "hides its exit status"),
        ("pytest || true", "hides its exit status"),
        ("./qa &", "background"),
        ("jest --watch", "never ends"),
        ("# the gate", "no command"),
        ("CI=1", "no command"),
        ('psql -c "select 1', "not closed"),
        ("psql -c \u201cselect 1\u201d", "curly quotes"),
        ("$ ./qa", r'starts with "\$"'),
        ("`./qa`", 'starts with "`"'),
        ("scripts\build.cmd", "backspace"),
    ],
)
def test_a_line_that_would_not_count_is_refused_and_a_stored_one_loads(line, cause):
    document = {"id": "mine", "check_commands": ["./gate", line]}
    with pytest.raises(documents.InvalidProfile, match=f"Entry 2: .* never count .*{cause}"):
        documents.parse(document)
    stored = documents.parse_stored(json.dumps(document))
    assert read_command("./gate", check_commands=stored.check_commands).check
