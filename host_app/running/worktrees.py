"""A git worktree of a thread's own, on a branch of its own."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from host_app.running import git, losses
from host_app.threads import Thread


@dataclass(frozen=True)
class Work:
    # Empty on a detached HEAD.
    branch: str
    # Since the thread started, committed or not. Of what git ignores, only caches are left out.
    changed: list[str]


def create(thread: Thread) -> None:
    """Move the thread into a new worktree, at the same place within the repository."""
    try:
        inner = git.run(thread.cwd, "rev-parse", "--show-prefix")
    except git.Failed as error:
        if any((path / ".git").exists() for path in (Path(thread.cwd), *Path(thread.cwd).parents)):
            raise Refused(f"No worktree could be made. {error}") from None
        raise Refused(
            f"{thread.cwd} is not a git repository. Choose one, or start without a worktree."
        ) from None
    thread.forked_at = git.ask(thread.cwd, "rev-parse", "--verify", "HEAD")
    if not thread.forked_at:
        raise Refused(f"{thread.cwd} has no commit yet. Make one, or start without a worktree.")
    path = home.home() / "worktrees" / thread.id
    # Set first: when a checkout hook fails, git fails too, and leaves the worktree.
    thread.worktree = str(path)
    try:
        git.run(thread.cwd, "worktree", "add", "--quiet", "-b", _branch(thread), thread.worktree)
    except git.Failed as error:
        raise Refused(f"No worktree could be made. {error}") from None
    thread.cwd = str(path / inner)
    # A folder with no tracked file is not in the checkout.
    Path(thread.cwd).mkdir(parents=True, exist_ok=True)


def work(thread: Thread) -> Work | None:
    """None if it has no worktree that git can read."""
    path = thread.worktree
    if not (path and git.own_folder(Path(path))):
        return None
    edited = git.ask(path, "diff", "-z", "--name-only", thread.forked_at or "HEAD", "--")
    changed = sorted({*git.records(edited), *losses.new_files(Path(path))})
    return Work(git.ask(path, "branch", "--show-current"), changed)


def holds_work(thread: Thread) -> bool:
    return _exists(thread) and any(losses.find(Path(thread.worktree), _branch(thread)))


def remove(thread: Thread, *confirmed: str) -> str:
    """Return the branch if it is kept.

    Raises WouldLose, unless nothing would be lost or the code of that list is in `confirmed`.
    """
    if not _exists(thread):
        return _branch(thread) if thread.worktree else ""
    path = Path(thread.worktree)
    if found := list(losses.find(path, _branch(thread))):
        question = losses.WouldLose(thread.worktree, found)
        if question.code not in confirmed:
            raise question
    if not git.own_folder(path):
        shutil.rmtree(path)
        return _branch(thread)
    repository = git.run(path, "rev-parse", "--path-format=absolute", "--git-common-dir")
    # A single --force still spares a worktree that someone has locked.
    git.run(repository, "worktree", "remove", "--force", thread.worktree)
    # -d leaves a branch that has commits of its own.
    git.ask(repository, "branch", "-d", _branch(thread))
    return git.ask(repository, "branch", "--list", "--format=%(refname:short)", _branch(thread))


def _exists(thread: Thread) -> bool:
    return bool(thread.worktree) and Path(thread.worktree).exists()


def _branch(thread: Thread) -> str:
    return f"condensate/{thread.id}"
