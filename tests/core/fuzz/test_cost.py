"""Cost that can be counted. `python -m benchmarks.cost` times the same shapes, and more."""

import cProfile
import os
import tracemalloc

import pytest

from benchmarks import cost
from guidance_core.engines.claude.adapter import ADAPTER
from guidance_core.engines.codex import adapter as codex
from guidance_core.judge import judge
from guidance_core.judge.events import FileEdit, ToolStart
from guidance_core.judge.shell import Result, grammar, read_command
from tests.core.judge.play import EDIT, PASSED, RED, shell, started, stop

CASES = int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 100)) // 10
SHAPES = dict(cost.shapes(CASES, seed=0))
PARSER = grammar.Parser


@pytest.mark.parametrize("shape", SHAPES.values(), ids=map(ascii, SHAPES))
def test_no_command_takes_more_than_a_fixed_amount_of_work(shape, monkeypatch):
    scanned = []

    class Counting:
        def __init__(self, language):
            self.parser = PARSER(language)

        def parse(self, source):
            if isinstance(source, bytes):
                # It may be scanned again from each byte.
                scanned.append(len(source) ** 2)
                return self.parser.parse(source)
            return self.parser.parse(lambda *at: scanned.append(len(piece := source(*at))) or piece)

    monkeypatch.setattr(grammar, "Parser", Counting)
    with cProfile.Profile() as profile:
        cost.read(shape(100_000))
    assert 0 < sum(scanned) < 1_200_000
    assert sum(entry.callcount for entry in profile.getstats()) < 600_000


@pytest.mark.parametrize("unit", ["'`>%", "a|", "a=("])
def test_the_grammar_recovers_from_an_error_in_little_memory(unit):
    tracemalloc.start()
    try:
        read_command(unit * 2000)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


CUT = {
    "tokens": "true " + "a " * 5000,
    "rescanning": "echo ) " + "-" * 3000,
    "heredoc": "cat > a.txt <<E\n" + "a\n" * 200_000 + "E",
    "depth": "( " * 20 + "pytest" + " )" * 20,
    "calls": "f() { true; true; true; }; " + "f; " * 300,
    "misjudged-string": 'echo "$(echo "a" \'"\')"; pytest; echo "' + "| " * 900 + '"',
}


@pytest.mark.parametrize("text", CUT.values(), ids=CUT)
@pytest.mark.parametrize("background", [False, True])
def test_what_is_cut_off_may_have_run(text, background):
    session = started()
    session.play(RED, EDIT, shell(f"{text}\npytest", PASSED, background=background))
    assert (session.state.record.gap, session.state.may_have_run) == (True, True)
    assert not session.play(stop("All tests pass."))


def test_the_status_of_a_line_that_is_cut_is_not_its_last_read_command_s():
    text = "pytest | tail\npytest\n" + "a" * 300_000 + "=1 true"
    assert not started().play(ToolStart(command=text))
    assert {run.result for run in read_command(text).effects("", 0)} == {Result.UNKNOWN}


@pytest.mark.parametrize("quote", "'\"")
def test_a_long_quoted_text_counts_as_one_word(quote):
    command = read_command(f"# It's long\necho {quote}{'é | (b) > ' * 5000}{quote}; pytest")
    assert (command.check, command.is_cut) == (True, False)


@pytest.mark.parametrize("paths", [("a.md",) * 1000 + ("a.py",), ("a/" * 600 + "a.py",)])
def test_changed_files_that_are_left_out_are_a_gap(paths):
    session = started()
    session.play(FileEdit(paths=paths))
    assert session.state.record.gap


def test_a_file_in_the_middle_of_a_huge_patch_is_still_an_edit():
    filler = "*** Add File: notes.md\n" + "+a line\n" * 10**5
    patch = f"{filler}*** Delete File: calc.py\n{filler}"
    call = {
        "tool_name": "apply_patch",
        "tool_input": {"command": patch},
        "tool_response": "Success.",
    }
    hook = codex.ADAPTER.parse({"session_id": "a", "hook_event_name": "PostToolUse", **call})
    assert "calc.py" in hook.event.paths


def test_a_flood_is_read_by_its_ends_and_its_lines_are_not_overstated():
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest | cat"}}
    payload = {"session_id": "a", "hook_event_name": "PostToolUse", **call}
    event = ADAPTER.parse(payload | {"tool_response": {"stdout": "a\n" * 10**6 + PASSED}}).event
    assert len(event.output) <= 10**6
    session = started()
    assert "at least 65519 lines" in session.play(event)["bash_long_output"]
    assert session.state.evidence.latest == {"test": Result.PASSED}


def test_judging_in_place_gives_the_same_verdict_without_a_copy():
    session = started()
    given = (session.profile, session.state, RED)
    copied = judge(*given, site=session.site, now=0)
    assert session.state.tool_calls == 0
    in_place = judge(*given, site=session.site, now=0, in_place=True)
    assert in_place.state is session.state
    assert in_place == copied
