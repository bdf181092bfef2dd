"""A git worktree of a thread's own, on a branch of its own."""

import contextlib
import subprocess
from pathlib import Path

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from host_app.threads import Thread


def create(thread: Thread) -> None:
    """Move the thread into a new worktree, at the same place within the repository."""
    inner = _git(thread.cwd, "rev-parse", "--show-prefix")
    path = home.home() / "worktrees" / thread.id
    # Set first: when a checkout hook fails, git fails too, and leaves the worktree.
    thread.worktree = str(path)
    _git(thread.cwd, "worktree", "add", "-b", _branch(thread), thread.worktree)
    thread.cwd = str(path / inner)
    # A folder with no tracked file is not in the checkout.
    Path(thread.cwd).mkdir(parents=True, exist_ok=True)


def remove(thread: Thread) -> None:
    """Refuses while the worktree holds work that exists nowhere else. Its commits stay."""
    path = thread.worktree
    if not path or not Path(path).exists():
        return
    if _git(path, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"):
        raise Refused(f"The worktree {path} has uncommitted changes. Commit or discard them first.")
    if not _git(path, "for-each-ref", "--contains", "HEAD", "--count=1"):
        raise Refused(f"The worktree {path} has commits on no branch. Give them a branch first.")
    repository = _git(path, "rev-parse", "--path-format=absolute", "--git-common-dir")
    _git(repository, "worktree", "remove", path)
    # -d leaves a branch that has commits of its own.
    with contextlib.suppress(Refused):
        _git(repository, "branch", "-d", _branch(thread))


def _branch(thread: Thread) -> str:
    return f"condensate/{thread.id}"


def _git(folder: str, *arguments: str) -> str:
    try:
        result = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, errors="surrogateescape"
        )
    except FileNotFoundError:
        raise Refused("A worktree needs git. Install it, and try again.") from None
    if result.returncode:
        raise Refused(f"git {arguments[0]} failed in {folder}: {result.stderr.strip()}")
    return result.stdout.rstrip("\n")
