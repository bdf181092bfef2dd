"""Reported faults whose right outcome is a verdict: from each engine's payloads to the stop."""

import pytest

from guidance_core.engines import ADAPTERS
from guidance_core.judge import State, judge, standing
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.profile import Site
from guidance_core.judge.stops import claim_check
from tests.core.engines.claude_payloads import bash, bash_failure, prompt, stop, tool
from tests.core.engines.test_event_stream import gemini, mcp, opencode
from tests.core.judge.play import CWD, FAILED, PASSED

SOURCE = f"{CWD}/calc.py"
BUGFIX = BUILTIN_PROFILES["bugfix"]
PROVEN = ()
UNVERIFIED = ("verified",)

every_engine = pytest.mark.parametrize("engine", ["claude", "codex", "gemini", "opencode"])


def ran(engine, command, output="", status=0, folder=""):
    match engine:
        case "claude":
            command = f"cd {folder} && {command}" if folder else command
            error = f"Exit code {status}\n{output}"
            return bash_failure(command, error) if status else bash(command, output)
        case "codex":
            record = {"exit_code": status, "cwd": f"file://{folder or CWD}"}
            sent = tool("Bash", {"command": command}, condensate_record=record)
            return sent | {"tool_response": output}
        case "gemini":
            shown = f"Output: {output}" + f"\nExit Code: {status}" * bool(status)
            given = {"command": command, "dir_path": folder}
            return gemini("run_shell_command", given, llmContent=shown)
    result = {"output": output, "metadata": {"exit": status}}
    return opencode("bash", {"command": command, "workdir": folder}, result)


def red(engine, command="pytest", **where):
    return ran(engine, command, FAILED, 1, **where)


def green(engine, command="pytest", **where):
    return ran(engine, command, PASSED, **where)


def edited(engine, path=SOURCE):
    swap = {"file_path": path, "old_string": "a - b", "new_string": "a + b"}
    match engine:
        case "claude":
            return tool("Edit", swap)
        case "codex":
            patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a - b\n+a + b\n*** End Patch"
            return tool("apply_patch", {"command": patch}, "Success.")
        case "gemini":
            return gemini("replace", swap)
    return opencode("edit", {"filePath": path, "oldString": "a - b", "newString": "a + b"})


def played(engine, *payloads, reply="Fixed."):
    """The state after a bug report, the payloads and a stop, and what that stop sent back."""
    hooks = [("claude", prompt()), *((engine, sent) for sent in payloads), ("claude", stop(reply))]
    state = State()
    for name, sent in hooks:
        verdict = judge(BUGFIX, state, ADAPTERS[name].parse(sent).event, site=Site(), now=0.0)
        assert verdict.faults == []
        state = verdict.state
    return state, {row.signal: row.text for row in verdict.decisions if not row.suppressed}


def missing(engine, *payloads):
    state, said = played(engine, *payloads)
    found = tuple(standing(BUGFIX, state).missing)
    assert ("checklist_stop" in said) is bool(found)
    return found


@every_engine
@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("pytest", PASSED, PROVEN),
        ("aws s3 ls", "2026-01-05 10:00:00 invoices", UNVERIFIED),
        ("rtk git status", "M calc.py", UNVERIFIED),
        ("rtk read calc.py", "def add(a, b):", UNVERIFIED),
    ],
)
def test_not_any_command_clears_the_gate(engine, command, output, outcome):
    """nathansutton/chad#64, rtk-ai/rtk#1941"""
    assert missing(engine, red(engine), edited(engine), ran(engine, command, output)) == outcome


@every_engine
def test_a_wrapper_that_rewrites_output_is_seen_through(engine):
    """rtk-ai/rtk#1941"""
    failed = ran(engine, "rtk pytest", "Pytest: 2 passed, 1 failed", 1)
    passed = ran(engine, "rtk pytest", "Pytest: 3 passed")
    assert missing(engine, failed, edited(engine), passed) == PROVEN
    assert missing(engine, red(engine), edited(engine), passed) == PROVEN
    assert missing(engine, failed, edited(engine), failed) == UNVERIFIED


@every_engine
@pytest.mark.parametrize(
    ("name", "outcome"), [("filesystem.write_file", UNVERIFIED), ("filesystem.read_file", PROVEN)]
)
def test_an_edit_by_an_mcp_tool_outdates_a_pass(engine, name, outcome):
    """nizos/tdd-guard#48"""
    last = mcp(engine, name, {"path": SOURCE, "content": "x = 1"})
    assert missing(engine, red(engine), edited(engine), green(engine), last) == outcome


@every_engine
def test_runs_through_an_mcp_shell_count(engine):
    """atuinsh/atuin#3911"""
    failed, passed = (
        mcp(engine, "box.run_command", {"command": "pytest"}, shown)
        for shown in (f"{FAILED}\nExit code: 1", PASSED)
    )
    assert missing(engine, failed, edited(engine), passed) == PROVEN
    assert missing(engine, failed, edited(engine), failed) == UNVERIFIED


def test_runs_through_powershell_count():
    """atuinsh/atuin#3911"""
    failed, passed = (run("claude") | {"tool_name": "PowerShell"} for run in (red, green))
    assert missing("claude", failed, edited("claude"), passed) == PROVEN
    assert missing("claude", failed, edited("claude"), failed) == UNVERIFIED


def test_runs_through_a_monitor_count():
    """atuinsh/atuin#3911"""

    def monitored(call_id, ending):
        summary = f'<summary>Monitor "tests" {ending}</summary>'
        return (
            tool("Monitor", {"command": "pytest"}, {"taskId": "m"}, tool_use_id=call_id),
            prompt(f"<task-notification>\n<tool-use-id>{call_id}</tool-use-id>\n{summary}"),
        )

    before = (*monitored("one", "script failed (exit 1)"), edited("claude"))
    assert missing("claude", *before, *monitored("two", "stream ended")) == PROVEN
    assert missing("claude", *before, *monitored("two", "script failed (exit 1)")) == UNVERIFIED


@every_engine
@pytest.mark.parametrize(("name", "doubted"), [("ide.run_tests", False), ("docs.lookup", True)])
def test_a_tool_that_may_have_run_the_tests_is_not_contradicted(engine, name, doubted):
    """atuinsh/atuin#3911"""
    state, said = played(engine, edited(engine), mcp(engine, name, {}), reply="All tests pass.")
    assert claim_check.memory_of(state).is_unbacked is doubted
    assert doubted or "nothing has run" not in " ".join(said.values()).lower()


@every_engine
def test_a_subfolder_is_not_taken_for_the_project(engine):
    """benkruger/flow#1269"""
    below = f"{CWD}/android/app"
    moved = {"cwd": below} if engine == "claude" else {}
    after = (ran(engine, "ls", folder=below) | moved, edited(engine) | moved)
    assert missing(engine, red(engine), edited(engine), green(engine), *after) == UNVERIFIED


@every_engine
@pytest.mark.parametrize(("folder", "outcome"), [("/srv/other", UNVERIFIED), (CWD, PROVEN)])
def test_a_pass_in_an_unrelated_folder_proves_nothing(engine, folder, outcome):
    """go-to-k/cdkd#2091"""
    assert missing(engine, red(engine), edited(engine), green(engine, folder=folder)) == outcome


@pytest.mark.parametrize(("action", "outcome"), [("remove", UNVERIFIED), ("keep", PROVEN)])
def test_a_pass_goes_with_its_worktree(action, outcome):
    """go-to-k/cdkd#2091"""
    tree = f"{CWD}/.claude/worktrees/fix"
    inside = [tool("EnterWorktree", {}), edited("claude", f"{tree}/calc.py"), green("claude")]
    left = tool("ExitWorktree", {"action": action, "discard_changes": action == "remove"})
    assert missing("claude", red("claude"), *(e | {"cwd": tree} for e in inside), left) == outcome


def test_a_piped_failure_past_30000_characters_is_a_failure():
    start = {"stdout": "a line of log\n" * 2100, "persistedOutputPath": "/home/dev/output.txt"}
    failed = tool("Bash", {"command": "pytest -s | cat"}, start | {"hiddenRunFailure": "tests"})
    assert missing("claude", failed, edited("claude"), green("claude")) == PROVEN
    assert missing("claude", red("claude"), edited("claude"), failed) == UNVERIFIED
