import json
from pathlib import Path

import pytest

from guidance_core.engines import ADAPTERS, BadPayload
from guidance_core.judge import events

CAPTURES = Path(__file__).with_name("captures") / "opencode"
parse = ADAPTERS["opencode"].parse


def captured(name):
    lines = (CAPTURES / f"{name}.jsonl").read_text().splitlines()
    return [parse(json.loads(line)) for line in lines]


def message(*parts, agent="build"):
    output = {"message": {"agent": agent}, "parts": [{"type": "text"} | part for part in parts]}
    return {"hook": "chat.message", "input": {"sessionID": "s"}, "output": output}


def after(tool, output=None, **args):
    call = {"sessionID": "s", "tool": tool, "args": args}
    return {"hook": "tool.execute.after", "input": call, "output": output}


def event(kind, **properties):
    happened = {"type": kind, "properties": {"sessionID": "s", **properties}}
    return {"hook": "event", "input": {"event": happened}}


def test_a_captured_bug_fix_reads_as_fail_edit_pass_stop():
    hooks = captured("bugfix")
    seen = [hook.event for hook in hooks if not isinstance(hook.event, events.ToolStart)]
    _, prompt, red, edit, green, stop = seen
    assert len({hook.session_id for hook in hooks}) == 1
    assert prompt == events.Prompt(text="Fix the failing test in test_calc.py.")
    assert (red.command, red.exit_code, green.exit_code) == ("pytest -q", 1, 0)
    assert "1 failed" in red.output
    assert edit.paths == ("/home/dev/project/calc.py",)
    assert stop == events.Stop(background=())


def test_a_captured_masked_failure_exits_zero():
    ends = [h.event for h in captured("masked_pipe") if isinstance(h.event, events.ShellEnd)]
    assert [end.exit_code for end in ends] == [0, 0]


def test_a_captured_list_counts_each_change_once():
    lists = [h.event for h in captured("todo_list") if isinstance(h.event, events.TodoChange)]
    assert [sum(change.tasks.values()) for change in lists] == [3, 1]


PATCH = (
    "*** Begin Patch\r\n*** Add File: a.py\r\n+*** Add File: quoted.py\r\n"
    "*** Update File: b.py\r\n*** Move to: c.py\r\n*** Delete File: d.py\r\n*** End Patch"
)
REFUSED = {"tool": "bash", "state": {"status": "error", "input": {"command": "make"}}}
ROWS = {
    "quoted-by-run": (message({"text": '"say \\"hi\\""'}), events.Prompt(text='say "hi"')),
    "two-quotations": (message({"text": '"a" or "b"'}), events.Prompt(text='"a" or "b"')),
    "attached-file": (
        message({"text": "file", "synthetic": True}, {"text": "Go."}),
        events.Prompt(text="Go."),
    ),
    "send-back": (message({"text": "Go on.", "synthetic": True}), events.EnginePrompt()),
    "plan": (message({"text": "Go."}, agent="plan"), events.Prompt(text="Go.", plan_mode=True)),
    "write": (after("write", filePath="a.py"), events.FileEdit(paths=("a.py",))),
    "multiedit": (after("multiedit", filePath="a.py"), events.FileEdit(paths=("a.py",))),
    "patch": (
        after("apply_patch", patchText=PATCH),
        events.FileEdit(paths=("a.py", "b.py", "c.py", "d.py")),
    ),
    "read": (after("read", filePath="a.py"), events.ToolEnd()),
    "timeout": (
        after("bash", {"metadata": {"exit": None}}, command="make"),
        events.ShellEnd(command="make", cut_short=True),
    ),
    "workdir": (
        after("bash", {"metadata": {"exit": 2}}, command="make", workdir="a b"),
        events.ShellEnd(command="cd 'a b' && make", exit_code=2),
    ),
    "refused": (
        event("message.part.updated", part=REFUSED),
        events.ShellEnd(command="make", cut_short=True, carries_note=False),
    ),
    "wrong-types": (after("bash", [], command=7), events.ToolEnd()),
    "own-tool": (after("condensate_harness__set_mode"), None),
    "permission": (event("permission.asked"), events.PermissionAsked(carries_note=False)),
    "compaction": (event("session.compacted"), events.Compaction(carries_note=False)),
    "stop": (
        event("session.idle") | {"reply": "Done.", "cwd": "/p", "background": [{"id": "c"}]},
        events.Stop(reply="Done.", cwd="/p", background=(events.BackgroundTask(id="c"),)),
    ),
    "unknown": (event("session.diff"), None),
}


@pytest.mark.parametrize(("payload", "expected"), ROWS.values(), ids=ROWS)
def test_a_callback_becomes_its_event(payload, expected):
    assert parse(payload).event == expected


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        pytest.param(
            after("edit", filePath="a"), events.FileEdit(paths=("a",), subagent=True), id="edit"
        ),
        pytest.param(message({"text": "Help."}), None, id="prompt"),
        pytest.param(event("session.idle"), None, id="idle"),
        pytest.param(event("session.compacted"), None, id="compaction"),
    ],
)
def test_only_a_subagents_work_counts_for_its_parent(payload, expected):
    hook = parse(payload | {"parent": "top"})
    assert (hook.session_id, hook.event) == ("top", expected)


def test_a_callback_with_no_session_names_the_field():
    with pytest.raises(BadPayload, match="sessionID"):
        parse({"hook": "chat.message", "input": []})
