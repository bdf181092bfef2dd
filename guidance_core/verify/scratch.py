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
from guidance_core.verify.git import GitFailed, git

_CACHE_SECONDS = 7 * 24 * 3600
# The index of about 1,000 files. A smaller copy is quick to make again.
_LARGE_INDEX_BYTES = 100_000


@dataclass(frozen=True)
class Scratch:
    folder: Path
    # Outlives the run: the base's results, what a compiler has built, and a large copy's files.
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
            with suppress(FileNotFoundError):
                (scratch.cache / "tree").rename(scratch.folder / "tree")
            try:
                yield scratch
                _keep_a_large_copy(scratch)
            except Refused as error:
                if not isinstance(error, GitFailed):
                    _keep_a_large_copy(scratch)
                raise
            finally:
                _clear(lock)
            return


def _keep_a_large_copy(scratch: Scratch) -> None:
    """Writing and deleting its files is most of a run's work. The next writes only what differs.

    Only the tracked files stay, with the index by which git knows them.
    """
    for index in scratch.folder.glob("tree/*/.git/index"):
        own, root = index.parents[:2]
        # `git clean` does not enter a submodule.
        if index.stat().st_size < _LARGE_INDEX_BYTES or (root / ".gitmodules").exists():
            return
        with suppress(GitFailed, OSError):
            git(root, f"--git-dir={own}", f"--work-tree={root}", "clean", "-ffdxq")
            moved = own.rename(scratch.folder / "git")
            own.mkdir()
            (moved / "index").rename(index)
            (scratch.cache / "tree").mkdir()
            root.rename(scratch.cache / "tree" / root.name)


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
