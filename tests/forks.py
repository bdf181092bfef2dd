"""`python -m MODULE` as a real process, but without the second that its imports would take.

The streams are files, and the interpreter's own variables (PYTHON*, LANG, TZ) have no effect.
A test about those, or about what is imported, uses `subprocess`.
"""

import atexit
import contextlib
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_PROGRAM = Path(__file__).with_name("fork_server.py")
_ONE_AT_A_TIME = threading.Lock()


@functools.cache
def _fork_server():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [
                sys.executable,
                "-P",
                _PROGRAM,
                str(theirs.fileno()),
            ],
            env={"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


class Process:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, module, arguments, *, env, stdout, stderr, stdin=None, cwd=".", group=False):
        self.args, self.returncode = [module, *map(str, arguments)], None
        self.connection, theirs = socket.socketpair()
        with _ONE_AT_A_TIME, theirs, Path(os.devnull).open() as nothing:
            files = (theirs, stdin or nothing, stdout, stderr)
            socket.send_fds(_fork_server(), [b"."], [file.fileno() for file in files])
        request = {"argv": self.args, "env": env, "cwd": Path(cwd).absolute(), "own_group": group}
        self.connection.sendall(json.dumps(request, default=str).encode() + b"\n")
        self.pid = self._next_number()

    def _next_number(self):
        return int(self.connection.recv(11, socket.MSG_WAITALL))

    def poll(self, seconds=0):
        if self.returncode is None and select.select([self.connection], [], [], seconds)[0]:
            self.returncode = self._next_number()
            self.connection.close()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(module, arguments, *, env, cwd=".", input="", timeout=120):
    """As `subprocess.run` with its output captured as text."""
    with contextlib.ExitStack() as stack:
        stdin, stdout, stderr = (
            stack.enter_context(tempfile.TemporaryFile("a+", encoding="utf-8")) for _ in range(3)
        )
        stdin.write(input)
        stdin.seek(0)
        process = Process(
            module, arguments, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr
        )
        stack.callback(process.kill)
        status = process.wait(timeout)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(process.args, status, stdout.read(), stderr.read())


def condensate(*arguments, **options):
    return run("guidance_site", arguments, **options)
