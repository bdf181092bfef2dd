"""Copilot CLI's events and its session's record, in the forms of 1.0.102."""

import json

import pytest

from guidance_core.engines import ADAPTERS
from guidance_core.engines.copilot import record
from guidance_core.judge.events import (
    BackgroundTask,
    EditText,
    EnginePrompt,
    FileEdit,
    PermissionAsked,
    ShellEnd,
    Stop,
)

NOW, EARLIER = "2027-01-03T03:13:18.508Z", "2027-01-03T03:13:17.900Z"
STILL_RUNNING = "a\n<command with shellId: 1 is still running after 30 seconds. Wait for it.>"


def event(name, **fields):
    return ADAPTERS["copilot"].parse({"hook_event_name": name, "session_id": "s", **fields}).event


def tool(name, given, said):
    result = {"result_type": "success", "text_result_for_llm": said}
    return event("PostToolUse", tool_name=name, tool_input=given, tool_result=result)


@pytest.mark.parametrize(
    ("said", "read"),
    [
        (
            "1 failed\n<shellId: 0 completed with exit code 1>",
            {"output": "1 failed", "exit_code": 1},
        ),
        ("<shellId: 0 completed with exit code 0>", {"exit_code": 0}),
        (STILL_RUNNING, {"background": True, "call_id": "1"}),
        ("<command started in background with shellId: t>", {"background": True, "call_id": "t"}),
        ("<shellId: 0 completed with exit code 0>\nCancelled.", {"cut_short": True}),
    ],
)
def test_a_shells_last_line_says_how_it_ended(said, read):
    assert tool("Bash", {"command": "pytest"}, said) == ShellEnd(command="pytest", **read)


def test_a_preview_is_not_the_whole_output():
    said = (
        "Output too large to read at once (164.9 KB).\n1\n<shellId: 3 completed with exit code 2>"
    )
    assert tool("Bash", {"command": "pytest"}, said).end_lost


def test_the_end_of_a_background_command_comes_in_three_ways():
    told = 'Shell command "(shellId: 9) has completed successfully." (shellId: 1) has exited'
    told += " with exit code 4."
    ends = [
        tool("read_bash", {"shellId": "1"}, "hi\n<shellId: 1 completed with exit code 4>"),
        event("UserPromptSubmit", prompt=f"<system_notification>\n{told}\n</system_notification>"),
        event("Notification", notification_type="shell_completed", message=told),
    ]
    assert [(type(end), end.call_id, end.exit_code) for end in ends] == [(EnginePrompt, "1", 4)] * 3
    assert not ends[2].carries_note


def test_each_kind_of_edit_names_its_file_and_text():
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch\n"
    edits = [
        tool("Edit", {"path": "a.py", "old_str": "x", "new_str": "y"}, "Updated."),
        tool("Edit", patch, "Modified 1 file."),
        tool("Write", {"path": "a.py", "file_text": "y"}, "Created."),
    ]
    assert edits == [FileEdit(paths=("a.py",))] * 3
    assert [edit.texts for edit in edits] == [
        (EditText("a.py", old, "y"),) for old in ("x", "x", "")
    ]


def test_a_notification_spells_the_session_in_another_way():
    asks = {"hook_event_name": "Notification", "notification_type": "permission_prompt"}
    asks |= {"sessionId": "s", "timestamp": 1798946001501}
    hook = ADAPTERS["copilot"].parse(asks)
    assert (hook.session_id, type(hook.event)) == ("s", PermissionAsked)
    assert ADAPTERS["claude"].parse(asks).event is None


def stop_after(folder, *entries, recorded_at=NOW):
    hook = {"type": "hook.start", "data": {"hookType": "agentStop"}, "timestamp": recorded_at}
    lines = [*({"type": kind, "data": data, **dict(*more)} for kind, data, *more in entries), hook]
    path = folder / "events.jsonl"
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    fields = {"timestamp": NOW, "transcript_path": str(path), "stop_reason": "end_turn"}
    facts = record.facts(json.dumps(fields).encode())
    return event("Stop", **fields, condensate_record=json.loads(facts or "{}"))


def test_the_reply_is_the_agents_own_last_words_in_this_turn(tmp_path):
    said = [("user.message", {"agentMode": "plan"}), ("assistant.message", {"content": "A plan."})]
    aside = ("assistant.message", {"content": "Helped."}, {"agentId": "h"})
    stop = stop_after(tmp_path, *said, aside)
    assert (stop.reply, stop.plan_mode) == ("A plan.", True)
    stop = stop_after(tmp_path, *said, ("user.message", {"agentMode": "interactive"}))
    assert (stop.reply, stop.plan_mode) == ("", False)


def test_a_record_that_stays_behind_says_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "WAIT_SECONDS", 0)
    stop = stop_after(tmp_path, ("assistant.message", {"content": "Old."}), recorded_at=EARLIER)
    assert stop == Stop(carries_note=False)


@pytest.mark.parametrize(
    "end",
    [
        ("system.notification", {"kind": {"shellId": "1"}}),
        ("tool.execution_start", {"toolName": "stop_bash", "arguments": {"shellId": "1"}}),
        (
            "tool.execution_complete",
            {"toolCallId": "d", "result": {"content": "<shellId: 1 completed with exit code 0>"}},
        ),
        ("session.resume", {}),
    ],
)
def test_a_command_is_running_until_the_record_shows_its_end(tmp_path, end):
    call = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "pytest"}}
    result = {"toolCallId": "c", "result": {"content": STILL_RUNNING}}
    launch = [("tool.execution_start", call), ("tool.execution_complete", result)]
    assert stop_after(tmp_path, *launch).background == (BackgroundTask(id="1", command="pytest"),)
    assert stop_after(tmp_path, *launch, end).background == ()
