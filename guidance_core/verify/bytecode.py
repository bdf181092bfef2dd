"""Keep Python's bytecode warm in the copy, and never stale.

Python knows a stale `.pyc` by its source's size and second, and two trees may share both. The
ctime, which no program can set, tells whether the source was written after it.
"""

import os
import re
from contextlib import suppress

from guidance_core.verify import disk

FOLDER = "__pycache__"
_COMPILED = re.compile(r"(.+?)\.[a-z]+-?\d+([.-].*)?\.pyc")


def prune(folder: str) -> None:
    """Leave in the folder's cache only what was compiled from its files as they are now."""
    cache = f"{folder}/{FOLDER}"
    if os.path.islink(cache) or not os.access(cache, os.R_OK | os.W_OK | os.X_OK):
        disk.remove(cache)
        return
    with suppress(NotADirectoryError), os.scandir(cache) as entries:
        for entry in entries:
            if not _is_fresh(entry, folder):
                disk.remove(entry.path)
    with suppress(OSError):
        os.rmdir(cache)


def seed(source: str, target: str) -> None:
    """Bring an installed package's bytecode, which is slow to make again."""
    with suppress(FileNotFoundError, FileExistsError, PermissionError, NotADirectoryError):
        entries = list(os.scandir(f"{source}/{FOLDER}"))
        os.mkdir(f"{target}/{FOLDER}")
        for entry in entries:
            # What pytest has rewritten keeps the path that it was compiled at.
            if entry.is_file(follow_symlinks=False) and "-pytest-" not in entry.name:
                disk.clone(entry.path, f"{target}/{FOLDER}/{entry.name}")


def _is_fresh(compiled: os.DirEntry[str], folder: str) -> bool:
    named = _COMPILED.fullmatch(compiled.name)
    if not named or not compiled.is_file(follow_symlinks=False):
        return False
    source = f"{folder}/{named[1]}.py"
    try:
        written = max(os.lstat(source).st_ctime_ns, os.stat(source).st_ctime_ns)
    except OSError:
        return False
    return written < compiled.stat().st_ctime_ns
