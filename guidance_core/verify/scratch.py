"""A private folder for one run. What a killed run leaves is cleared by the next."""

import fcntl
import hashlib
import itertools
import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib.errors import Refused

_CACHE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Scratch:
    folder: Path
    # Outlives the run: the base's results, and what a compiler has built.
    cache: Path


@contextmanager
def scratch_for(project: Path) -> Iterator[Scratch]:
    top = _top_folder()
    name = hashlib.sha256(os.fsencode(project)).hexdigest()[:10]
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
            scratch.folder.mkdir()
            scratch.cache.mkdir(exist_ok=True)
            os.utime(scratch.cache)
            try:
                yield scratch
            finally:
                _clear(lock)
            return


def _top_folder() -> Path:
    # An agent's sandbox may write nowhere else.
    top = Path(tempfile.gettempdir()).resolve() / f"condensate-verify-{os.getuid()}"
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
    folders = [lock.with_suffix("")]
    with suppress(FileNotFoundError):
        if lock.with_suffix(".cache").stat().st_mtime < time.time() - _CACHE_SECONDS:
            folders.append(lock.with_suffix(".cache"))
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            # A test has left a read-only folder. `chmod -R` follows no link.
            subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)
            shutil.rmtree(folder, ignore_errors=True)
