"""What a client tells the server about the project at a session's start.

The plugin loads this outside its package, on any Python from 3.8.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

if __package__:
    from guidance_core.lib.git import run_git
else:
    # The plugin has its copy beside this file.
    sys.path.append(str(Path(__file__).parents[1] / "lib"))
    from git import run_git  # type: ignore[no-redef, import-not-found]

FIELD = "condensate_introduction"
# A file in the home, so that the choice holds for every engine and is never committed.
WITHHELD = "no-introduction"
PROJECT_FILE = ".condensate.toml"
MOST_BYTES = 16_384
MOST_SECONDS = 3
# A partial clone fetches what it lacks, by a command that its own settings may name.
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def field(folder: str, home: str) -> dict[str, dict[str, object]]:
    """What to add to the event."""
    return {FIELD: {} if Path(home, WITHHELD).exists() else gather(folder)}


def gather(folder: str) -> dict[str, object]:
    """As much as git tells in time, and whether there is a file that it did not give."""
    found: dict[str, object] = {}
    git, root = _Git(folder), Path(folder)
    with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
        places = git.text("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        root, own, common = (Path(folder, line).resolve() for line in places.split("\n"))
        found["project"] = root.name if own == common else _repository_name(common)
        if branch := git.text("symbolic-ref", "--quiet", "HEAD"):
            found["branch"] = branch.replace("refs/heads/", "", 1)
        if commit := git.text("rev-parse", "--quiet", "--verify", "HEAD"):
            found["commit"] = commit
            found.update(_project_file(git, commit))
    if not found.keys() & {"config", "config_too_large"} and os.path.lexists(root / PROJECT_FILE):
        found["config_unread"] = True
    return found


def _repository_name(common: Path) -> str:
    """Of a linked worktree, from `billing/.git`, `billing/.bare` or `billing.git`."""
    if common.name.startswith("."):
        return common.parent.name
    return common.stem if common.suffix == ".git" else common.name


def _project_file(git: _Git, commit: str) -> dict[str, object]:
    asked = f"{commit}:{PROJECT_FILE}\n".encode()
    blob, kind, size = git.run("cat-file", "--batch-check", "--follow-symlinks", fed=asked).split()
    if kind != b"blob":
        return {}
    if int(size) > MOST_BYTES:
        return {"config_too_large": True}
    return {"config": git.run("cat-file", "blob", blob.decode()).decode("utf-8-sig", "replace")}


class _Git:
    """Only plumbing that reads no index and applies no filter, so it runs no configured program."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._ends_at = time.monotonic() + MOST_SECONDS

    def run(self, *arguments: str, fed: bytes = b"") -> bytes:
        left = self._ends_at - time.monotonic()
        done = run_git(
            self._folder, "--no-replace-objects", *arguments, fed=fed, env=_NO_FETCH, seconds=left
        )
        return b"" if done.returncode else done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").rstrip("\r\n")
