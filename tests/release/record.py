"""Has a release write what its users would have. The README here says how to run it."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

from tests.release.machine import COOKIE, ENGINES, PASSWORD, TOKEN, Machine, receipt_name, stored_as

PROFILE = {
    "id": "release",
    "description": "Cut a release \N{EN DASH} carefully.",
    "tier": "advise",
    "claim_check": True,
    "bash_output_lines": 200,
    "checklist": [{"id": "smoke", "label": "the built package starts (needs a run)"}],
    "check_commands": ["./qa"],
    "notes": [{"id": "force", "on": "command", "pattern": "push.*--force", "text": "Use a lease."}],
}
TRIAL = {"id": "trial", "masked_exit": True, "hold_out_percent": 100}
AGENTS = """{
  // A comment is allowed.
  "agentProfiles": {"echo": {"command": ["echo", "{task}"], "settleMs": 500}},
  "presets": {"careful": {"profile": "claude", "model": "opus", "worktree": true}},
  "envDenyList": ["AWS_*"]
}
"""


def fill_in_the_console(machine):
    cookies = HTTPCookieProcessor()
    browser = build_opener(cookies)
    browser.open(machine.run("login").strip())

    def post(path, **form):
        browser.open(f"{machine.url}/admin/auth/user/add/")
        [csrf] = (each.value for each in cookies.cookiejar if each.name == "condensate_csrf")
        body = urlencode(form | {"csrfmiddlewaretoken": csrf}).encode()
        browser.open(f"{machine.url}/admin/{path}", body)

    post("auth/user/add/", username="casey", Confirmers="on")
    post("auth/user/2/password/", password=PASSWORD, again=PASSWORD)
    rows = machine.call("/api/sessions/mid-task/interventions")["results"]
    [note] = (row["id"] for row in rows if row["signal"] == "masked_exit")
    post(f"ledger_app/intervention/{note}/mark/", mark="wrong", reason="It was a dry run.")


def use(machine):
    profile_file = machine.root / "profiles.json"
    for documents in ([PROFILE | {"description": "A first draft."}], [PROFILE, TRIAL]):
        profile_file.write_text(json.dumps(documents))
        machine.run("profile", "import", profile_file)
    profile_file.write_text(machine.run("profile", "export"))
    for arguments in ("create ci", "create gone", "revoke gone"):
        machine.run("token", *arguments.split())

    for key in ("mid-task", "proven", "unproven", "waiting"):
        machine.event(key, "UserPromptSubmit", prompt="profile: bugfix\nFix the empty cart.")
        machine.shell(key, "pytest -q", "1 failed, 5 passed in 0.41s", 1)
        machine.event(key, "PostToolUse", tool_name="edit", tool_input={"path": "cart.py"})
    machine.shell("mid-task", "pytest -q | head -1", "......")
    machine.shell("proven", "pytest -q", "6 passed in 0.39s")
    for key in ("proven", "unproven"):
        machine.event(key, "Stop", last_assistant_message="Fixed: an empty cart totals zero.")
    machine.call("/api/sessions/proven/outcome", {"success": True})
    machine.call("/api/set_mode", {"session": "waiting", "profile": "build", "reason": "One line."})
    machine.call("/api/set_mode", {"session": "held-out", "profile": "trial"})
    machine.shell("held-out", "pytest -q | head -1", "......")
    fill_in_the_console(machine)

    (machine.home / "agents.json").write_text(AGENTS)
    machine.run("run", "Say hello.", "--agent", "echo", "--kind", "explore", "--detach")
    while json.loads(machine.run("threads", "--json"))["state"] != "done":
        time.sleep(0.2)
    for engine in ENGINES:
        machine.run("connect", engine)
        machine.run("connect", engine, "--project", cwd=machine.root / "project")
    (machine.root / "condensate.service").write_text(machine.run("service"))


def dump(machine):
    with closing(sqlite3.connect(machine.database)) as database:
        with database:
            database.execute("UPDATE django_session SET session_key = ?", [COOKIE])
        machine.run("backup", machine.root / "backup.gz")
        (machine.root / "database.sql").write_text("\n".join(database.iterdump()) + "\n")


def keep(machine, target):
    files = [path for path in machine.root.rglob("*") if path.is_file()]
    # A receipt's name is a digest of its file's path, which differs from machine to machine.
    receipts = {receipt_name(path): path.relative_to(machine.root) for path in files}
    for path in files:
        if "sqlite3" in path.name or path.suffix in (".lock", ".log"):
            continue
        name = path.relative_to(machine.root)
        if path.parent.name == "connected":
            name = Path("receipts", receipts[path.name])
        content = path.read_bytes()
        if path.suffix != ".gz":
            for placeholder, value in machine.placeholders.items():
                content = content.replace(value.encode(), placeholder.encode())
        (target / stored_as(name)).parent.mkdir(parents=True, exist_ok=True)
        (target / stored_as(name)).write_bytes(content)
    (target / "recorded-at").write_text(f"{int(time.time())}\n")


def main(source, version):
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        code = shutil.copytree(source, Path(scratch, "code"), copy_function=shutil.copyfile)
        machine = Machine(Path(scratch, "files"), port, code)
        # The service file keeps the PATH, and yours may name your own folders.
        machine.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        machine.home.mkdir()
        (machine.home / "token").write_text(f"{TOKEN}\n")
        (machine.home / "secret_key").write_text("fake-secret-key\n")
        command = [sys.executable, "-P", "-m", "guidance_site", "serve", "--port", str(port)]
        with machine.serving(command):
            try:
                use(machine)
            finally:
                for path in machine.root.rglob("*"):
                    if path.is_socket():
                        subprocess.run(["tmux", "-S", path, "kill-server"])
        dump(machine)
        keep(machine, Path(__file__).parent / version / "stored")


if __name__ == "__main__":
    main(*sys.argv[1:])
