"""The loop as a process, on a terminal."""

import os
import pty
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from host_app.loop.keyboard import Keyboard
from host_app.loop.screen import command_rows
from host_app.terminal.waiting import is_running
from tests.host.loop.stand_ins import Model, Server, bash
from tests.host.waiting import until

SLEEPER = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"


class Loop:
    def __init__(self, thread, model, flags):
        self.keys, far_end = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "host_app.loop", "--thread", thread.id, *flags],
            env=os.environ | model.env("openai"),
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
        )
        os.close(far_end)
        self.shown, self.seen = b"", 0
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        with open(self.keys, "rb", buffering=0, closefd=False) as terminal:
            try:
                while chunk := terminal.read(65536):
                    self.shown += chunk
            except OSError:
                return

    def waits_at(self, last_line):
        until(lambda: self.shown[self.seen :].endswith(last_line.encode()))
        self.seen = len(self.shown)

    def type(self, text):
        with open(self.keys, "wb", closefd=False) as terminal:
            terminal.write(text.encode())

    def close(self):
        self.process.terminate()
        self.process.wait(30)
        os.close(self.keys)


@pytest.fixture
def start(thread, serve):
    def start(model, *flags, hook=lambda event: {}):
        start.hooks = serve(Server(lambda path, event: (200, hook(event))))
        thread.url = start.hooks.url
        thread.save()
        return serve(Loop(thread, model, flags))

    return start


def sleeper(thread):
    file = Path(thread.cwd, "pid")
    until(file.exists)
    return int(file.read_text())


def test_a_long_paste_is_one_message_with_new_bounds(start, serve):
    model = serve(Model())
    loop = start(model, hook=lambda event: {"decision": "block", "reason": "Again."})
    loop.waits_at("> ")
    assert b"\x1b[?2004h" in loop.shown
    message = "é" * 50_000 + "\n\n\tlast;"
    loop.type("\x1b[200~" + message.replace("\n", "\r") + "\x1b[201~\r")
    loop.waits_at("> ")
    heard = [model.last_heard(index) for index in range(len(model.requests))]
    assert heard == ["Do the task.", "[Condensate] Again.", message, "[Condensate] Again."]
    loop.type("\x04")
    assert loop.process.wait(30) == 0


def test_only_a_command_that_was_seen_whole_and_approved_runs(start, serve, thread):
    thread.unattended = False
    model = serve(Model(bash("touch no", "touch tall" + "\n" * 30 + "true", "touch yes")))
    loop = start(model, "--once")
    # Typed before any question, so it answers none.
    loop.type("y\r")
    for question, answer in [("Run it?", ""), ("its other 9 rows?", "y"), ("Run it?", "n")]:
        loop.waits_at(f"{question} [y/N] ")
        loop.type(f"{answer}\r")
    loop.waits_at("Run it? [y/N] ")
    loop.type("y\r")
    assert loop.process.wait(30) == 0
    assert [path.name for path in Path(thread.cwd).iterdir()] == ["yes"]
    reported = [event["tool_input"] for event in start.hooks.requests if "tool_input" in event]
    assert reported == [{"command": "touch yes"}] * 2
    assert "refused" in model.results()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_a_signal_ends_the_command_too(start, serve, thread, number):
    loop = start(serve(Model(bash(SLEEPER))), "--once")
    pid = sleeper(thread)
    loop.waits_at("working...")
    loop.process.send_signal(number)
    assert loop.process.wait(30) == 128 + number
    until(lambda: not is_running(pid))


def test_under_nohup_it_outlives_its_terminal(start, serve, thread):
    model = serve(Model(bash("kill -HUP $PPID"), "Still here."))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        loop = start(model, "--once")
    finally:
        signal.signal(signal.SIGHUP, before)
    assert (loop.process.wait(60), len(model.requests)) == (0, 2)


def test_ctrl_c_ends_the_command_and_returns_to_the_prompt(start, serve, thread):
    model = serve(Model(bash(SLEEPER)))
    loop = start(model)
    pid = sleeper(thread)
    loop.process.send_signal(signal.SIGINT)
    loop.waits_at("> ")
    until(lambda: not is_running(pid))
    loop.type("Go on.\r")
    loop.waits_at("> ")
    assert model.last_heard() == "Go on."


def test_it_resumes_after_a_kill_in_the_middle_of_a_call(start, serve, thread):
    model = serve(Model(bash("echo kept", "kill -KILL $PPID", "true"), "Resumed."))
    assert start(model).process.wait(60) == -signal.SIGKILL
    assert (thread.folder / "conversation.json").stat().st_mode & 0o777 == 0o600
    loop = start(model, "--resume")
    loop.waits_at("> ")
    assert len(model.requests) == 1
    loop.type("Go on.\r")
    loop.waits_at("> ")
    assert b"Resumed." in loop.shown
    assert [result.split()[0] for result in model.results()] == ["kept", "The", "The"]


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        pytest.param("rm x\rls", [r"$ rm x\rls"], id="carriage-return"),
        pytest.param("a\x1b[8mb", [r"$ a\x1b[8mb"], id="concealing"),
        pytest.param("a\u202eb", [r"$ a\u202eb"], id="reordering"),
        pytest.param("a\n$ b", ["$ a", "| $ b"], id="forged-start"),
        pytest.param("漢" * 6, ["$ " + "漢" * 5, "  漢"], id="wide"),
    ],
)
def test_a_command_is_shown_as_it_is(command, rows):
    assert command_rows(command, 12) == rows


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        pytest.param("ab\x7fc\r", "ac", id="backspace"),
        pytest.param("one two \x17x\r", "one x", id="erase-word"),
        pytest.param("one\x15two\n", "two", id="erase-line"),
        pytest.param("a\x1b[Ab\r", "ab", id="arrow"),
        pytest.param("\x1b[200~\x1b[201~a\r", "a", id="empty-paste"),
        pytest.param("", None, id="end"),
    ],
)
def test_keys(keys, message, tmp_path):
    (tmp_path / "keys").write_bytes(keys.encode())
    with (tmp_path / "keys").open() as file:
        assert Keyboard(file.fileno(), str, str).message() == message
