"""Replies and restarts on real engines that stall: each arrives once, and no dialog gets a key."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from host_app import terminal, threads
from host_app.terminal import tmux
from tests import needs
from tests.e2e.engines import FAKE_KEY, add_settings
from tests.e2e.model import serving
from tests.e2e.rig import PATIENCE_SECONDS
from tests.e2e.test_host import ENGINES, Host, thread_of, until

FIRST, SECOND, THIRD = "Reply after a restart.", "Reply in a stall.", "Reply during work."


def ask_before_commands(host):
    engine, home = host.agent.engine, host.agent.home
    if engine == "claude":
        known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [FAKE_KEY]}}
        add_settings(home / ".claude.json", known)
        add_settings(home / ".claude/settings.json", {"permissions": {"ask": ["Bash"]}})
    elif engine == "codex":
        config = home / ".codex/config.toml"
        config.write_text(config.read_text().replace('"never"', '"on-request"'))
        (home / ".codex/rules").mkdir()
        (home / ".codex/rules/ask.rules").write_text(
            'prefix_rule(pattern=["touch"], decision="prompt")'
        )
    elif engine == "copilot":
        del host.environment["COPILOT_ALLOW_ALL"]
        add_settings(home / ".copilot/config.json", {"trustedFolders": [str(host.agent.project)]})
    elif engine == "gemini":
        path = home / ".gemini/settings.json"
        path.write_text(path.read_text().replace("run_shell_command", "read_file"))
    else:
        settings = json.loads(host.environment["OPENCODE_CONFIG_CONTENT"])
        settings["permission"] = {"bash": "ask"}
        host.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)


@contextlib.contextmanager
def stalled(thread):
    """tmux wakes a pane's own process that has stopped, so each engine runs below a shell."""
    processes = psutil.Process(tmux.look(thread.id).pid).children(recursive=True)
    assert processes
    try:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


def test_each_reply_arrives_once_and_none_answers_a_dialog(server, monkeypatch, tmp_path):
    """Side by side, since most of it is waiting. So each is also load for the others."""
    needs.program("tmux")
    monkeypatch.setenv("CONDENSATE_HOME", str(server.home))
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(ENGINES)) as pool:
        stories = []
        for name in ENGINES:
            may_answer = threading.Event()
            steps = [{"say": "Briefed."}, {"say": "Restarted."}]
            steps += [partial(may_answer.wait, PATIENCE_SECONDS), {"shell": "touch approved"}]
            (folder := tmp_path / name).mkdir()
            host = Host(name, folder, server.home, steps)
            host.set_up(stack.enter_context(serving(host.model)))
            stories.append(pool.submit(play, host, folder, may_answer))
        for story in stories:
            story.result()


def play(host, folder, may_answer):
    name = host.agent.engine
    ask_before_commands(host)
    (shell := folder / "below" / name).parent.mkdir()
    shell.write_text(f'#!/bin/sh\n"{host.agent.binary}" "$@"\nexit $?\n')
    shell.chmod(0o755)
    host.environment["PATH"] = f"{shell.parent}:{host.environment['PATH']}"
    # For a model that it knows, Codex opens a dialog that offers a newer one.
    options = ["--model", "scripted"] if name == "codex" else []
    started = host.run(*options)
    assert started.returncode == 0, started.stderr
    thread = threads.find(thread_of(started))

    def becomes(**fields):
        until(lambda: fields.items() <= vars(terminal.status(thread)).items())

    def times_heard(text):
        return "\n".join(host.heard()).count(text)

    try:
        assert "restarted" in host.cli("reply", thread.id, FIRST).stdout
        becomes(state="done", delivery="")
        assert times_heard(FIRST) == 1

        with stalled(thread):
            unsure = host.cli("reply", thread.id, SECOND)
            assert (unsure.returncode, "unsure" in unsure.stdout) == (3, True)
            assert terminal.status(thread).delivery == "unsure"
        until(lambda: times_heard(SECOND))
        becomes(state="working", delivery="")

        # The model's answer opens a dialog, which the stalled engine has yet to draw.
        with stalled(thread):
            may_answer.set()
            assert "queued" in host.cli("reply", thread.id, THIRD).stdout
        becomes(blocked_on="dialog", delivery="pending")
        assert host.cli("reply", thread.id, "y").returncode == 1
        assert not (host.agent.project / "approved").exists()

        tmux.run("send-keys", "-t", tmux.target(thread.id), "Enter")
        until((host.agent.project / "approved").exists)
        until(lambda: times_heard(THIRD))
        becomes(delivery="")
        assert [times_heard(text) for text in (FIRST, SECOND, THIRD)] == [1, 1, 1]
    finally:
        may_answer.set()
        print(name, terminal.status(thread), terminal.screen(thread))
        host.cli("stop", thread.id)
        terminal.forget(thread)
