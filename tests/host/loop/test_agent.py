"""The loop in this process, with the real SDKs and a real shell."""

import json
import re
import threading
from pathlib import Path

import pytest

from guidance_core.lib.errors import Refused
from host_app.loop import models
from host_app.loop.__main__ import run
from host_app.loop.screen import Screen
from tests.host.loop.stand_ins import Fault, Model, Server, Turn, bash


@pytest.fixture
def play(thread, serve, monkeypatch):
    def play(*script, provider="openai", hook=lambda event: {}, **env):
        play.model = serve(Model(*script))
        play.hooks = serve(Server(lambda path, event: (200, hook(event))))
        thread.url = thread.url or play.hooks.url
        for name, value in (play.model.env(provider) | env).items():
            monkeypatch.setenv(name, value)
        run(thread, Screen(), once=True, resume=False)
        return play.model

    return play


def blocks(*reasons):
    left = iter(reasons)
    return lambda event: (
        {"decision": "block", "reason": next(left)} if event["hook_event_name"] == "Stop" else {}
    )


def test_it_reports_each_event_with_ids_of_its_own(play, thread, provider):
    play(bash("echo one", "exit 4"), "Finished.", provider=provider)
    prompt, before, after, _, failed, stop = events = play.hooks.requests
    assert {(event["session_id"], event["cwd"]) for event in events} == {(thread.id, thread.cwd)}
    assert (prompt["hook_event_name"], prompt["prompt"]) == ("UserPromptSubmit", "Do the task.")
    assert before["tool_use_id"] == after["tool_use_id"] != failed["tool_use_id"]
    assert after["tool_response"]["output"] == "one\n"
    assert failed["tool_response"]["exit_code"] == 4
    assert failed["tool_response"]["duration_ms"] >= 0
    assert stop["last_assistant_message"] == "Finished."


def test_every_call_is_answered_and_timed(play, provider):
    calls = [("python", {}), ("bash", '{"command": '), ("bash", {"command": 7})]
    calls += [("bash", {"command": "a\0b"}), ("bash", {"command": "echo fine"})]
    results = play(Turn(calls=calls), provider=provider).results()
    starts = ["Not run: there is no tool", *["Not run: the arguments"] * 2, "bash did not", "fine"]
    for result, start in zip(results, starts, strict=True):
        assert result.startswith(start)
        assert re.fullmatch(r"\[took \d+\.\d s\]", result.splitlines()[-1])


def test_a_command_that_was_cut_off_is_not_run(play, thread, provider):
    model = play(bash("touch half", cut=True), provider=provider)
    assert "cut off" in model.results()[0]
    assert not Path(thread.cwd, "half").exists()


def test_thinking_goes_back_to_the_model(play, provider):
    model = play(bash("true", thinking="Pondering."), provider=provider)
    assert "Pondering." in json.dumps(model.requests[-1])


def test_a_brief_that_is_not_utf_8_is_sent(play, thread, provider):
    thread.write("brief.txt", "caf\udce9")
    assert play(provider=provider).last_heard() == "caf\ufffd"


def test_notes_join_the_next_message(play, provider):
    def note(event):
        return {"hookSpecificOutput": {"additionalContext": f"On {event['hook_event_name']}."}}

    model = play(bash("true"), provider=provider, hook=note)
    assert model.last_heard(0) == "Do the task.\n\n[Condensate] On UserPromptSubmit."
    assert model.last_heard(1) == "[Condensate] On PreToolUse.\n\n[Condensate] On PostToolUse."


@pytest.mark.parametrize(
    ("reasons", "env", "times"),
    [
        pytest.param("abcde", {}, 3, id="three-at-most"),
        pytest.param("aba", {}, 2, id="same-text"),
        pytest.param([" "], {}, 0, id="no-text"),
        pytest.param([["a"]], {}, 0, id="not-text"),
        pytest.param("a", {"CONDENSATE_NEVER_CONTINUE": "1"}, 0, id="never-continue"),
    ],
)
def test_send_backs_are_bounded_whatever_the_server_says(play, reasons, env, times):
    assert len(play(hook=blocks(*reasons), **env).requests) == 1 + times


def test_an_empty_reply_can_be_sent_back(play, provider):
    assert play("", provider=provider, hook=blocks("Go on.")).last_heard() == "[Condensate] Go on."


def test_never_continue_is_told_to_the_server(play):
    play(CONDENSATE_NEVER_CONTINUE="1")
    assert play.hooks.headers[-1]["X-Condensate-Never-Continue"] == "1"


def test_switched_off_it_reports_nothing(play):
    assert len(play(bash("true"), CONDENSATE_OFF="1").results()) == 1
    assert play.hooks.requests == []


@pytest.mark.parametrize("fault", ["down", "silent"])
def test_it_goes_on_without_the_server_and_says_so_once(play, thread, fault, capfd):
    if fault == "down":
        gone = Server(None)
        gone.close()
        thread.url = gone.url
    released = threading.Event()
    model = play(bash("echo on"), hook=lambda event: released.wait() and {})
    released.set()
    assert model.results()[0].startswith("on\n")
    assert capfd.readouterr().err.count("Going on without guidance") == 1


@pytest.mark.parametrize(
    ("script", "env", "cause"),
    [
        pytest.param([bash("true")] * 3, {"CONDENSATE_LOOP_STEPS": "2"}, "2 steps", id="steps"),
        pytest.param([bash("sleep 600")], {"CONDENSATE_LOOP_SECONDS": "1"}, "1 s is", id="time"),
        pytest.param([], {"CONDENSATE_LOOP_STEPS": "0"}, "STEPS is '0'", id="bad-limit"),
        pytest.param([Turn("So", cut=True)], {}, "cut off", id="cut-reply"),
    ],
)
def test_a_limit_ends_the_work(play, script, env, cause):
    with pytest.raises(Refused, match=cause):
        play(*script, **env)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        pytest.param(
            Fault(401, "Bad fake-openai-key\nfake-anthropic-key"),
            r"refused the key\. Check \w+_API_KEY.*\[key\]",
            id="key",
        ),
        pytest.param(Fault(429, "Slow down."), "rate limit", id="rate"),
        pytest.param(Fault(404, "No."), "does not know the model", id="model"),
        pytest.param(Fault(400, "prompt is too long: 9 > 8"), "no longer fits", id="long"),
        pytest.param(Fault(400, "Over the maximum context length."), "no longer fits", id="full"),
        pytest.param(Fault(500, "Broken."), r"answered 500\. \(Broken", id="server"),
        pytest.param(Fault(200, "Hello."), "did not answer as", id="another-service"),
    ],
)
def test_a_model_failure_is_named_in_one_line(play, provider, fault, cause):
    with pytest.raises(Refused, match=cause) as raised:
        play(fault, provider=provider)
    assert "\n" not in str(raised.value)


def test_an_unreachable_model_server_is_named(play, provider):
    gone = Model()
    gone.close()
    with pytest.raises(Refused, match=r"127\.0\.0\.1:\d+ cannot be reached"):
        play(provider=provider, **gone.env(provider))


def test_a_local_server_needs_no_key(play, provider):
    assert play(provider=provider, ANTHROPIC_API_KEY="", OPENAI_API_KEY="").requests


def test_reasoning_is_switched_off_for_a_model_that_asks_for_that(play):
    model = play(Fault(400, "For tools, set reasoning_effort to 'none'.", once=True))
    assert [request.get("reasoning_effort") for request in model.requests] == [None, "none"]


def test_with_no_terminal_it_asks_for_yes_before_any_work(play, thread):
    thread.unattended = False
    with pytest.raises(Refused, match="Pass --yes"):
        play()
    assert play.model.requests == play.hooks.requests == []


def test_text_cannot_steer_the_terminal(play, capfd):
    play(bash(r"printf '\033[2J'", text="\x1b]0;title\x07\x9b\u202e"))
    shown = capfd.readouterr().out
    assert r"\x1b]0;title\x07\x9b\u202e" in shown
    assert r"\x1b[2J" in shown


@pytest.mark.parametrize(
    ("name", "variables", "chosen"),
    [
        pytest.param("", "ANTHROPIC_API_KEY OPENAI_API_KEY", "anthropic/claude-", id="both-keys"),
        pytest.param("", "ANTHROPIC_BASE_URL OPENAI_API_KEY", "openai/gpt-", id="key-over-url"),
        pytest.param("qwen", "ANTHROPIC_API_KEY OPENAI_BASE_URL", "openai/qwen", id="local"),
        pytest.param("qwen", "ANTHROPIC_BASE_URL", "anthropic/qwen", id="only-anthropic"),
        pytest.param("org/qwen", "OPENAI_BASE_URL", "openai/org/qwen", id="slash-in-id"),
        pytest.param("openai/claude-x", "OPENAI_BASE_URL", "openai/claude-x", id="gateway"),
    ],
)
def test_the_provider_is_inferred(name, variables, chosen):
    provider, model_id = models.choose(name, dict.fromkeys(variables.split(), "set"))
    assert f"{provider.name}/{model_id}".startswith(chosen)


@pytest.mark.parametrize(
    ("name", "env", "cause"),
    [
        pytest.param("", {}, "ANTHROPIC_API_KEY or OPENAI_API_KEY", id="no-key"),
        pytest.param("claude-x", {"OPENAI_API_KEY": "k"}, "ANTHROPIC_API_KEY is not", id="other"),
        pytest.param("", {"OPENAI_BASE_URL": "localhost:1"}, "not an address", id="bad-url"),
    ],
)
def test_a_missing_setting_is_named(name, env, cause):
    with pytest.raises(Refused, match=cause):
        models.connect(name, "", env)
