"""Events say what the engine did, on each engine that can do it."""

import json

import pytest

from guidance_core.engines import ADAPTERS
from guidance_core.engines.edits import MOST_CHARACTERS
from guidance_core.judge import events, profile_line
from guidance_core.judge.events import EditText
from tests.core.engines.claude_payloads import (
    EDIT,
    RED,
    EngineSession,
    bash,
    bash_failure,
    payload,
    prompt,
    stop,
    tool,
)
from tests.core.judge.play import CWD, FAILED, listed_items
from tests.core.replay import written

PATH = f"{CWD}/a.py"
FILE = "def test_a():\n    assert f() == 1\n"
SWAP = {"old_string": "f() == 1", "new_string": "True"}
SWAPPED = "def test_a():\n    assert True\n"
MCP_ENGINES = ["claude", "codex", "gemini", "opencode"]
CHECKLIST = "```checklist\n- docs: Say what changed\n```"


def event(sent, engine="claude"):
    return ADAPTERS[engine].parse(sent).event


def gemini(name, given, **response):
    return payload("AfterTool", tool_name=name, tool_input=given, tool_response=response)


def opencode(name, given, result=None):
    call = {"sessionID": "s", "tool": name, "args": given}
    return {"hook": "tool.execute.after", "input": call, "output": result, "cwd": CWD}


def mcp(engine, name, given, shown="ok", *, failed=False):
    """A call to `server.tool`, as this engine reports it."""
    content = [{"type": "text", "text": shown}]
    result = {"content": content, "isError": failed}
    marked, joined = f"mcp__{name.replace('.', '__')}", name.replace(".", "_")
    match engine:
        case "claude" if failed:
            return payload("PostToolUseFailure", tool_name=marked, tool_input=given, error=shown)
        case "claude" | "codex":
            return tool(marked, given, content if engine == "claude" else result)
        case "gemini" if failed:
            quoted = json.dumps([{"functionResponse": {"response": result}}])
            said = f"MCP tool reported tool error for function call: {{}} with response: {quoted}"
            return gemini(f"mcp_{joined}", given, llmContent=said, error={"message": said})
        case "gemini":
            wrapped = [{"text": f"<untrusted_context>\n{shown}\n</untrusted_context>"}]
            return gemini(f"mcp_{joined}", given, llmContent=wrapped)
    return opencode(joined, given, result)


def claude_edit(name, given, **response):
    return "claude", tool(name, {"file_path": PATH} | given, response)


TEXTS = {
    "edit": (*claude_edit("Edit", SWAP, originalFile=FILE), FILE, SWAPPED),
    "edit-all": (
        *claude_edit("Edit", SWAP | {"replace_all": True}, originalFile=FILE * 2),
        FILE * 2,
        SWAPPED * 2,
    ),
    "edit-loose-match": (*claude_edit("Edit", SWAP, originalFile="other"), "f() == 1", "True"),
    "edit-huge-file": (
        *claude_edit("Edit", SWAP, originalFile=FILE + "#" * MOST_CHARACTERS),
        "f() == 1",
        "True",
    ),
    "multi-edit": (
        *claude_edit(
            "MultiEdit",
            {"edits": [SWAP, {"old_string": "True", "new_string": "1"}]},
            originalFile=FILE,
        ),
        FILE,
        "def test_a():\n    assert 1\n",
    ),
    "emptied": (*claude_edit("Write", {"content": ""}, originalFile=FILE), FILE, ""),
    "created": (*claude_edit("Write", {"content": FILE}, type="create"), "", FILE),
    "cell-deleted": (
        *claude_edit("NotebookEdit", {"edit_mode": "delete"}, old_source=FILE),
        FILE,
        "",
    ),
    "gemini": (
        "gemini",
        gemini(
            "replace",
            {"file_path": PATH} | SWAP,
            returnDisplay={"originalContent": FILE, "newContent": SWAPPED},
        ),
        FILE,
        SWAPPED,
    ),
    "opencode-edit": (
        "opencode",
        opencode("edit", {"filePath": PATH, "oldString": "a", "newString": ""}),
        "a",
        "",
    ),
    "opencode-write": (
        "opencode",
        opencode("write", {"filePath": PATH, "content": "a"}),
        None,
        "a",
    ),
    "own": ("condensate", tool("edit", {"path": PATH} | SWAP), "f() == 1", "True"),
    "mcp": (
        "codex",
        mcp("codex", "fs.edit_file", {"path": PATH, "edits": [{"oldText": "a", "newText": "b"}]}),
        "a",
        "b",
    ),
}


@pytest.mark.parametrize(("engine", "sent", "old", "new"), TEXTS.values(), ids=TEXTS)
def test_an_edit_brings_its_text(engine, sent, old, new):
    assert event(sent, engine).texts == (EditText(PATH, old, new),)


def test_an_edit_with_no_text_is_no_deletion():
    assert event(tool("edit", {"path": PATH}), "condensate").texts == ()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_patch_brings_each_files_text(line_end):
    patch = (
        "*** Begin Patch\n*** Add File: /n\n+new\n*** Update File: /a\n*** Move to: /b\n"
        "@@ def f():\n keep\n-old\n+new\n@@\n-x\n*** End of File\n"
        "*** Delete File: /d\n*** End Patch"
    ).replace("\n", line_end)
    expected = (
        EditText("/n", None, "new"),
        EditText("/a", "def f():\nkeep\nold\nx", "def f():\nkeep\nnew", "/b"),
        EditText("/d", None, None),
    )
    assert event(tool("apply_patch", {"command": patch}, "Success."), "codex").texts == expected
    assert event(opencode("apply_patch", {"patchText": patch}), "opencode").texts == expected


@pytest.mark.parametrize("engine", ["claude", "codex", "gemini"])
@pytest.mark.parametrize(
    ("sent", "source"), [("clear", "clear"), ("resume", "resume"), ("fork", "fork"), (7, "startup")]
)
def test_a_start_says_why_and_of_which_conversation(engine, sent, source):
    start = event(payload("SessionStart", source=sent), engine)
    assert (start.source, start.conversation) == (source, "s")


def test_a_subagents_conversation_is_its_parents():
    assert event(opencode("read", {}) | {"parent": "top"}, "opencode").conversation == "top"


def test_a_paste_hides_no_first_line_and_no_checklist():
    """SeemSeam/claude_codex_bridge#354"""
    pasted = prompt(
        f'\n\n<pasted_content id="1a2b">\nprofile: bugfix\n{CHECKLIST}\n</pasted_content id="1a2b">'
    )
    assert profile_line(event(pasted)) == "bugfix"
    assert "docs" in listed_items(EngineSession().send(pasted, EDIT, stop())["reason"])


@pytest.mark.parametrize(
    "opening",
    [
        '<agent-message from="scout">',
        '<teammate-message teammate_id="scout">',
        '<cross-session-message from="scout">',
        "Another Claude session sent a message:",
        "<subagent_notification>",
    ],
)
def test_a_peers_message_is_not_the_users(opening):
    """daymade/claude-code-skills#632"""
    session = EngineSession()
    assert session.send(prompt(), EDIT, stop())["decision"] == "block"
    assert session.send(prompt(f"{opening}\n{CHECKLIST}"), stop()) == {}
    assert (session.state.user_messages, session.state.task.brief_items) == (1, [])


def test_a_user_may_paste_a_peers_message():
    pasted = prompt('<pasted_content id="1a2b">\n<agent-message from="scout">')
    assert isinstance(event(pasted), events.Prompt)


@pytest.mark.parametrize("engine", MCP_ENGINES)
@pytest.mark.parametrize(
    ("name", "given", "paths"),
    [
        ("filesystem.write_file", {"path": PATH, "content": "x"}, (PATH,)),
        ("filesystem.move_file", {"source": PATH, "destination": "b.py"}, (PATH, "b.py")),
        ("filesystem.copy_file", {"source": PATH, "destination": "b.py"}, ("b.py",)),
        ("serena.replace_symbol_body", {"relative_path": "a.py"}, ("a.py",)),
        ("desktop-commander.edit_block", {"file_path": PATH}, (PATH,)),
        ("ide.replace_text_in_file", {"pathInProject": "a.py"}, ("a.py",)),
        ("ide.writeFile", {"filePath": f"file://{PATH}"}, (PATH,)),
        ("filesystem.edit_file", {"path": PATH, "dryRun": True}, None),
        ("edit.read_file", {"path": PATH}, None),
        ("filesystem.create_directory", {"path": f"{CWD}/new"}, None),
        ("hub.delete_file", {"owner": "a", "repo": "b", "path": "a.py"}, None),
        ("store.write_file", {"path": "s3://bucket/a.py"}, None),
        ("notes.write_memory", {"path": "a.py"}, None),
    ],
)
def test_an_mcp_tool_edits_only_a_file_on_this_machine(engine, name, given, paths):
    assert getattr(event(mcp(engine, name, given), engine), "paths", None) == paths


@pytest.mark.parametrize("engine", MCP_ENGINES)
def test_a_failed_mcp_edit_is_no_edit(engine):
    sent = mcp(engine, "fs.write_file", {"path": PATH}, "Access denied", failed=True)
    assert type(event(sent, engine)) is events.ToolEnd


@pytest.mark.parametrize("engine", MCP_ENGINES)
@pytest.mark.parametrize(
    ("shown", "failed", "exit_code"),
    [
        pytest.param(json.dumps({"stdout": FAILED, "exitCode": 1}), False, 1, id="json"),
        pytest.param(f"{FAILED}\nExit code: 1", True, 1, id="last-line"),
        pytest.param(f"Command failed with exit code 2\n{FAILED}", True, 2, id="first-line"),
        pytest.param(f"a\nexit code: 0\n{FAILED}", False, None, id="no-status"),
    ],
)
def test_an_mcp_shell_gives_its_command_and_result(engine, shown, failed, exit_code):
    given = {"command": "pytest", "args": ["-k", "a b"], "cwd": "api"}
    ran = event(mcp(engine, "box.run_command", given, shown, failed=failed), engine)
    assert (ran.command, ran.exit_code) == ("cd api\npytest -k 'a b'", exit_code)
    assert FAILED in ran.output


@pytest.mark.parametrize("engine", MCP_ENGINES)
@pytest.mark.parametrize(
    ("name", "given", "may_have_run"),
    [
        ("ide.run_tests", {}, True),
        ("ide.executeCode", {"code": "1"}, True),
        ("ssh.exec", {"command": "pytest"}, True),
        ("db.execute_sql", {}, False),
        ("ci.list_tests", {}, False),
        ("docs.lookup", {}, False),
    ],
)
def test_a_tool_that_may_have_run_something_says_so(engine, name, given, may_have_run):
    ended = event(mcp(engine, name, given), engine)
    assert (type(ended), ended.may_have_run) == (events.ToolEnd, may_have_run)


def test_codexs_script_may_have_run_something():
    assert event(tool("exec", {"command": "await tools.x()"}), "codex").may_have_run


def test_powershell_gets_no_advice_on_a_posix_pipe():
    piped = bash("pytest | Select-Object -Last 5", FAILED) | {"tool_name": "PowerShell"}
    start = piped | {"hook_event_name": "PreToolUse"}
    session = EngineSession()
    session.send(prompt(), start, piped)
    assert session.said("masked_exit") == []
    assert "reproduced" not in session.standing.missing


def test_geminis_folder_for_one_command_is_not_the_project():
    ended = gemini("run_shell_command", {"command": "make", "dir_path": "a b"}, llmContent="")
    for sent in (ended, ended | {"hook_event_name": "BeforeTool"}):
        found = event(sent, "gemini")
        assert (found.cwd, found.command) == (CWD, "cd 'a b'\nmake")


def test_an_idle_teammate_is_awaited_only_while_the_agent_says_so():
    """anthropics/claude-code#85955"""
    listed = {"background_tasks": [{"id": "t", "type": "teammate", "status": "running"}]}
    session = EngineSession()
    assert session.send(prompt(), RED, EDIT, stop("Waiting for the scout.", **listed)) == {}
    assert session.send(stop("Still waiting for the scout.", **listed)) == {}
    assert session.send(stop("Fixed.", **listed))["decision"] == "block"


@pytest.mark.parametrize(("recurring", "held"), [(False, ["background"]), (True, [])])
def test_only_a_one_shot_timer_is_a_wait(recurring, held):
    """rjwalters/loom#6175"""
    timer = {"id": "c", "recurring": recurring, "prompt": "Look again."}
    session = EngineSession()
    answer = session.send(prompt(), RED, EDIT, stop(background_tasks=[], session_crons=[timer]))
    assert (session.suppressed("checklist_stop"), bool(answer)) == (held, recurring)


def test_copilots_events_are_ignored():
    """github/app#1717"""
    result = {"result_type": "success", "text_result_for_llm": "<exited with exit code 1>"}
    ran = payload("PostToolUse", tool_name="Bash", tool_input={"command": "pytest"})
    dated = {"timestamp": "2026-10-08T04:27:38.418Z"}
    for sent in (prompt() | dated, ran | {"tool_result": result}, payload("Stop") | dated):
        assert event(sent) is None
    assert event(ran).exit_code is None


def test_output_that_lost_its_end_says_so():
    kept = {"stdout": "." * 30_000, "persistedOutputPath": "/x", "hiddenRunFailure": "tests"}
    piped = event(tool("Bash", {"command": "pytest | cat"}, kept))
    assert (piped.end_lost, piped.hid_failure) == (True, True)
    whole = event(bash("pytest"))
    assert (whole.end_lost, whole.hid_failure) == (False, False)


@pytest.mark.parametrize(("left_out", "end_lost"), [(20_012, True), (4000, False)])
def test_a_failure_loses_its_middle_first_and_then_its_end(left_out, end_lost):
    half = "." * 4994
    error = f"Exit code 1\n{half}\n\n... [{left_out} characters truncated] ...\n\n{half}"
    assert event(bash_failure("pytest", error)).end_lost is end_lost


def test_a_send_back_after_a_structured_answer_is_not_recorded_as_sent():
    session = EngineSession()
    answered = tool("StructuredOutput", {"fixed": True}, "Structured output provided successfully")
    assert session.send(prompt(), RED, EDIT, answered, payload("Stop")) == {}
    assert (session.said("checklist_stop"), session.suppressed("checklist_stop")) == (
        [],
        ["undeliverable"],
    )
    assert session.send(stop())["decision"] == "block"


@pytest.mark.parametrize(
    ("given", "response", "discarded"),
    [
        ({"discard_changes": True}, {"discardedFiles": 1, "discardedCommits": 0}, True),
        ({"discard_changes": True}, {"discardedFiles": 0, "discardedCommits": 0}, False),
        ({"discard_changes": True, "action": "keep"}, {}, False),
        ({}, {}, False),
    ],
)
def test_a_worktree_is_discarded_only_with_its_changes(given, response, discarded):
    left = event(tool("ExitWorktree", {"action": "remove"} | given, response))
    assert isinstance(left, events.TreeDiscarded) is discarded


def test_a_claude_transcript_gives_what_its_hooks_would(tmp_path):
    records = [
        written.user(
            '\n\n<pasted_content id="1a2b">\nprofile: bugfix\n</pasted_content id="1a2b">'
        ),
        written.call("Edit", {"file_path": PATH} | SWAP, response={"originalFile": FILE}),
        written.call("mcp__box__run_command", {"command": "make"}, "Exit code: 2"),
        written.call("Agent", {}, response={"status": "teammate_spawned", "teammate_id": "t"}),
        written.call("CronCreate", {"recurring": False}, response={"id": "c"}),
        written.says("Waiting."),
        written.user('<teammate-message teammate_id="t">Done.</teammate-message>'),
    ]
    found = written.events(written.write(tmp_path / "one.jsonl", records))
    asked, edited, ran, _, _, stopped, told = found
    assert {each.conversation for each in found} == {"one"}
    assert profile_line(asked) == "bugfix"
    assert edited.texts == (EditText(PATH, FILE, SWAPPED),)
    assert (ran.command, ran.exit_code) == ("make", 2)
    assert [(task.id, task.may_be_idle) for task in stopped.background] == [
        ("t", True),
        ("c", False),
    ]
    assert isinstance(told, events.EnginePrompt)


def test_a_codex_script_is_read_by_the_calls_that_it_made(tmp_path):
    def script(call_id, *made):
        call = {"type": "custom_tool_call", "name": "exec", "call_id": call_id}
        ended = call | {"type": "custom_tool_call_output", "output": "Script completed"}
        first, last = ({"type": "response_item", "payload": item} for item in (call, ended))
        return [first, *({"type": "event_msg", "payload": item} for item in made), last]

    changes = {
        "/a": {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"},
        "/d": {"type": "delete", "content": "gone\n"},
    }
    patched = {"type": "patch_apply_end", "call_id": "p", "stdout": "Success.", "changes": changes}
    records = [script("one", patched), script("two")]
    edited, unread = written.events(written.write(tmp_path / "one.jsonl", records))
    assert edited.texts == (EditText("/a", "keep\nold", "keep\nnew"), EditText("/d", None, None))
    assert unread.may_have_run
