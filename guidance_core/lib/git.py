"""The one place that starts git.

The hook forwarder shares it, so it imports only the standard library and runs on Python 3.8.
"""

from __future__ import annotations

import os
import subprocess

# Git sets these for its hooks, and they would turn a command on another repository.
_POINTERS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
)


def environment() -> dict[str, str]:
    """For git, and for any command that may start it."""
    return {name: value for name, value in os.environ.items() if name not in _POINTERS}


def run_git(
    folder: str | os.PathLike[str],
    *arguments: str,
    fed: bytes = b"",
    env: dict[str, str] | None = None,
    seconds: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """The caller words a failure. Raises FileNotFoundError if there is no git."""
    return subprocess.run(
        ["git", "-C", folder, *arguments],
        input=fed,
        capture_output=True,
        # A command that only reads must not take the index's lock from the user.
        env={**environment(), "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
        timeout=seconds,
    )


def is_versioned(path: os.PathLike[str]) -> bool:
    """Whether git tracks the file, or would, wherever its links lead. It need not exist yet."""
    folder = file = os.path.realpath(path)
    while not os.path.isdir(folder):  # noqa: PTH112
        folder = os.path.dirname(folder)  # noqa: PTH120
    try:
        # 0 is for a file that is ignored, and 128 for one in no repository.
        return run_git(folder, "-c", "core.fsmonitor=false", "check-ignore", file).returncode == 1
    except FileNotFoundError:
        return False
