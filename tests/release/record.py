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

from tests.release.machine import (
    CASEY,
    COOKIE,
    ENGINES,
    GREEN,
    PASSWORD,
    RED,
    TOKEN,
    Machine,
    receipt_name,
    stored_as,
)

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
FIX = "profile: bugfix\nFix the empty cart."
INTRODUCTION = {
    "project": "shop",
    "branch": "empty-cart",
    "commit": "a" * 40,
    "config": '[checks]\ntests = "pytest -q"\nlint = "ruff check"\n',
}
VERIFICATION = {
    **{"proof": "proven", "base": "a" * 40, "head": "b" * 40, "passing": 6, "fixed": 1},
    **dict.fromkeys(("uncommitted", "refactor", "coarse"), False),
    **dict.fromkeys(("broken", "silenced", "loosened", "changed"), 0),
    **dict.fromkeys(("still_failing", "flaky", "accepted"), 0),
}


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
    # It stores what it has counted.
    browser.open(f"{machine.url}/admin/profiles_app/effect/")


def leave_in_mid_task(machine):
    """Each session is named for where it was left."""
    edited = ("after-green", "running", "skipped", "silenced", "sent-back", "second-task")
    for key in ("after-red", *edited):
        machine.prompt(key, FIX)
        machine.shell(key, *RED)
    for key in edited:
        machine.edit(key)
    machine.shell("after-green", *GREEN)
    call = {"tool_name": "bash", "tool_input": {"command": "pytest -q"}, "tool_use_id": "call-1"}
    machine.event("running", "PreToolUse", **call)
    machine.shell("skipped", "pytest -q", "6 passed, 2 skipped in 0.39s")
    machine.shell("silenced", "pytest -q", "5 passed, 1 skipped in 0.39s")
    machine.stop("sent-back")
    machine.shell("second-task", *GREEN)
    machine.stop("second-task")
    machine.prompt("second-task", "profile: bugfix\nNow fix the discount.")
    machine.shell("second-task", *RED)

    machine.prompt("never-red", FIX)
    machine.edit("never-red")
    machine.prompt("half-reviewed", "profile: review\nLook at the cart.")
    machine.shell("half-reviewed", *GREEN)
    machine.stop("half-reviewed", "correctness: sums are right.\nsecurity: it takes no input.")
    machine.prompt(
        "own-list", "profile: bugfix\nFix coupons.\n```checklist\n- docs: the page is updated\n```"
    )
    machine.edit("own-list")

    machine.prompt("unheard", FIX)
    machine.shell("unheard", *RED)
    asked = machine.call("/api/set_mode", {"session": "unheard", "profile": "build"})
    machine.call(f"/api/pending/{asked['id']}/reject", {"reason": "Prove it."}, Authorization=CASEY)


def use_what_came_with_0_2_0(machine):
    machine.prompt("verified", FIX)
    machine.edit("verified")
    machine.call("/api/sessions/verified/verification", VERIFICATION)
    machine.prompt("half-checked", "Add coupons.", condensate_introduction=INTRODUCTION)
    machine.edit("half-checked")
    machine.shell("half-checked", *GREEN)
    machine.prompt("paused", FIX)
    machine.prompt("paused", "profile: off")


def keep_answers(machine):
    """What the API says, for later releases to be held to."""
    with closing(sqlite3.connect(machine.database)) as database:
        keys = database.execute("SELECT key FROM profiles_app_session ORDER BY id").fetchall()
    sessions = [f"/api/sessions/{key}" for [key] in keys]
    paths = [*sessions, *(f"{path}/interventions" for path in sessions)]
    answers = (f"{json.dumps(path)}: {json.dumps(machine.call(path))}" for path in paths)
    (machine.root / "answers.json").write_text("{\n" + ",\n".join(answers) + "\n}\n")


def use(machine, version):
    profile_file = machine.root / "profiles.json"
    for documents in ([PROFILE | {"description": "A first draft."}], [PROFILE, TRIAL]):
        profile_file.write_text(json.dumps(documents))
        machine.run("profile", "import", profile_file)
    profile_file.write_text(machine.run("profile", "export"))
    for arguments in ("create ci", "create gone", "revoke gone"):
        machine.run("token", *arguments.split())

    for key in ("mid-task", "proven", "unproven", "waiting"):
        machine.prompt(key, FIX)
        machine.shell(key, "pytest -q", "1 failed, 5 passed in 0.41s", 1)
        machine.edit(key)
    machine.shell("mid-task", "pytest -q | head -1", "......")
    machine.shell("proven", "pytest -q", "6 passed in 0.39s")
    for key in ("proven", "unproven"):
        machine.stop(key)
    machine.call("/api/sessions/proven/outcome", {"success": True})
    machine.call("/api/set_mode", {"session": "waiting", "profile": "build", "reason": "One line."})
    machine.call("/api/set_mode", {"session": "held-out", "profile": "trial"})
    machine.shell("held-out", "pytest -q | head -1", "......")
    fill_in_the_console(machine)
    leave_in_mid_task(machine)
    if version != "0.1.0":
        use_what_came_with_0_2_0(machine)

    (machine.home / "agents.json").write_text(AGENTS)
    machine.run("run", "Say hello.", "--agent", "echo", "--kind", "explore", "--detach")
    while json.loads(machine.run("threads", "--json"))["state"] != "done":
        time.sleep(0.2)
    for engine in ENGINES:
        machine.run("connect", engine)
        machine.run("connect", engine, "--project", cwd=machine.root / "project")
    (machine.root / "condensate.service").write_text(machine.run("service"))
    keep_answers(machine)


def dump(machine):
    with closing(sqlite3.connect(machine.database)) as database:
        with database:
            database.execute("UPDATE django_session SET session_key = ?", [COOKIE])
        machine.run("backup", machine.root / "backup.gz")
        (machine.root / "database.sql").write_text("\n".join(database.iterdump()) + "\n")


def keep(machine, target):
    shutil.rmtree(target, ignore_errors=True)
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
                use(machine, version)
            finally:
                for path in machine.root.rglob("*"):
                    if path.is_socket():
                        subprocess.run(["tmux", "-S", path, "kill-server"])
        dump(machine)
        keep(machine, Path(__file__).parent / version / "stored")


if __name__ == "__main__":
    main(*sys.argv[1:])
