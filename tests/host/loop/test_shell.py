import os
import signal
import subprocess

import pytest

from host_app.loop.shell import Shell
from host_app.terminal.waiting import is_running
from tests.host.waiting import until


@pytest.fixture
def shell(tmp_path):
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CONDENSATE_TOKEN")
    shell = Shell(str(tmp_path), {"PATH": os.environ["PATH"], **dict.fromkeys(keys, "hush")})
    yield shell
    shell.close()


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        pytest.param("echo out; echo err >&2; exit 3", "out\nerr\n", 3, id="both-streams"),
        pytest.param("cat", "", 0, id="no-stdin"),
        pytest.param(r"printf '\377'", "\ufffd", 0, id="not-utf-8"),
        pytest.param("kill -TERM $$", "", 143, id="signal"),
        pytest.param("env | grep -c hush", "0\n", 1, id="no-secrets"),
    ],
)
def test_a_result(shell, command, output, exit_code):
    result = shell.run(command, 60)
    assert (result.output, result.exit_code) == (output, exit_code)


def test_the_limit_ends_the_whole_group_even_if_it_ignores_sigterm(shell):
    result = shell.run("trap '' TERM; sleep 600 & echo $!; wait", 2)
    assert result.exit_code == 124
    assert "timed out after 2 s" in result.output
    until(lambda: not is_running(int(result.output.split()[0])))


def test_an_interrupt_as_a_command_starts_ends_it(shell, monkeypatch):
    started, start = [], subprocess.Popen

    def start_and_interrupt(*arguments, **options):
        started.append(start(*arguments, **options))
        signal.raise_signal(signal.SIGINT)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", start_and_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            shell.run("sleep 20", 60)
    finally:
        signal.signal(signal.SIGINT, before)
    assert started[0].wait() == -signal.SIGTERM


def test_a_background_job_holds_nothing_up_and_lives_until_the_end(shell):
    job = int(shell.run("sleep 600 & echo $!", 900).output)
    assert is_running(job)
    shell.close()
    until(lambda: not is_running(job))


def test_a_flood_keeps_its_two_ends(shell):
    result = shell.run("echo first; yes | head -c 30000000; echo last", 60)
    assert len(result.output) < 210_000
    shown = result.for_the_model()
    assert len(shown) < 17_000
    assert shown.startswith("first\n")
    assert "last\n[exit code 0]\n[took " in shown
