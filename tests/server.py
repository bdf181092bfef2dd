"""Runs `condensate` in subprocesses, as its user does."""

import http.client
import json
import os
import signal
import sys
import time

from tests import databases, forks

COMMAND = [sys.executable, "-m", "guidance_site"]


class Installation:
    def __init__(self, folder, database=None):
        """`database` is a URL, "" for an empty home, or None for a copy of the suite's kind."""
        folder.mkdir(exist_ok=True)
        self.home = folder / "home"
        self.log = folder / "serve.log"
        self.env = {**os.environ, "CONDENSATE_HOME": str(self.home)}
        if database is None:
            self.env |= databases.server_environment()
        elif database:
            self.env["DATABASE_URL"] = database
        self.wants_copy = database is None
        self.process = None
        # Not by default: in a group of its own, a server outlives a pytest that is killed.
        self.killable = False

    def copy_database(self):
        """Not before the first command, so that a test can make the home its own way."""
        if self.wants_copy:
            self.wants_copy = False
            databases.copy_into(self.home)

    def run(self, *arguments, **env):
        self.copy_database()
        return forks.condensate(*arguments, env=self.env | env)

    def start(self, port=0, **env):
        with self.log.open("a") as log:
            self.process = forks.Process(
                "guidance_site",
                ["serve", "--port", port],
                env=self.env | env,
                stdout=log,
                stderr=log,
                group=self.killable,
            )

    def serve(self, port=0, **env):
        self.copy_database()
        url_file = self.home / "url"
        url_file.unlink(missing_ok=True)
        self.start(port, **env)
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.url = url_file.read_text().strip()
                self.port = int(self.url.rpartition(":")[2])
                self.token = (self.home / "token").read_text().strip()
                self.call("/healthz")
                return self
            except OSError:
                time.sleep(0.05)
        raise AssertionError(f"The server did not start:\n{self.log.read_text()}")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(30)

    def kill(self):
        """`kill -9` of the server and its workers at once. It must be `killable`."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def call(self, path, body=None, headers=()):
        """The status and the answer. A dict is sent as JSON; an iterator of bytes, chunked."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                "GET" if body is None else "POST",
                path,
                json.dumps(body) if isinstance(body, dict) else body,
                {"Authorization": f"Bearer {self.token}", **dict(headers)},
            )
            answer = connection.getresponse()
            content = answer.read()
        finally:
            connection.close()
        is_json = answer.getheader("Content-Type") == "application/json"
        return answer.status, json.loads(content) if is_json else content
