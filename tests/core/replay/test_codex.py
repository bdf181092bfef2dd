import json

import pytest

from guidance_core.replay.files import in_folder
from guidance_core.replay.transcripts import Source, read
from tests.core.replay.written import at, events, story, write

PATCH = "*** Begin Patch\n*** Update File: cart.py\n*** End Patch"


def meta(**fields):
    return {"type": "session_meta", "payload": {"id": "p", "cwd": "/shop"} | fields}


def shown(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind} | fields}


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind} | fields}


def completed(kind, **fields):
    return shown("item_completed", item={"type": kind} | fields)


def message(role, words, **fields):
    return item("message", role=role, content=[{"text": words}], **fields)


def call(tool, given, output, call_id="c"):
    return [
        item("function_call", name=tool, arguments=json.dumps(given), call_id=call_id),
        item("function_call_output", call_id=call_id, output=output),
    ]


def chunk(state):
    return f"Chunk ID: 1\nWall time: 2.0 seconds\nProcess {state}\nOutput:\nwords"


def wrapped(output, exit_code):
    return json.dumps({"output": output, "metadata": {"exit_code": exit_code}})


START, END = shown("task_started"), shown("task_complete")
SLOW = call("exec_command", {"cmd": "make"}, chunk("running with session ID 7"), "slow")


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        pytest.param(
            [call("exec_command", {"cmd": "make"}, chunk("exited with code 2"))],
            ["$ make -> 2"],
            id="exec-command",
        ),
        pytest.param(
            [call("shell_command", {"command": "make"}, "Exit code: 2\nOutput:\nno")],
            ["$ make -> 2"],
            id="shell-command",
        ),
        pytest.param(
            [call("shell", {"command": ["bash", "-lc", "make"]}, wrapped("no", 2))],
            ["$ make -> 2"],
            id="oldest-shell",
        ),
        pytest.param(
            [call("exec_command", {"cmd": "make", "workdir": "api"}, chunk("exited with code 0"))],
            ["$ cd /shop/api\nmake -> 0"],
            id="other-folder",
        ),
        pytest.param(
            [call("shell", {"command": ["make"]}, "exec command rejected by user")],
            ["$ make -> cut"],
            id="refused",
        ),
        pytest.param(
            [SLOW, call("write_stdin", {"session_id": 7}, chunk("exited with code 1"))],
            ["ToolStart", "$ make -> 1"],
            id="polled",
        ),
        pytest.param([SLOW], ["ToolStart"], id="never-polled"),
        pytest.param(
            [completed("CommandExecution", id="x", command=["sh", "-c", "make"], exit_code=3)],
            ["$ make -> 3"],
            id="run-by-the-models-script",
        ),
        pytest.param(
            [shown("exec_command_end", call_id="x", command=["ls"], source="user_shell")],
            [],
            id="users-own-shell",
        ),
        pytest.param(
            [call("shell", {"command": ["apply_patch", PATCH + "\n"]}, wrapped("Success.", 0))],
            ["edit /shop/cart.py"],
            id="patch-through-the-shell",
        ),
        pytest.param(
            [call("apply_patch", {"input": PATCH}, "verification failed")],
            ["ToolEnd"],
            id="failed-patch",
        ),
        pytest.param(
            [
                START,
                message("user", "<environment_context>"),
                shown("user_message", message="Go."),
                completed("UserMessage", content=[{"text": "Go."}]),
                message("assistant", "One."),
                message("user", "<hook_prompt>Go on.</hook_prompt>"),
                message("assistant", "Two."),
                END,
            ],
            ["user Go.", "stop One.", "stop Two."],
            id="sent-back",
        ),
        pytest.param(
            [START, message("assistant", "Next I"), shown("turn_aborted")], [], id="interrupted"
        ),
        pytest.param([START, message("assistant", "Next I")], [], id="still-working"),
        pytest.param(
            [START, message("assistant", "Done.", phase="final_answer")],
            ["stop Done."],
            id="copied-at-the-stop",
        ),
        pytest.param(
            [message("assistant", "Done."), shown("user_message", message="More.")],
            ["stop Done.", "user More."],
            id="turns-not-marked",
        ),
        pytest.param([{"type": "compacted", "payload": {}}], ["Compaction"], id="compaction"),
    ],
)
def test_records_become_the_events_of_the_hooks(tmp_path, records, expected):
    assert story(write(tmp_path / "r.jsonl", [meta(), *records])) == expected


def test_the_oldest_rollouts_have_no_envelope(tmp_path):
    records = [message("user", "<user_instructions>"), message("user", "Go.")]
    records += [*call("shell", {"command": ["make"]}, wrapped("", 0)), message("assistant", "Ok.")]
    first = {"id": "p", "timestamp": "", "instructions": None}
    path = write(tmp_path / "r.jsonl", [first, *(record["payload"] for record in records)])
    assert story(path) == ["user Go.", "$ make -> 0", "stop Ok."]


def test_a_stop_in_plan_mode_says_so(tmp_path):
    records = [
        shown("task_started", collaboration_mode_kind="plan"),
        message("assistant", "A"),
        END,
    ]
    assert events(write(tmp_path / "r.jsonl", records))[0].plan_mode


def test_a_rollout_goes_by_its_session_id(tmp_path):
    session = "01234567-89ab-cdef-0123-456789abcdef"
    path = write(tmp_path / f"rollout-2026-01-05T10-00-00-{session}.jsonl", [meta()])
    assert [run.id for run in read(Source(path))] == [session]


def test_a_subagents_rollout_counts_for_its_parent(tmp_path):
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}
    asks = shown("user_message", message="Go.") | at(1)
    work = [
        record | at(2)
        for record in call("exec_command", {"cmd": "make"}, chunk("exited with code 0"))
    ]
    child = [meta(id="c", source=spawned), asks, work, message("assistant", "Seen.")]
    write(tmp_path / "2026/01/06/rollout-c.jsonl", child)
    records = [meta(), asks, message("assistant", "Done.") | at(3)]
    parent = write(tmp_path / "2026/01/05/rollout-p.jsonl", records)

    assert story(parent) == ["user Go.", "$ make -> 0", "stop Done."]
    assert list(in_folder(tmp_path, 0, print)) == [parent]
