import json
import os
import signal
import sys

import pytest

from guidance_core.lib.errors import Refused
from host_app import terminal, threads
from host_app.terminal import records, tmux
from host_app.terminal.waiting import is_running
from tests.host.waiting import until

REPORT = """
import json, os, sys
facts = [sys.argv[1:], dict(os.environ), os.getcwd(), list(os.get_terminal_size())]
json.dump(facts, open("report", "w"))
"""


def report(rig, *arguments, **fields):
    assert rig.ends(rig.python(REPORT, *arguments, **fields)).state == "done"
    return json.loads((rig.folder / "report").read_text())


def test_arguments_and_environment_arrive_byte_for_byte(rig):
    arguments = [
        "run the tests;",
        ";",
        "",
        "-x",
        "'$(id)\" #{pid}",
        "a\r\nb",
        "\udcff",
        "é" * 50000,
    ]
    env = {"LC_ALL": "C.UTF-8", "ODD": "a;\n$b\udcfe"}
    assert report(rig, *arguments, env=env) == [
        arguments,
        env | {"TERM": "screen-256color"},
        str(rig.folder),
        [200, 50],
    ]


def test_a_lone_program_name_meets_no_shell(rig):
    program = rig.folder / "my $agent;"
    program.write_text("#!/bin/sh\necho ran\n")
    program.chmod(0o700)
    rig.reaches(rig.start("./my $agent;"), "done", "ran", exit_code=0)


def test_a_secret_stays_with_its_own_agent(rig, monkeypatch):
    monkeypatch.setenv("API_KEY", "s3cret")
    thread = rig.stand_in(env={"API_KEY": "s3cret"})
    rig.reaches(thread, "done", "ready>")
    assert "s3cret" not in tmux.run("show-environment", "-g")
    for path in thread.folder.iterdir():
        assert b"s3cret" not in path.read_bytes()
        assert path.stat().st_mode & 0o777 == 0o600, path
    assert "API_KEY" not in report(rig)[1]


def test_neither_the_users_tmux_conf_nor_the_projects_modules_are_read(rig, monkeypatch):
    (rig.folder / ".tmux.conf").write_text("set -g @mine yes\n")
    (rig.folder / "host_app.py").write_text("raise SystemExit(9)\n")
    monkeypatch.setenv("HOME", str(rig.folder))
    monkeypatch.chdir(rig.folder)
    rig.reaches(rig.stand_in(), "done", "ready>")
    assert "@mine" not in tmux.run("show-options", "-g")


def test_a_deep_and_odd_home_gets_a_private_socket(rig, monkeypatch):
    monkeypatch.setenv("CONDENSATE_HOME", str(rig.folder / ("deep #{x} %d;" * 12)))
    rig.reaches(rig.stand_in(typed="go"), "done", "submitted 1")
    assert len(bytes(terminal.socket_path())) < 104
    assert terminal.socket_path().parent.stat().st_mode & 0o777 == 0o700


def test_a_missing_tmux_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="apt install tmux"):
        terminal.check_available()


@pytest.mark.parametrize(
    ("argv", "fields", "cause"),
    [
        pytest.param(["no-such-agent"], {}, "no program no-such-agent.*Install", id="program"),
        pytest.param(["true"], {"cwd": "/no/such"}, "/no/such, is not there", id="folder"),
        pytest.param(["true", "x" * 3_000_000], {}, "too long.*in a file", id="huge-task"),
    ],
)
def test_a_start_that_fails_names_the_cause(rig, argv, fields, cause):
    with pytest.raises(Refused, match=cause):
        rig.start(*argv, **fields)
    until(lambda: not rig.has_server())


@pytest.mark.parametrize(
    ("code", "state", "exit_code"),
    [
        pytest.param("", "done", 0, id="success"),
        pytest.param("exit(7)", "failed", 7, id="failure"),
        pytest.param("import os; os.kill(os.getpid(), 9)", "failed", -9, id="killed"),
    ],
)
def test_the_row_outlasts_the_agent_and_nothing_else_does(rig, code, state, exit_code):
    thread = rig.python(f"print('last words', flush=True); {code}")
    until(lambda: not rig.has_server() and not rig.is_watched(thread))
    status = terminal.status(thread)
    assert (status.state, status.exit_code, status.summary) == (state, exit_code, "last words")
    assert terminal.screen(thread) == "last words"


def test_signals_come_through_tmux(rig):
    thread = rig.python(r"print('\033]0;Bot\a\033]9;Which one?\a?'); input(); input()")
    rig.reaches(thread, "blocked", blocked_on="question", question="Which one?")
    terminal.reply(thread, "that one")
    rig.reaches(thread, "done", summary="Bot")


def test_a_spinner_with_gaps_is_never_done(rig):
    code = """
import time
for step in range(5):
    print("\\rspinning", step, end="", flush=True); time.sleep(0.3)
    print("\\r\\033[K.", end="", flush=True); time.sleep(0.5)
input("finished")
"""
    thread = rig.python(code, settle_ms=2000)
    until(lambda: terminal.status(thread).state != "working")
    assert "finished" in terminal.screen(thread)


def test_a_screen_that_scrolls_the_same_line_is_not_still(rig):
    code = """
import time
print("again\\n" * 60, end="")
for _ in range(60):
    print("again"); time.sleep(0.05)
input("finished")
"""
    thread = rig.python(code, settle_ms=1500)
    until(lambda: terminal.status(thread).state != "working")
    assert "finished" in terminal.screen(thread)


def test_an_agent_is_stopped_though_its_watcher_lags_behind(rig):
    thread = rig.python("input('?')\nwhile True: print('flood' * 10000)")
    rig.reaches(thread, "done", "?")
    watcher = rig.watcher(thread)
    with threads.locked(thread.folder / records.RUN_LOCK):
        os.kill(watcher, signal.SIGSTOP)
    try:
        terminal.reply(thread, "go")
        until(lambda: tmux.look(thread.id).history > 1500)
        terminal.stop(thread)
    finally:
        os.kill(watcher, signal.SIGCONT)
    assert terminal.status(thread).state == "stopped"


@pytest.mark.parametrize(
    ("age", "state"),
    [pytest.param(0, "working", id="new"), pytest.param(3600, "failed", id="abandoned")],
)
def test_a_thread_that_has_not_started(rig, age, state):
    thread = rig.thread()
    thread.created_at -= age
    assert (terminal.status(thread).state, terminal.screen(thread)) == (state, "")


def test_stop_asks_first_and_then_ends_the_whole_group(rig):
    code = """
import os, signal, time
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if child := os.fork():
    signal.signal(signal.SIGTERM, lambda *_: exit(print("asked")))
    print(child, "started")
time.sleep(60)
"""
    thread = rig.python(code)
    rig.reaches(thread, "done", "started")
    terminal.stop(thread)
    child, _, last = terminal.screen(thread).split()
    assert (terminal.status(thread).state, last) == ("stopped", "asked")
    assert not is_running(int(child))


def test_a_session_is_never_matched_by_the_start_of_its_name(rig):
    thread = rig.stand_in()
    rig.reaches(thread, "done", "ready>")
    rig.kill_watcher(thread)
    tmux.run("rename-session", "-t", tmux.target(thread.id), f"{thread.id}-2")
    with pytest.raises(Refused, match="ended"):
        terminal.reply(thread, "hello")
    terminal.stop(thread)
    terminal.forget(thread)
    assert not tmux.look(f"{thread.id}-2").dead
    assert rig.keys() == b""


def test_a_vanished_pane_has_ended_and_the_others_carry_on(rig):
    lost, other = rig.stand_in(), rig.stand_in()
    rig.reaches(lost, "done", "ready>")
    tmux.run("kill-pane", "-t", tmux.target(lost.id))
    assert "vanished" in rig.ends(lost).error
    terminal.forget(lost)
    lost.delete()
    terminal.reply(other, "hello")
    rig.reaches(other, "done", "submitted 1")
    assert not lost.folder.exists()


@pytest.mark.parametrize("name", ["run.json", "signals.json", "ended.json"])
def test_an_agent_with_a_damaged_record_is_listed_and_can_be_stopped(rig, name):
    thread = rig.stand_in()
    rig.reaches(thread, "done", "ready>")
    thread.write(name, '{"status": [')
    assert terminal.status(thread).ended_at is None
    terminal.stop(thread)
    assert terminal.status(thread).state == "stopped"


def test_a_killed_watcher_is_revived_and_remembers(rig):
    thread = rig.python(r"print('\033]9;Which?\a?'); input(); input('thanks')")
    rig.reaches(thread, "blocked", question="Which?")
    rig.kill_watcher(thread)
    assert terminal.status(thread).question == "Which?"
    terminal.reply(thread, "this")
    rig.reaches(thread, "done", "thanks")


def test_an_exit_that_nobody_watched_is_recorded(rig):
    thread = rig.python("input('?'); exit(4)")
    rig.reaches(thread, "done", "?")
    rig.kill_watcher(thread)
    terminal.reply(thread, "go")
    assert rig.ends(thread).exit_code == 4


def test_a_running_agent_is_not_started_twice(rig):
    thread = rig.stand_in()
    with pytest.raises(Refused, match="already running"):
        rig.stand_in(thread=thread)


def test_a_person_attaches_types_and_detaches(rig, monkeypatch):
    thread = rig.start(sys.executable, "-q", has_task=False)
    rig.reaches(thread, "blocked", ">>>", blocked_on="first-prompt")
    monkeypatch.setenv("TMUX", f"{rig.folder}/outer,{os.getpid()},0")
    client = rig.attach(thread)
    client.press("print('é' * 2, 6 * 7, chr(7))\r".encode())
    rig.reaches(thread, "blocked", "éé 42", blocked_on="question")
    client.press(b"x")
    rig.reaches(thread, "done", ">>> x")
    client.press(b"\x02d")
    until(client.has_returned)
    assert terminal.status(thread).ended_at is None


def test_looking_is_not_answering(rig):
    thread = rig.python(r"input('\a?')")
    rig.reaches(thread, "blocked", blocked_on="question")
    client = rig.attach(thread)
    client.press(b"\x02d")
    until(client.has_returned)
    assert tmux.look(thread.id).keys == 0


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "unwatched"])
def test_the_client_returns_when_the_agent_ends(rig, watched):
    rig.stand_in()
    thread = rig.python("input('?')")
    rig.reaches(thread, "done", "?")
    client = rig.attach(thread)
    if not watched:
        rig.kill_watcher(thread)
    client.press(b"\r")
    until(client.has_returned)
    assert terminal.status(thread).exit_code == 0
    with pytest.raises(Refused, match="ended"):
        terminal.attach_command(thread)
