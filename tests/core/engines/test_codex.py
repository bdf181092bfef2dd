import json
from pathlib import Path

import pytest

from guidance_core.engines.codex.adapter import ADAPTER
from guidance_core.judge import events
from tests.core.judge.play import CWD, Session

CAPTURES = Path(__file__).parent / "captures/codex"
APPLIED = "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\n"
PATCH = (
    "*** Begin Patch\n*** Add File: new file.py\n+*** Add File: quoted.py\n"
    "*** Update File: a.py\r\n*** Move to: b.py\n@@\n *** Delete File: context.py\n-x\n+y\n"
    "*** Delete File: /srv/c.py\n*** End Patch\n"
)


def parse(name, **fields):
    return ADAPTER.parse({"session_id": "s", "cwd": CWD, "hook_event_name": name} | fields).event


def after(tool, command, response="", **fields):
    given = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": response}
    return parse("PostToolUse", **given, **fields)


def answers(capture, profile):
    session = Session(profile)
    for line in (CAPTURES / f"{capture}.jsonl").read_text().splitlines():
        hook, seen = ADAPTER.parse(json.loads(line)), len(session.rows)
        if hook.event:
            session.play(hook.event)
        if answer := ADAPTER.render(hook, session.rows[seen:]):
            yield hook.name, [row.signal for row in session.rows[seen:]], set(answer)


@pytest.mark.parametrize(
    ("capture", "profile", "expected"),
    [
        ("bugfix", "bugfix", [("UserPromptSubmit", ["fix_proof"], {"hookSpecificOutput"})]),
        ("todo_list", "build", [("Stop", ["open_todos"], {"decision", "reason"})]),
        (
            "masked_pipe",
            "build",
            [
                ("PostToolUse", ["masked_exit"], {"hookSpecificOutput"}),
                ("Stop", ["claim_check"], {"decision", "reason"}),
            ],
        ),
    ],
)
def test_a_captured_session_gets_answers_with_only_keys_that_codex_knows(
    capture, profile, expected
):
    assert list(answers(capture, profile)) == expected


@pytest.mark.parametrize(
    ("name", "fields", "kind", "carries_note"),
    [
        pytest.param("SessionStart", {}, events.SessionStart, False, id="start"),
        pytest.param("SessionStart", {"source": "compact"}, events.Compaction, True, id="compact"),
        pytest.param("UserPromptSubmit", {"prompt": "Hi"}, events.Prompt, True, id="prompt"),
        pytest.param(
            "UserPromptSubmit", {"prompt": "<hook_prompt a>"}, events.EnginePrompt, True, id="echo"
        ),
        pytest.param(
            "UserPromptSubmit", {"agent_id": "a"}, events.EnginePrompt, False, id="subagent-task"
        ),
        pytest.param("PermissionRequest", {}, events.PermissionAsked, False, id="permission"),
        pytest.param("Stop", {"last_assistant_message": None}, events.Stop, False, id="stop"),
    ],
)
def test_events(name, fields, kind, carries_note):
    event = parse(name, **fields)
    assert (type(event), event.carries_note) == (kind, carries_note)


@pytest.mark.parametrize("name", ["Stop", "SubagentStop"])
def test_a_subagents_stop_is_not_the_sessions(name):
    assert parse(name, agent_id="a") is None


def test_the_record_shows_plan_mode():
    assert parse("Stop", condensate_record={"plan_mode": True}).plan_mode
    assert not parse("Stop").plan_mode


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        pytest.param({"exit_code": 3, "duration_ms": 1500}, (3, 1.5, False), id="failed"),
        pytest.param({"exit_code": -1}, (-1, None, True), id="killed"),
        pytest.param({"status": "declined"}, (None, None, True), id="declined"),
        pytest.param(None, (None, None, False), id="no-record"),
        pytest.param({"exit_code": "3", "cwd": 1}, (None, None, False), id="wrong-types"),
    ],
)
def test_a_shell_result_comes_from_the_record(record, expected):
    event = after("Bash", "./check", "Exit code: 9", condensate_record=record)
    assert (event.exit_code, event.seconds, event.cut_short) == expected


@pytest.mark.parametrize(
    ("folder", "is_first_edit"),
    [(CWD, True), (f"{CWD}/my%20app", True), ("/tmp/my%20scratch", False)],
)
def test_a_command_edits_where_it_ran(folder, is_first_edit):
    record = {"cwd": f"file://{folder}", "exit_code": 0}
    said = Session().play(
        events.Prompt(text="Fix it."),
        after("Bash", "echo 1 > calc.py", condensate_record=record),
        after("Bash", "./check", condensate_record=record | {"exit_code": 1}),
        events.Stop(reply="Done."),
    )
    assert ("- reproduced:" in said["checklist_stop"]) == is_first_edit


def test_a_patch_edits_every_file_that_it_names():
    inside = tuple(f"{CWD}/{name}" for name in ("new file.py", "a.py", "b.py"))
    assert after("apply_patch", PATCH, APPLIED).paths == (*inside, "/srv/c.py")


@pytest.mark.parametrize("response", ["Exit code: 1\nOutput:\n", "apply_patch verification failed"])
def test_a_failed_patch_is_no_edit(response):
    assert type(after("apply_patch", PATCH, response)) is events.ToolEnd
