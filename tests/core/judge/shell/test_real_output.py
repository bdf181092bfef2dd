"""The last 20 lines that real runners printed for tiny projects.

pytest 9.2, unittest 3.11, ruff 0.17, mypy 2.5; node 20.20, jest 30.5, vitest 4.1, mocha 12.0,
tsc 7.1, eslint 10.17, vite 8.4; go 1.19; cargo 1.95; RSpec 3.12, minitest 5.17, rake 13.0;
PHPUnit 9.6; mix 1.14; make 4.3, cmake 3.25, meson 1.0, GoogleTest 1.12; javac 17, Maven 3.8;
dotnet 10.0.
"""

import json
from pathlib import Path

import pytest

from guidance_core.judge.shell import read_command

LINES = Path(__file__).with_name("real_output.jsonl").read_text().splitlines()
RUNS = {f"{run['command']}: {run['project']}": run for run in map(json.loads, LINES)}
RESULTS = {"passed": "passed", "failed": "failed", "broken": "failed", "empty": "void"}
# Where so few lines do not show the result, with the reading that they get.
TOO_SHORT = {
    ("cargo test: passed", 5): "unknown",
    ("cargo test: empty", 5): "unknown",
    ("cargo test -q: passed", 5): "unknown",
    ("cargo test -q: empty", 5): "unknown",
    ("go test -v ./...: empty", 5): "unknown",
    ("go test -json ./...: empty", 5): "unknown",
    ("meson test -C b: passed", 5): "unknown",
    ("meson test -C b: failed", 5): "unknown",
    ("mvn -o validate: passed", 5): "unknown",
    ("mvn -o -q validate: passed", 5): "unknown",
    ("mvn -o -q validate: passed", 20): "unknown",
    ("pytest -qq: empty", 5): "unknown",
    ("pytest -qq: empty", 20): "unknown",
    ("node --test: empty", 5): "passed",
    ("node --test --test-reporter=spec: empty", 5): "passed",
}


@pytest.mark.parametrize("name", RUNS)
def test_a_plain_run(name):
    run = RUNS[name]
    (ran,) = read_command(run["command"]).effects(run["tail"], run["exit_code"])
    assert ran.result == RESULTS[run["project"]]


@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("name", RUNS)
def test_a_run_through_tail(name, count):
    run = RUNS[name]
    output = "".join(run["tail"].splitlines(keepends=True)[-count:])
    (ran,) = read_command(f"{run['command']} 2>&1 | tail -n {count}").effects(output, 0)
    assert ran.result == TOO_SHORT.get((name, count), RESULTS[run["project"]])
