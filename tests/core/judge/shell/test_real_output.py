"""The last 20 lines that real runners printed for tiny projects; docs/commands.md has versions."""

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
