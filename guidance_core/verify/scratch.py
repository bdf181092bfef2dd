"""A private folder for one run. What a killed run leaves is cleared by the next."""

import errno
import fcntl
import hashlib
import itertools
import os
import shutil
import sqlite3
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify import disk
from guidance_core.verify.git import GitFailed

_CACHE_SECONDS = 7 * 24 * 3600
# With less than this left, a test that failed may have failed for want of room.
_LEAST_FREE_BYTES = 1_000_000


@dataclass(frozen=True)
class Scratch:
    folder: Path
    # Outlives the run: the base's results, what a compiler has built, and the copy's files.
    cache: Path


@contextmanager
def scratch_for(project: Path) -> Iterator[Scratch]:
    try:
        with _slot(project) as scratch:
            with suppress(FileNotFoundError):
                (scratch.cache / "kept").rename(scratch.folder / "kept")
            try:
                yield scratch
            except (Refused, KeyboardInterrupt) as error:
                if isinstance(error, GitFailed):
                    # Git does not always say why it could not write.
                    check_room(scratch.folder)
                else:
                    _keep_the_copy(scratch)
                raise
            _keep_the_copy(scratch)
    except (OSError, sqlite3.OperationalError) as error:
        if not _is_disk_full(error):
            raise
        raise Refused(
            f"The disk that holds {tempfile.gettempdir()} is full, and the tests run in a copy of "
            "the project there. Free some space, or set TMPDIR to a folder on a larger disk."
        ) from None


def check_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _is_disk_full(error: OSError | sqlite3.OperationalError) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return error.sqlite_errorcode == sqlite3.SQLITE_FULL


@contextmanager
def _slot(project: Path) -> Iterator[Scratch]:
    top = _top_folder(project)
    name = _name_of(project)
    for lock in top.glob("*.lock"):
        with _holding(lock) as is_free:
            if is_free:
                _clear(lock)
    # A project gets the same path each time, since compilers key their caches by it.
    for slot in itertools.count():
        lock = top / f"{name}-{slot}.lock"
        with _holding(lock) as is_free:
            if not is_free:
                continue
            scratch = Scratch(lock.with_suffix(""), lock.with_suffix(".cache"))
            _clear(lock)
            try:
                scratch.folder.mkdir()
                scratch.cache.mkdir(exist_ok=True)
                (scratch.cache / "project").write_bytes(bytes(project))
                os.utime(scratch.cache)
                yield scratch
            finally:
                _clear(lock)
            return


def beside_the_copy(project: Path, kind: str) -> Path:
    return _top_folder(project) / f"{_name_of(project)}.{kind}"


def _name_of(project: Path) -> str:
    return hashlib.sha256(os.fsencode(project)).hexdigest()[:10]


def _keep_the_copy(scratch: Scratch) -> None:
    """Writing and deleting its files is most of a run's work. The next writes only what differs."""
    with suppress(OSError):
        (scratch.folder / "kept").rename(scratch.cache / "kept")


def _top_folder(project: Path) -> Path:
    # An agent's sandbox may write nowhere else.
    top = Path(tempfile.gettempdir()).resolve() / f"condensate-verify-{os.getuid()}"
    if top.is_relative_to(project):
        raise Refused(
            f"The folder for temporary files, {top.parent}, is inside the project, where the "
            "tests could harm it. Set TMPDIR to a folder outside."
        )
    top.mkdir(mode=0o700, exist_ok=True)
    found = top.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise Refused(f"{top} is not a private folder of yours. Remove it, or set TMPDIR.")
    return top


@contextmanager
def _holding(lock: Path) -> Iterator[bool]:
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def _clear(lock: Path) -> None:
    cache = lock.with_suffix(".cache")
    with suppress(OSError):
        disk.remove(lock.with_suffix(""))
    with suppress(OSError):
        # Agents' worktrees come and go, and each has a copy with its packages and secrets.
        is_old = cache.stat().st_mtime < time.time() - _CACHE_SECONDS
        if is_old or not Path(os.fsdecode((cache / "project").read_bytes())).exists():
            disk.remove(cache)
