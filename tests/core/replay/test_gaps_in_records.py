"""What a transcript leaves to be inferred: a failure, a stop, a script's commands, a line."""

import pytest

from guidance_core.replay.transcripts import Source, read
from tests.core.replay.written import bash, events, says, story, user, write


@pytest.mark.parametrize(
    ("error", "version", "result"),
    [
        ("1 failed, 9 passed", "2.0.14", "1"),
        ("1 failed, 9 passed", "", "1"),
        ("Exit code 2\nno", "2.0.14", "2"),
        ("The user doesn't want to proceed.", "2.0.14", "cut"),
        ("Permission to use Bash has been denied.", "1.0.80", "cut"),
        ("Use the other runner.", "2.1.5", "cut"),
    ],
)
def test_an_old_failure_has_no_exit_code(tmp_path, error, version, result):
    path = write(tmp_path / "s", [bash("pytest", error, error=True, version=version)])
    assert story(path) == [f"$ pytest -> {result}"]


@pytest.mark.parametrize(
    ("earlier", "words", "stops"),
    [
        ([], "The fix is to round last:", False),
        ([], "I rounded last.", True),
        ([{"type": "system", "subtype": "stop_hook_summary"}], "I will round last.", False),
    ],
)
def test_words_that_a_message_cuts_into_are_no_stop(tmp_path, earlier, words, stops):
    path = write(tmp_path / "s", [user("Go."), earlier, says(words, None), user("Wait.")])
    assert story(path) == ["user Go.", *[f"stop {words}"] * stops, "user Wait."]


@pytest.mark.parametrize(
    ("script", "may_have_run"),
    [
        ("await tools.apply_patch(p)", False),
        ("await tools.apply_patch(p); await tools.exec_command({cmd})", True),
    ],
)
def test_a_scripts_recorded_patch_does_not_hide_its_commands(tmp_path, script, may_have_run):
    patch = {"call_id": "p", "stdout": "Success.", "changes": {"/shop/a.py": {"type": "add"}}}
    items = [
        ("response_item", "custom_tool_call", {"call_id": "c", "name": "exec", "input": script}),
        ("event_msg", "patch_apply_end", patch),
        ("response_item", "custom_tool_call_output", {"call_id": "c", "output": "Done"}),
    ]
    records = [{"type": outer, "payload": {"type": kind} | rest} for outer, kind, rest in items]
    assert events(write(tmp_path / "s", records))[-1].may_have_run is may_have_run


def test_an_event_has_the_line_of_its_message_result_or_reply(tmp_path):
    command = user("<command-name>/ship</command-name>")
    path = write(tmp_path / "s", [command, bash("ls"), says("Done."), user("Thanks.")])
    path.write_text(f"\n{path.read_text()}")
    assert [line for run in read(Source(path)) for _, line, _ in run.events] == [2, 4, 5, 6]
