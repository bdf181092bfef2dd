"""The user's repository. Nothing here writes to it."""

import errno
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from guidance_core.lib.errors import Refused
from guidance_core.lib.git import run_git
from guidance_core.lib.text import one_line

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_DEEPEN = "Run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`."


class GitFailed(Refused):
    pass


def git(folder: Path, *arguments: str, fed: str = "", env: Mapping[str, str] = {}) -> str:
    try:
        done = run_git(folder, *arguments, fed=os.fsencode(fed), env={"LC_ALL": "C", **env})
    except FileNotFoundError:
        raise Refused("git is not on PATH. Install it.") from None
    if done.returncode and os.strerror(errno.ENOSPC) in os.fsdecode(done.stderr):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if done.returncode:
        raise GitFailed(f"git failed: {one_line(os.fsdecode(done.stderr).strip())}")
    return os.fsdecode(done.stdout)


@dataclass(frozen=True)
class Repository:
    root: Path
    git_folder: Path
    # Differs from `git_folder` in a linked worktree.
    common_folder: Path
    head: str

    @classmethod
    def at(cls, folder: Path) -> Self:
        asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
        root, git_folder, common_folder = _places(folder, *asked)
        if not (head := _commit(root, "HEAD")):
            raise Refused(
                "This repository has no commits. Commit the code as it was, then change it."
            )
        for name, work in _UNDER_WAY.items():
            if (git_folder / name).exists():
                raise Refused(f"A {work} is in progress. Finish it, or run `git {work} --abort`.")
        if git(root, "ls-files", "--unmerged"):
            raise Refused("Some files have conflicts. Resolve them, and `git add` them.")
        return cls(root, git_folder, common_folder, head)

    def merge_base(self, base: str | None) -> str:
        names = _MAIN_BRANCHES if base is None else (base,)
        tips = [commit for name in names if (commit := _commit(self.root, name))]
        is_shallow = (self.common_folder / "shallow").exists()
        if base is None and is_shallow and set(tips) <= {self.head} and self._is_clean():
            raise Refused(f"This shallow clone lacks the commits before the change. {_DEEPEN}")
        if not tips and base is None:
            raise Refused("There is no branch named main or master. Name the base with --base.")
        if not tips:
            advice = (
                f"This clone is shallow. {_DEEPEN}" if is_shallow else "Fetch it, or name another."
            )
            raise Refused(f"The base `{one_line(base or '')}` is no known commit. {advice}")
        try:
            # With several tips, this is the latest commit that any of them shares.
            return git(self.root, "merge-base", self.head, *tips).strip()
        except GitFailed:
            if is_shallow:
                raise Refused(f"This shallow clone lacks the merge base. {_DEEPEN}") from None
            raise Refused(
                "The base shares no history with HEAD. Name another with --base."
            ) from None

    def other_checkouts(self) -> list[Path]:
        rows = git(self.root, "worktree", "list", "--porcelain").splitlines()
        listed = (row.removeprefix("worktree ") for row in rows if row.startswith("worktree "))
        found = (Path(os.path.realpath(path)) for path in listed)
        return [path for path in found if path not in (self.root, self.common_folder)]

    def _is_clean(self) -> bool:
        return not git(self.root, "status", "--porcelain")


def root_of(folder: Path) -> Path:
    return _places(folder, "--show-toplevel")[0]


def clone_of(folder: Path) -> Path:
    """The git folder that a clone shares with its worktrees."""
    return _places(folder, "--git-common-dir")[0].resolve()


def _places(folder: Path, *asked: str) -> list[Path]:
    try:
        found = git(folder, "rev-parse", "--path-format=absolute", *asked)
    except GitFailed as error:
        if "not a git repository" not in str(error):
            raise
        raise Refused(
            "This folder is not in a git repository. Run it in the project's, or `git init`."
        ) from None
    return list(map(Path, found.splitlines()))


def _commit(root: Path, name: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except GitFailed:
        return ""
