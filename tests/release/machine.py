"""A user's machine in one folder, for a release to write into and for today's code to open."""

import gzip
import hashlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from urllib.request import Request, urlopen

ENGINES = ("claude", "codex", "gemini", "opencode")
TOKEN = "fake-token-of-local"
COOKIE = "fakecookiefakecookiefakecookie00"
PASSWORD = "fake-password-of-casey"
CASEY = "Basic " + b64encode(f"casey:{PASSWORD}".encode()).decode()
RED = (
    "pytest -q",
    "FAILED tests/test_cart.py::test_empty - assert 1 == 0\n1 failed, 5 passed in 0.41s",
    1,
)
GREEN = ("pytest -q", "6 passed in 0.39s")


def stored_as(name):
    """With no leading dots, so that no agent or tool takes these files for the repository's."""
    return re.sub(r"(^|/)\.", r"\1dot-", name.as_posix())


def receipt_name(path):
    return f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}.json"


def later(text, seconds):
    """Moves times on, so that assignments, pending changes and sign-ins have not run out."""
    text = re.sub(
        r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d",
        lambda found: (datetime.fromisoformat(found[0]) + timedelta(0, seconds)).isoformat(
            found[1]
        ),
        text,
    )
    return re.sub(r"\b1\d{9}(?=\.\d)", lambda found: str(int(found[0]) + seconds), text)


class Machine:
    def __init__(self, root, port, code=Path(__file__).parents[2]):
        self.root = root.resolve()
        self.home = self.root / "home"
        self.database = self.home / "condensate.sqlite3"
        self.url = f"http://127.0.0.1:{port}"
        for folder in ("user", "project", "elsewhere"):
            (self.root / folder).mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root / "user"),
            "CONDENSATE_HOME": str(self.home),
            "PYTHONPATH": str(code),
        }
        self.placeholders = {
            "@ROOT@": str(self.root),
            "@VENV_PYTHON@": sys.executable,
            "@PYTHON@": str(Path(sys.executable).resolve()),
            "@CODE@": str(code.resolve()),
            "@URL@": self.url,
            '"@PORT@"': f'"{port}"',
        }

    def unpack(self, stored):
        age = int(time.time()) - int((stored / "recorded-at").read_text())
        for path in filter(Path.is_file, stored.rglob("*")):
            name = Path(path.relative_to(stored).as_posix().replace("dot-", "."))
            target, content = self.root / name, path.read_bytes()
            if name.parts[0] == "receipts":
                target = self.home / "connected" / receipt_name(self.root.joinpath(*name.parts[1:]))
            if path.suffix == ".gz":
                content = gzip.compress(later(gzip.decompress(content).decode(), age).encode())
            else:
                content = later(content.decode(), age).encode()
                for placeholder, value in self.placeholders.items():
                    content = content.replace(placeholder.encode(), value.encode())
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(mode=0o600)
            target.write_bytes(content)
        with closing(sqlite3.connect(self.database)) as database:
            database.executescript((self.root / "database.sql").read_text())

    def start(self, command, *, stdin="", cwd=None, **env):
        where = {"cwd": cwd or self.root / "elsewhere", "env": self.env | env}
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=90, **where
        )

    def run(self, *arguments, **options):
        result = self.start([sys.executable, "-P", "-m", "guidance_site", *arguments], **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    @contextmanager
    def serving(self, command, **env):
        log = self.root / "serve.log"
        with log.open("w") as file:
            server = subprocess.Popen(command, env=self.env | env, stdout=file, stderr=file)
        try:
            deadline = time.monotonic() + 90
            while not self._answers():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield
        finally:
            server.terminate()
            server.wait(30)

    def _answers(self):
        with suppress(OSError):
            return self.call("/healthz")

    def call(self, path, body=None, **headers):
        headers = headers or {"Authorization": f"Bearer {TOKEN}"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, headers | {"Content-Type": "application/json"})
        with urlopen(request, timeout=60) as answer:
            assert answer.url == request.full_url, "It was sent on, as to the sign-in page."
            is_json = answer.headers["Content-Type"] == "application/json"
            return json.load(answer) if is_json else answer.read().decode()

    def event(self, key, name, **fields):
        event = {"session_id": key, "hook_event_name": name, "cwd": "/srv/shop"}
        return self.call("/hooks/condensate", event | fields)

    def prompt(self, key, text, **fields):
        return self.event(key, "UserPromptSubmit", prompt=text, **fields)

    def edit(self, key, path="cart.py", **texts):
        return self.event(key, "PostToolUse", tool_name="edit", tool_input={"path": path} | texts)

    def stop(self, key, reply="Fixed: an empty cart totals zero."):
        return self.event(key, "Stop", last_assistant_message=reply)

    def shell(self, key, command, output, exit_code=0, **fields):
        response = {"output": output, "exit_code": exit_code, "duration_ms": 900}
        tool = {"tool_name": "bash", "tool_input": {"command": command}, "tool_response": response}
        return self.event(key, "PostToolUse", **tool, **fields)
