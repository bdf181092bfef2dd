"""Run git for a thread's worktree."""

import os
import subprocess
from pathlib import Path

from guidance_core.lib.errors import Refused

# Git sets these for its hooks, and they would turn a command on another checkout.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Failed(Refused):
    pass


def run(folder: str | Path, *arguments: str, stdin: str = "", index: str = "") -> str:
    env = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    try:
        result = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=os.fsencode(stdin),
            capture_output=True,
            env=env | {"GIT_OPTIONAL_LOCKS": "0"} | ({"GIT_INDEX_FILE": index} if index else {}),
        )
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
