"""What a look at the work tree adds to an event, beside one `git status` of the same repository.

Before each event one file is rewritten, among 20 that differ from the commit.
"""

import os
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from statistics import median

from benchmarks.speed import commands, story
from benchmarks.speed.client import Invalid
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Server, scratch_environment, serving
from guidance_core.wiring.spec import QUIETLY

SIZES = (1000, 10_000, 100_000)
ROUNDS, CHANGED, FILES_IN_A_FOLDER = 30, 20, 20
_COMMIT = "git init -q; git add .; git -c user.name=A -c user.email=a@b.c -c gc.auto=0 commit -qm."


def measure(run: Run) -> None:
    with serving() as server:
        peers = commands.peers(server.folder / "peers") if run.has_peers else {}
        quietest = dict(list(peers.items())[:1])
        rows = [_among(run, server, run.scaled(size), quietest) for size in SIZES]
    table(("Files", "No tree, ms", "With a tree", "The look", "`git status`", *quietest), *rows)


def _among(
    run: Run, server: Server, size: int, peers: dict[str, commands.Command]
) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, f"part{n // FILES_IN_A_FOLDER}/module{n}.py") for n in range(size)]
        for file in files:
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"{story.SOURCE}# {file.name}\n")
        subprocess.run(_COMMIT, shell=True, check=True, cwd=name)
        # So that `git status` too has an index that is up to date, and reads no file.
        time.sleep(1.1)
        subprocess.run(["git", "status"], check=True, cwd=name, capture_output=True)
        os.sync()
        look = _look(server, name, f"among-{size}")
        status = replace(
            look, line=f"git -C {name} status --porcelain", bodies=repeat(b""), sign=b"M"
        )
        plain = replace(look, line=look.line.replace(f" look{QUIETLY}", QUIETLY))
        look.time()  # A session's first look copies the index.
        for file in files[:CHANGED]:
            file.write_text("CHANGED = True\n")
        times: dict[int, list[float]] = defaultdict(list)
        for number in range(run.scaled(ROUNDS)):
            files[0].write_text(f"ROUND = {number}\n")
            for place, command in enumerate((plain, look, status, *peers.values())):
                times[place].append(command.time())
        if not any((server.folder / "home/trees").glob("*/*/journal")) or server.faults():
            raise Invalid("The hook saw no change.")
    without, with_tree, *others = map(median, times.values())
    return size, without, with_tree, with_tree - without, *others


def _look(server: Server, folder: str, session: str) -> commands.Command:
    line = commands.wired(server, "claude", ".claude/settings.json", "PostToolUse")
    tool, given, result = story.shell("python -m pytest -q", story.PASSED)
    call = {"cwd": folder, "tool_name": tool, "tool_input": given, **result}
    events = (story.event(session, "PostToolUse", tool_use_id=f"call-{n}", **call) for n in count())
    return commands.Command(line, scratch_environment(server.folder), events, b"{")
