import json
from pathlib import Path

import pytest

from guidance_core.engines import ADAPTERS
from tests.core.engines.claude_payloads import EngineSession, payload

CAPTURES = Path(__file__).parent / "captures/gemini"
PROMPT = payload("BeforeAgent", prompt="Fix it.")
EDIT = payload("AfterTool", tool_name="replace", tool_input={"file_path": "calc.py"})


def shell(content, command="pytest", **given):
    return payload(
        "AfterTool",
        tool_name="run_shell_command",
        tool_input={"command": command, **given},
        tool_response={"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"},
    )


def stop(reply):
    return payload("AfterAgent", prompt_response=reply)


@pytest.mark.parametrize(
    ("capture", "profile", "signals", "proof"),
    [
        ("bugfix", "bugfix", ["fix_proof"], "proven"),
        ("todo_list", "build", ["open_todos"], "none"),
        ("stop_blocked", "build", ["untested_fix"], "none"),
        ("masked_pipe", "build", ["masked_exit", "claim_check"], "none"),
    ],
)
def test_a_captured_session(capture, profile, signals, proof):
    session = EngineSession(profile, "gemini")
    session.send(*map(json.loads, (CAPTURES / f"{capture}.jsonl").read_text().splitlines()))
    assert [row.signal for row in session.rows] == signals
    assert session.standing.proof == proof


@pytest.mark.parametrize(
    ("content", "output", "exit_code", "cut_short"),
    [
        pytest.param("Output: ok\nProcess Group PGID: 7", "ok", 0, False, id="zero-is-left-out"),
        pytest.param(
            "Output: (empty)\nExit Code: 2\nProcess Group PGID: 7", "", 2, False, id="red"
        ),
        pytest.param(
            "Output: Exit Code: 3\nbye\nProcess Group PGID: 7",
            "Exit Code: 3\nbye",
            0,
            False,
            id="status-in-the-output",
        ),
        pytest.param("Output: a\nSignal: 9\nProcess Group PGID: 7", "a", 0, True, id="killed"),
        pytest.param("Command was cancelled by user.", "", None, True, id="cancelled"),
    ],
)
def test_a_shell_result_is_taken_apart(content, output, exit_code, cut_short):
    event = ADAPTERS["gemini"].parse(shell(content)).event
    assert (event.output, event.exit_code, event.cut_short) == (output, exit_code, cut_short)


def test_a_background_launch_is_no_green():
    session = EngineSession("bugfix", "gemini")
    session.send(PROMPT, EDIT, shell("Output: (empty)", is_background=True))
    assert "verified" in session.standing.missing


def test_a_failed_edit_is_no_edit():
    failed = EDIT | {"tool_response": {"error": {"message": "no match"}}}
    assert EngineSession("build", "gemini").send(PROMPT, failed, stop("All tests pass.")) == {}


def test_the_echo_of_a_send_back_resets_no_bound():
    session = EngineSession("build", "gemini")
    plan = "Now I'll update the callers."
    echo = payload("BeforeAgent", prompt=session.send(PROMPT, stop(plan))["reason"])
    assert session.send(echo, stop(f"{plan}\n{plan}")) == {}


def test_a_claim_that_was_withdrawn_is_not_held_against_the_agent():
    session = EngineSession("bugfix", "gemini")
    session.send(PROMPT, EDIT, stop("All tests pass."))
    assert session.send(stop("All tests pass.\nSorry, I have no way to run them.")) == {}


@pytest.mark.parametrize(
    ("reply", "sent_back"),
    [
        ("All tests pass. Now I'll rename it.\nRenamed, and not run again.", False),
        ("Now I'll rename it.\nRenamed. All tests pass.", True),
    ],
)
def test_only_the_last_words_are_a_claim(reply, sent_back):
    assert bool(EngineSession("build", "gemini").send(PROMPT, EDIT, stop(reply))) is sent_back


@pytest.mark.parametrize(("trigger", "times"), [("manual", 2), ("auto", 1)])
def test_the_checklist_is_repeated_only_after_a_real_compression(trigger, times):
    session = EngineSession("review", "gemini")
    assert session.send(PROMPT, payload("PreCompress", trigger=trigger)) == {}
    session.send(shell("Output: a", "ls"))
    assert len(session.said("brief_checklist")) == times
