"""A real server and a real agent CLI, each with a scratch home and an emptied environment."""

import contextlib
import importlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tests import databases, forks
from tests.e2e.model import Model, serving

CONDENSATE = Path(sys.executable).with_name("condensate")
PATIENCE_SECONDS = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def bare_environment(home):
    node = Path(shutil.which("node") or "/usr/bin/node")
    folders = [Path(sys.executable).parent, node.parent, "/usr/bin", "/bin"]
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    return {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join(map(str, folders)),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        # Else each `pytest` that an agent runs would load this suite's plugins.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


@contextlib.contextmanager
def running(command, log, **options):
    """Run a program in a process group of its own, and end that group afterwards."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass
class Server:
    home: Path
    port: int

    @property
    def token(self):
        return (self.home / "token").read_text().strip()

    def call(self, path, body=None):
        """The status and the JSON of a GET or, with a body, a POST."""
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )
        try:
            response = DIRECT.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    def session(self, key):
        status, session = self.call(f"/api/sessions/{key}")
        assert status == 200, session
        return session

    def ledger(self, key):
        status, page = self.call(f"/api/sessions/{key}/interventions")
        assert status == 200, page
        return page["results"]

    def is_up(self):
        try:
            return self.call("/healthz")[0] == 200
        except OSError:
            return False


@contextlib.contextmanager
def condensate_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Server(folder / "condensate", probe.getsockname()[1])
    environment = bare_environment(folder) | {"CONDENSATE_HOME": str(server.home)}
    environment |= databases.server_environment()
    databases.copy_into(server.home)
    log = folder / "server.log"
    command = [CONDENSATE, "serve", "--port", str(server.port)]
    with running(command, log, env=environment, cwd=folder) as process:
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not server.is_up():
            assert process.poll() is None and time.monotonic() < give_up, log.read_text()
            time.sleep(0.1)
        yield server


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from strings(child)


@dataclass
class Run:
    status: int
    output: str
    # All the text that the model had received, at each of its turns.
    turns: list[str]
    # Those of each request that reached the model's server, which is also the proxy.
    headers: str = ""

    def first_turn_with(self, text):
        return next((index for index, turn in enumerate(self.turns) if text in turn), None)


class Agent:
    def __init__(self, engine, binary, folder):
        self.engine, self.binary = engine, binary
        self.home, self.project = folder / "home", folder / "project"
        self.project.mkdir()
        self.environment = bare_environment(self.home)

    def connect(self, server, *options):
        result = forks.condensate(
            "connect",
            self.engine.removesuffix("2"),
            *options,
            env=self.environment | {"CONDENSATE_HOME": str(server.home)},
            cwd=self.project,
        )
        assert result.returncode == 0, result.stderr

    def run(self, prompt, steps, *, all_by_proxy=False, **variables):
        model, log = Model(self.engine, steps, self.project), self.home / "agent.log"
        with serving(model) as url:
            launch = importlib.import_module(f"tests.e2e.engines.{self.engine}").launch
            arguments, own = launch(self.home, self.project, url, prompt)
            # The model refuses CONNECT, so any stray HTTPS call ends on loopback.
            proxy = {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
            if all_by_proxy:
                proxy = {"HTTPS_PROXY": url, "HTTP_PROXY": url}
            environment = self.environment | proxy | own | variables
            with running([self.binary, *arguments], log, env=environment, cwd=self.project) as cli:
                status = cli.wait(PATIENCE_SECONDS)
        turns = ["\n".join(strings(request)) for request in model.requests]
        return Run(status, log.read_text(), turns, model.headers)
