import pytest

from guidance_core.engines import ADAPTERS, BadPayload
from guidance_core.judge.events import EnginePrompt
from tests.core.engines.claude_payloads import (
    EDIT,
    RED,
    EngineSession,
    bash_failure,
    payload,
    prompt,
    stop,
    tool,
)

CLAUDE = ADAPTERS["claude"]


def notification(summary):
    return prompt(
        "<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>toolu_1</tool-use-id>\n"
        f"<summary>Background command {summary}</summary>\n</task-notification>"
    )


def test_a_note_names_the_event_that_carries_it():
    answer = EngineSession().send(prompt())
    assert list(answer) == ["hookSpecificOutput"]
    assert answer["hookSpecificOutput"]["hookEventName"] == "UserPromptSubmit"
    assert "Show the failure first" in answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("failure", "reproduces"),
    [
        pytest.param(RED, True, id="exit-code"),
        pytest.param(
            bash_failure("pytest", "Permission to use Bash was denied"), False, id="refused"
        ),
        pytest.param({**RED, "is_interrupt": True}, False, id="interrupted"),
        pytest.param(
            bash_failure("pytest", "Exit code 143\nCommand timed out after 2m"), False, id="timeout"
        ),
    ],
)
def test_only_a_real_exit_code_is_a_failure(failure, reproduces):
    session = EngineSession()
    session.send(prompt(), failure)
    assert ("reproduced" not in session.standing.missing) is reproduces


def test_a_failed_edit_is_no_edit():
    session = EngineSession()
    session.send(prompt(), {**EDIT, "hook_event_name": "PostToolUseFailure"}, RED)
    assert session.standing.missing == ["verified"]


@pytest.mark.parametrize(
    ("summary", "exit_code"),
    [
        ('"pytest" failed with exit code 1', 1),
        ('"pytest" completed (exit code 0)', 0),
        ('"echo exit code 0" was stopped', None),
    ],
)
def test_a_task_notification_reports_the_exit_code(summary, exit_code):
    event = CLAUDE.parse(notification(summary)).event
    assert isinstance(event, EnginePrompt)
    assert (event.call_id, event.exit_code) == ("toolu_1", exit_code)


@pytest.mark.parametrize(
    ("status", "open_tasks"), [("in_progress", "2 open"), ("completed", "1 open"), ("deleted", "1")]
)
def test_the_task_tools_keep_one_list(status, open_tasks):
    created = [tool("TaskCreate", {"subject": "x"}, {"task": {"id": n}}) for n in "12"]
    updated = tool("TaskUpdate", {"taskId": "1", "status": status}, {"success": True})
    assert open_tasks in EngineSession("build").send(prompt(), *created, updated, stop())["reason"]


def test_asking_for_a_profile_is_not_work_under_the_current_one():
    session = EngineSession()
    session.send(prompt(), tool("mcp__condensate__harness__set_mode", {"profile": "review"}))
    assert not session.standing.binding


@pytest.mark.parametrize("engine", ADAPTERS)
@pytest.mark.parametrize("session_id", [None, "", " ", 7])
def test_a_missing_session_id_is_named(engine, session_id):
    with pytest.raises(BadPayload, match=r"session_?(?i:id) is missing"):
        ADAPTERS[engine].parse({"hook_event_name": "Stop", "session_id": session_id})


@pytest.mark.parametrize("junk", [None, 7, 10**400, float("nan"), "x", [1], {"a": 1}], ids=type)
@pytest.mark.parametrize("engine", ["claude", "condensate"])
def test_a_field_of_the_wrong_type_is_ignored(engine, junk):
    fields = ["prompt", "tool_input", "tool_response", "error", "duration_ms", "background_tasks"]
    session = EngineSession("explore", engine)
    for name in ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"):
        for tool_name in ("Bash", "bash", "Edit", "edit", "TodoWrite", "todo", "TaskUpdate"):
            sent = payload(name, tool_name=tool_name, **dict.fromkeys(fields, junk))
            assert session.send(sent) == {}
