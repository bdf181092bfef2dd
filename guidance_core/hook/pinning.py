"""Make the repository in which `tree` looks: the user's index, and none of their programs.

It comes once in a session. The plugin loads it outside its package, on any Python from 3.8.
"""

from __future__ import annotations

import contextlib
import os
import shutil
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

# Holds the path of the clone's own git folder, which its worktrees share.
CLONE = "clone"
_KEPT_SECONDS = 3 * 24 * 3600
_COPIED = r"^(core\.(ignorecase|precomposeunicode|excludesfile|symlinks|filemode|autocrlf|eol)|extensions\.objectformat)$"  # noqa: E501
_SETTINGS = """[core]
repositoryformatversion = 1
fsmonitor = false
untrackedCache = false
splitIndex = false
hooksPath = /dev/null
"""
# Some projects never tell git to ignore these.
_NEVER_CODE = b"\nnode_modules/\n.venv/\n__pycache__/\n.pytest_cache/\n"


def pin(root: str, session_folder: str, seconds: float) -> None:
    """Raises OSError if git will not read the repository."""
    folder = Path(session_folder)
    places = _git(root, seconds, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
    own, common = (Path(root, place).resolve() for place in places)
    trees = folder.parents[1]
    for private in (trees.parent, trees):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    _prune(trees)
    ours = folder / "git"
    for name in ("git/objects/info", "git/refs", "git/info", "kept"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "turn").touch()
    (folder / CLONE).write_bytes(bytes(common))
    (ours / "HEAD").write_text("ref: refs/heads/none\n")
    (ours / "objects/info/alternates").write_bytes(bytes(common / "objects"))
    (ours / "info/attributes").write_text("* -filter\n")
    excluded = common / "info/exclude"
    theirs = excluded.read_bytes() if excluded.is_file() else b""
    (ours / "info/exclude").write_bytes(theirs + _NEVER_CODE)
    (ours / "config").write_bytes(os.fsencode(_SETTINGS + _copied_settings(root, seconds)))
    for index in (*own.glob("index"), *own.glob("sharedindex.*")):
        shutil.copy2(index, ours / index.name)
    if (ours / "index").exists():
        _refresh(root, ours, seconds)


def _refresh(root: str, ours: Path, seconds: float) -> None:
    """Git goes by whole seconds. In the index's own, it reads files, and misses a rewrite."""
    written = int((ours / "index").stat().st_mtime)
    time.sleep(min(1.02, max(0, written + 1.02 - time.time())))
    env = {"GIT_DIR": str(ours), "GIT_WORK_TREE": root}
    words = ("-q", "--unmerged", "--ignore-submodules", "--force-write-index", "--refresh")
    # Another hook of this session may be at it.
    with contextlib.suppress(OSError):
        _git(root, seconds, "update-index", *words, env=env)


def _copied_settings(root: str, seconds: float) -> str:
    lines = []
    with contextlib.suppress(OSError):
        for row in _git(root, seconds, "config", "--local", "--get-regexp", _COPIED).splitlines():
            name, _, value = row.partition(" ")
            quoted = value.replace("\\", "\\\\").replace('"', '\\"') or "true"
            lines.append('[{}]\n{} = "{}"\n'.format(*name.split("."), quoted))
    return "".join(lines)


def _git(root: str, seconds: float, *arguments: str, env: dict[str, str] | None = None) -> str:
    try:
        done = run_git(root, *arguments, env=env, seconds=seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    if done.returncode:
        raise OSError
    return os.fsdecode(done.stdout)


def _prune(trees: Path) -> None:
    for turn in trees.glob("*/*/turn"):
        with contextlib.suppress(OSError):
            if turn.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(turn.parent)
                turn.parents[1].rmdir()
