"""Small acts on files, none of which follows a link or writes into a file that exists."""

import ctypes
import fcntl
import os
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

# `fcntl` names it from Python 3.12.
_FICLONE = 0x40049409
_LONGEST_LISTING = 1_000_000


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


def next_tick(marker: Path) -> None:
    """Touch `marker` until its ctime is later than that of all that was written before.

    Its mtime is left a tick behind, so that `find -cnewer` sees all that is written from now on.
    """
    marker.touch()
    before = marker.stat().st_ctime_ns
    while True:
        os.utime(marker, ns=(before, before))
        if marker.stat().st_ctime_ns > before:
            return
        time.sleep(0.001)


def touched(paths: Collection[Path], marker: Path) -> set[str] | None:
    """What has changed under `paths` since `next_tick`, with the folders above. None if unknown.

    `find` is three times as quick as a walk of our own. Other systems' may go by whole seconds.
    """
    if sys.platform != "linux" or not paths:
        return None
    command: list[str | Path] = ["find", *paths, "-cnewer", marker, "-print0"]
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as find:
            listed = find.stdout.read(_LONGEST_LISTING) if find.stdout else b""
    except OSError:
        return None
    if find.returncode or len(listed) == _LONGEST_LISTING:
        return None
    found = set()
    for path in os.fsdecode(listed).split("\0"):
        above = path
        while above and above not in found:
            found.add(above)
            above = above.rpartition("/")[0]
    return found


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
