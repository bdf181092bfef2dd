"""Run git for a thread's worktree."""

import os
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.git import run_git


class Failed(Refused):
    pass


def run(folder: str | Path, *arguments: str, stdin: str = "", index: str = "") -> str:
    env = {"GIT_INDEX_FILE": index} if index else {}
    try:
        result = run_git(folder, *arguments, fed=os.fsencode(stdin), env=env)
    except FileNotFoundError:
        raise Refused("A worktree needs git. Install it, and try again.") from None
    if result.returncode:
        said = os.fsdecode(result.stderr).strip().replace("fatal: ", "")
        raise Failed(f"In {folder}, git says: {said}")
    return os.fsdecode(result.stdout).rstrip("\n")


def ask(folder: str | Path, *arguments: str) -> str:
    """Empty where git has no answer."""
    try:
        return run(folder, *arguments)
    except Failed:
        return ""


def records(output: str) -> list[str]:
    return list(filter(None, output.split("\0")))


def own_folder(checkout: Path) -> Path | None:
    """Where git keeps a worktree's or submodule's HEAD. None if the link to it is broken."""
    if not (checkout / ".git").is_file():
        return None
    found = ask(checkout, "--git-dir=.git", "rev-parse", "--absolute-git-dir")
    return Path(found) if found else None
