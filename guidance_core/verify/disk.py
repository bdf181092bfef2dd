"""Small acts on files, none of which follows a link or writes into a file that exists."""

import ctypes
import fcntl
import os
import shutil
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# `fcntl` names it from Python 3.12.
_FICLONE = 0x40049409


def clone(source: str | Path, target: str | Path) -> None:
    """Copy a file with its mode and times. Where it can, the disk shares the blocks."""
    if not _share_blocks(source, target):
        shutil.copyfile(source, target)
    found = os.stat(source)
    os.chmod(target, stat.S_IMODE(found.st_mode) & 0o777)
    os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))


def remove(path: str | Path) -> None:
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return
    if not is_folder:
        os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        # A test has left a read-only folder. `chmod -R` follows no link.
        subprocess.run(["chmod", "-R", "u+rwX", path], check=False, capture_output=True)
        shutil.rmtree(path)


def make_folder(path: Path) -> None:
    """A test may have left a file or a link in its place."""
    if path.is_symlink() or not path.is_dir():
        remove(path)
        path.mkdir(parents=True)


def next_tick(marker: Path) -> int:
    """Touch `marker` until its ctime is later than that of all that was written before."""
    marker.touch()
    before = marker.stat().st_ctime_ns
    while True:
        marker.touch()
        if (now := marker.stat().st_ctime_ns) > before:
            return now
        time.sleep(0.001)


def _share_blocks(source: str | Path, target: str | Path) -> bool:
    if sys.platform == "darwin":
        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    with (
        open(source, "rb", buffering=0) as old,
        open(target, "xb", buffering=0) as new,
        suppress(OSError),
    ):
        fcntl.ioctl(new, _FICLONE, old.fileno())
        return True
    return False
