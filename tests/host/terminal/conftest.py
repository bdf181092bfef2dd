import contextlib
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest

from guidance_core.lib.errors import Refused
from host_app import terminal, threads
from host_app.status import Launch
from host_app.terminal import records, tmux
from host_app.threads import Thread
from tests import needs
from tests.host.waiting import until


class Rig:
    """Real agents in a real tmux, under a home of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.threads = []
        self.clients = []

    def thread(self, **fields):
        thread = Thread(agent="stand-in", cwd=str(self.folder), **fields)
        thread.save()
        self.threads.append(thread)
        return thread

    def start(self, *argv, thread=None, **fields):
        thread = thread or self.thread()
        fields = {"env": {"PATH": os.environ["PATH"]}, "cwd": thread.cwd, "settle_ms": 500} | fields
        terminal.start(thread, Launch(argv=list(argv), **fields))
        return thread

    def python(self, code, *arguments, **fields):
        return self.start(sys.executable, "-c", code, *arguments, **fields)

    def stand_in(self, *options, **fields):
        program = str(Path(__file__).with_name("stand_in.py"))
        return self.start(sys.executable, program, *options, **fields)

    def touch(self, name):
        (self.folder / name).touch()

    def keys(self):
        path = self.folder / "keys"
        return path.read_bytes() if path.exists() else b""

    def reaches(self, thread, state, showing="", **fields):
        def reached():
            is_shown = showing in terminal.screen(thread)
            status = terminal.status(thread)
            matches = all(getattr(status, name) == value for name, value in fields.items())
            return is_shown and status.state == state and matches and status

        return until(reached, lambda: (terminal.status(thread), terminal.screen(thread)))

    def ends(self, thread):
        until(lambda: terminal.status(thread).ended_at, lambda: terminal.screen(thread))
        return terminal.status(thread)

    def is_watched(self, thread):
        return threads.is_locked(thread.folder / records.WATCHER_LOCK)

    def watcher(self, thread):
        """The watcher is the child of this rig's own tmux server that names the thread."""
        until(lambda: self.is_watched(thread))
        server = tmux.run("display-message", "-p", "#{pid}").strip()
        children = Path(f"/proc/{server}/task/{server}/children")
        if not children.exists():
            pytest.skip("there is no /proc to find the watcher in")
        for pid in children.read_text().split():
            if f"watcher\0{thread.id}".encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                return int(pid)
        raise AssertionError("It has no watcher.")

    def kill_watcher(self, thread):
        os.kill(self.watcher(thread), 9)
        until(lambda: not self.is_watched(thread))

    def attach(self, thread):
        client = Client(*terminal.attach_command(thread))
        self.clients.append(client)
        until(lambda: b"detach" in client.read(), client.read)
        return client

    def has_server(self):
        try:
            tmux.run("list-buffers")
        except tmux.Gone:
            return False
        return True

    def close(self):
        for client in self.clients:
            client.process.kill()
            client.process.wait()
            os.close(client.terminal)
        with contextlib.suppress(Refused):
            tmux.run("kill-server")
        until(lambda: not any(map(self.is_watched, self.threads)))
        with contextlib.suppress(Refused):
            terminal.socket_path().unlink(missing_ok=True)


class Client:
    """A person's terminal."""

    def __init__(self, argv, env):
        self.terminal, other_end = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
        self.process = subprocess.Popen(argv, env=env | {"TERM": "xterm"}, **ends)
        os.close(other_end)
        self.shown = b""

    def read(self):
        with contextlib.suppress(OSError):
            while select.select([self.terminal], [], [], 0)[0]:
                if not (data := os.read(self.terminal, 65536)):
                    break
                self.shown += data
        return self.shown

    def press(self, keys):
        os.write(self.terminal, keys)

    def has_returned(self):
        self.read()
        return self.process.poll() is not None


@pytest.fixture
def rig(tmp_path, monkeypatch):
    needs.program("tmux")
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "home"))
    rig = Rig(tmp_path)
    yield rig
    rig.close()
