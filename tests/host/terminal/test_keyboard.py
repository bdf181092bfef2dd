import json
import subprocess
import sys
from dataclasses import replace

import pytest

from guidance_core.hook import receipt
from guidance_core.lib.errors import Refused
from host_app import terminal
from host_app.terminal import keyboard, records, tmux, tty
from tests.host.waiting import until

TRUST = "trust the .* folder"


def pasted(text):
    return b"\x1b[200~" + text.encode() + b"\x1b[201~"


def ready(rig, *options, **fields):
    thread = rig.stand_in(*options, **fields)
    rig.reaches(thread, "done", "ready>")
    return thread


@pytest.mark.parametrize(
    ("options", "text", "keys"),
    [
        pytest.param([], "run the tests;", b"run the tests;", id="plain"),
        pytest.param(["brackets"], "one\r\n\ttwo\n", pasted("one\n\ttwo\n"), id="lines"),
        pytest.param(
            ["brackets"], "a\x1b[201~\x03\x9bb", pasted("a␛[201~␃\ufffdb"), id="control-characters"
        ),
        pytest.param(["brackets"], "é" * 50000, pasted("é" * 50000), id="100-kB"),
    ],
)
def test_a_reply_arrives_whole_and_is_submitted_once(rig, options, text, keys):
    thread = ready(rig, *options)
    terminal.reply(thread, text)
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == keys + b"\r"


def test_a_reply_makes_it_working_at_once(rig):
    thread = ready(rig, settle_ms=3000)
    terminal.reply(thread, "go")
    assert terminal.status(thread).state == "working"


@pytest.mark.parametrize("submit", ["", "\x1b\r;"], ids=["none", "odd"])
def test_submit_is_the_agents_own(rig, submit):
    thread = ready(rig, submit=submit)
    terminal.reply(thread, "go")
    rig.reaches(thread, "done", "go")
    assert rig.keys() == b"go" + submit.encode()


@pytest.mark.parametrize("options", [[], ["box"]], ids=["ignored", "new-line-in-a-box"])
def test_a_swallowed_submit_is_reported_and_left_to_a_person(rig, options):
    thread = ready(rig, "swallows-one-enter", *options)
    assert terminal.reply(thread, "go") == "unsure"
    rig.reaches(thread, "blocked", blocked_on="delivery", delivery="unsure")
    assert rig.keys() == b"go\r"
    rig.attach(thread).press(b"\r")
    rig.reaches(thread, "done", "submitted 1", delivery="")


def test_a_dialog_that_follows_a_silence_gets_no_key(rig):
    thread = ready(rig, "dialog-on-enter", waiting=TRUST)
    assert terminal.reply(thread, "go") == "unsure"
    rig.touch("late")
    rig.reaches(thread, "blocked", blocked_on="dialog")
    assert not tty.has_unread_input(tmux.look(thread.id))
    assert rig.keys() == b"go\r"


def test_an_agent_that_has_dialogs_gets_no_key_while_it_works(rig):
    thread = rig.stand_in("works", working="thinking", waiting=TRUST)
    rig.reaches(thread, "working", "thinking")
    assert terminal.reply(thread, "go") == "pending"
    rig.touch("thought")
    rig.reaches(thread, "blocked", blocked_on="dialog", delivery="pending")
    assert not tty.has_unread_input(tmux.look(thread.id))
    rig.touch("late")
    rig.reaches(thread, "done", "submitted 1", delivery="")
    assert rig.keys() == b"go\r"


def test_a_brief_that_a_late_raw_mode_throws_away_is_reported(rig):
    thread = rig.stand_in("late-raw", typed="the task")
    rig.reaches(thread, "blocked", blocked_on="delivery")
    rig.touch("raw")
    rig.reaches(thread, "blocked", "ready>", blocked_on="delivery")
    assert rig.keys() == b""
    assert terminal.reply(thread, "the task") == ""
    rig.reaches(thread, "done", "submitted 1", delivery="")


@pytest.mark.parametrize(
    "event",
    [{"prompt": "go  on"}, {"output": {"parts": [{"type": "file"}, {"text": "go on"}]}}],
    ids=["prompt", "parts"],
)
def test_once_a_hook_has_run_only_its_prompt_shows_arrival(rig, event):
    thread = ready(rig)
    receipt.give(str(thread.folder), b'{"prompt": "The brief."}')
    assert terminal.reply(thread, "go\ton") == "unsure"
    receipt.give(str(thread.folder), b'{"prompt": "Another.", "cwd": "/go on"}')
    rig.reaches(thread, "blocked", "submitted 1", delivery="unsure")
    receipt.give(str(thread.folder), json.dumps(event).encode())
    rig.reaches(thread, "done", delivery="")


def test_submit_waits_until_a_busy_agent_has_read_the_text(rig):
    thread = ready(rig, "brackets", "busy")
    assert terminal.reply(thread, "go") == "unsure"
    rig.touch("free")
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == pasted("go") + b"\r"


def test_submit_waits_until_a_slow_agent_has_drawn_the_text(rig):
    thread = ready(rig, "brackets", "slow-to-draw")
    terminal.reply(thread, "go")
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == pasted("go") + b"\r"


def test_a_reply_is_bracketed_while_a_person_scrolls(rig):
    thread = ready(rig, "brackets")
    tmux.run("copy-mode", "-t", tmux.target(thread.id))
    terminal.reply(thread, "a\nb")
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == pasted("a\nb") + b"\r"


def test_a_task_waits_behind_two_dialogs_and_a_killed_watcher(rig):
    thread = rig.stand_in("dialogs", typed="the task", waiting=TRUST)
    for name in ("first", "second"):
        rig.reaches(thread, "blocked", question=f"Trust the {name} folder?")
        rig.kill_watcher(thread)
        rig.touch(name)
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == b"the task\r"


def test_a_reply_is_refused_in_a_dialog_that_no_watcher_has_seen(rig):
    thread = rig.stand_in("dialogs", waiting=TRUST, settle_ms=60000)
    until(lambda: "No, exit" in tmux.look(thread.id).screen)
    assert terminal.status(thread).state == "working"
    with pytest.raises(Refused, match=f"dialog.*condensate attach {thread.id}"):
        terminal.reply(thread, "yes")
    rig.touch("first")
    rig.touch("second")
    until(lambda: "ready>" in tmux.look(thread.id).screen)
    assert (terminal.reply(thread, "later"), rig.keys()) == ("pending", b"")


def test_submit_is_held_back_from_a_dialog_that_opens_after_the_text(rig):
    thread = ready(rig, "dialog-on-text", waiting=TRUST)
    terminal.reply(thread, "text")
    rig.reaches(thread, "blocked", blocked_on="dialog")
    assert f"{thread.id}.submit" in tmux.buffers()
    rig.touch("late")
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == b"text\r"


def test_a_dialog_gets_no_enter_even_if_the_reply_quotes_it(rig):
    thread = ready(rig, "dialog-on-text", waiting=TRUST)
    assert terminal.reply(thread, "Trust the late folder?") == "unsure"
    rig.reaches(thread, "blocked", blocked_on="dialog", delivery="unsure")
    assert f"{thread.id}.submit" in tmux.buffers()


@pytest.mark.parametrize("pastes", [0, 1, 2], ids=["before-text", "after-text", "after-submit"])
def test_text_is_typed_once_whenever_its_typist_is_killed(rig, pastes):
    thread = ready(rig)
    typist = f"""
import os
from host_app import terminal, threads
from host_app.terminal import tmux
paste, left = tmux.paste, {pastes}
def paste_then_die(*arguments, **options):
    global left
    if left:
        paste(*arguments, **options)
        left -= 1
    return left or os.kill(os.getpid(), 9)
tmux.paste = paste_then_die
terminal.reply(threads.find("{thread.id}"), "once")
"""
    rig.kill_watcher(thread)
    assert subprocess.run([sys.executable, "-c", typist]).returncode == -9
    rig.reaches(thread, "done", "submitted 1")
    assert rig.keys() == b"once\r"


def test_an_agent_that_never_settles_takes_a_reply_unless_text_is_queued(rig):
    queued = rig.stand_in(working="ready", typed="the task")
    with pytest.raises(Refused, match="busy: earlier text"):
        terminal.reply(queued, "more")
    free = rig.stand_in(working="ready")
    rig.reaches(free, "working", "ready>")
    terminal.reply(free, "more")
    rig.reaches(free, "working", "submitted 1")
    assert rig.keys() == b"more\r"


def test_a_reply_is_refused_while_it_starts(rig):
    with pytest.raises(Refused, match="still starting"):
        terminal.reply(rig.python("input()", settle_ms=60000), "hello")


def test_an_agent_that_is_known_to_draw_may_be_slow_to(rig):
    thread = rig.python("input()", working="busy")
    run, pane = records.live_run(thread), tmux.look(thread.id)
    until(lambda: not (thread.folder / records.LAUNCH).exists())
    slow = replace(run, started_at=run.started_at - 15)
    assert keyboard.is_starting(thread, slow, pane)
    assert not keyboard.is_starting(thread, replace(slow, working=""), pane)


def test_many_lines_reach_a_program_in_canonical_mode(rig):
    text = "\n".join(["x" * 1000] * 100)
    thread = rig.python("print('?'); print('got', sum(len(input()) for _ in range(100)))")
    rig.reaches(thread, "done", "?")
    terminal.reply(thread, text)
    rig.reaches(thread, "done", "got 100000", exit_code=0)


def test_a_line_that_the_kernel_would_cut_is_refused_and_kept(rig):
    thread = rig.python("print('got', input('?'))", typed="x" * 5000)
    assert "has one of 5000" in rig.reaches(thread, "failed").error
    assert thread.read("untyped.txt") == "x" * 5000
    with pytest.raises(Refused, match="has one of 6000"):
        terminal.reply(thread, "y" * 6000)
    terminal.reply(thread, "short")
    rig.reaches(thread, "done", "got short")


def test_an_exit_before_the_text_is_typed_is_a_failure(rig):
    status = rig.ends(rig.python("pass", typed="carry on"))
    assert (status.state, status.exit_code) == ("failed", 0)
    assert status.error.endswith("typed: carry on")


def test_the_python_prompt_is_stopped_and_restarted(rig):
    thread = rig.start(sys.executable, "-q", typed="6 * 7")
    rig.reaches(thread, "done", "42")
    terminal.stop(thread)
    assert terminal.status(thread).state == "stopped"
    rig.start(sys.executable, "-q", thread=thread, typed="7 * 8")
    rig.reaches(thread, "done", "56", ended_at=None)
    terminal.reply(thread, "exit()")
    assert rig.ends(thread).state == "done"


def test_a_reply_does_not_join_a_persons_draft(rig):
    thread = ready(rig)
    client = rig.attach(thread)
    for clear in (b"\r", b"\x15", b"\x7f" * 4):
        client.press(b"half")
        until(lambda: tmux.look(thread.id).has_draft)
        with pytest.raises(Refused, match="begun a line"):
            terminal.reply(thread, "go")
        client.press(clear)
        until(lambda: not tmux.look(thread.id).has_draft)
    until(lambda: rig.keys() == b"half\rhalf\x15half\x7f\x7f\x7f\x7f", rig.keys)


def test_shift_enter_reaches_an_agent_that_asks_for_it(rig):
    code = (
        "import os, tty; tty.setraw(0); print('\\x1b[>4;1mready'); print(os.read(0, 99)); input()"
    )
    thread = rig.python(code)
    rig.reaches(thread, "done", "ready")
    rig.attach(thread).press(b"\x1b[13;2u")
    until(lambda: "13" in terminal.screen(thread), lambda: terminal.screen(thread))
