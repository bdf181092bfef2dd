"""Keep real copies of files that git does not hold, writing only what differs.

Each folder has a record of how its files looked, at the source and in the copy, when they were
last alike. The records are on disk, so memory grows with the largest folder alone.
"""

import hashlib
import marshal
import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from guidance_core.verify import bytecode, disk
from guidance_core.verify.redirects import Redirects

# For each ignored folder.
MOST_BYTES, MOST_FILES = 10 * 10**9, 1_000_000

# Only a folder's is negative, and holds its mode. At the source, a link's is its new text, and
# that of a file with paths in it is a digest.
Stamp = int | str | bytes
Stamps = dict[str, Stamp]

# Tools write the project's path into these. Poetry deletes what a RECORD names.
_SCRIPT_FOLDERS = ("/bin", "/.bin")
_HOLDS_PATHS = re.compile(
    r"pyvenv\.cfg|.*\.(pth|egg-link)|_+editable_.*\.py|direct_url\.json|RECORD|installed-files\.txt"
    r"|\.modules\.yaml|\.env.*"
)
_LARGEST_SCRIPT = 1_000_000
_CACHES_AMONG_PACKAGES = (".cache", ".vite", ".vite-temp", ".vitest")
_UNKNOWN = 0
_SECOND = 10**9


class TooLarge(Exception):
    pass


class Mirror:
    def __init__(self, records: sqlite3.Connection, redirects: Redirects) -> None:
        self._records, self._redirects = records, redirects
        self._left_out = set(map(str, redirects.other_checkouts))
        self._bytes = self._files = 0
        self._started = time.time_ns()

    def bring(self, source: Path, target: Path) -> None:
        """Make `target`, which has the same name, like `source`. Raises `TooLarge`."""
        self._bytes = self._files = 0
        try:
            if not os.path.lexists(target):
                self._measure(str(source.parent), source.name)
                self._bytes = self._files = 0
            self._sync(str(source.parent), str(target.parent), source.name, None, is_deep=True)
        except TooLarge:
            disk.remove(target)
            raise

    def restore(self, source: Path, target: Path, touched: set[str] | None) -> None:
        """Undo what tests did to `target`. If it is known what they touched, look only there."""
        self._sync(str(source.parent), str(target.parent), source.name, touched, is_deep=False)

    def _measure(self, folder: str, only: str = "") -> None:
        for name, found in self._listing(folder, only):
            self._count(found)
            if stat.S_ISDIR(found.st_mode):
                self._measure(f"{folder}/{name}")

    def _count(self, found: os.stat_result) -> None:
        self._bytes += found.st_size
        self._files += 1
        if self._bytes > MOST_BYTES or self._files > MOST_FILES:
            raise TooLarge

    def _sync(
        self, source: str, target: str, only: str, touched: set[str] | None, *, is_deep: bool
    ) -> None:
        key = os.fsencode(f"{target}\0{only}")
        row = self._records.execute("SELECT stamps FROM folders WHERE key = ?", (key,)).fetchone()
        record: tuple[Stamps, Stamps] = marshal.loads(row[0]) if row else ({}, {})
        sources, copies = record
        wanted = self._source_stamps(source, only) if is_deep else sources
        present = _copy_stamps(target, only)
        if wanted != sources or present != copies:
            alike = {
                name
                for name, stamp in wanted.items()
                if stamp == sources.get(name) and present.get(name, "") == copies.get(name)
            }
            wanted = self._mend(source, target, wanted, present, alike)
            if not only:
                bytecode.prune(target)
                if "/site-packages" in source:
                    bytecode.seed(source, target)
            stamps = marshal.dumps((wanted, _copy_stamps(target, only)))
            self._records.execute("REPLACE INTO folders VALUES (?, ?)", (key, stamps))
        for name, stamp in wanted.items():
            if type(stamp) is int and stamp < 0:
                # Moving a folder here leaves the times of what it holds as they were.
                known = touched if present.get(name, "") == copies.get(name) else None
                if known is None or f"{target}/{name}" in known:
                    self._sync(f"{source}/{name}", f"{target}/{name}", "", known, is_deep=is_deep)

    def _mend(
        self, source: str, target: str, wanted: Stamps, present: Stamps, alike: set[str]
    ) -> Stamps:
        for name in present.keys() - wanted.keys() - {bytecode.FOLDER}:
            disk.remove(f"{target}/{name}")
        mended = dict(wanted)
        for name in wanted.keys() - alike:
            stamp, path = wanted[name], f"{target}/{name}"
            is_folder = _is_folder(stamp)
            if name in present and not (is_folder and _is_folder(present[name])):
                disk.remove(path)
            if isinstance(stamp, str):
                os.symlink(stamp, path)
            elif isinstance(stamp, int) and is_folder:
                os.makedirs(path, exist_ok=True)
                os.chmod(path, stat.S_IMODE(-stamp) | stat.S_IRWXU)
            else:
                mended[name] = self._write(f"{source}/{name}", path, stamp)
        return mended

    def _write(self, source: str, target: str, stamp: Stamp) -> Stamp:
        """Return the stamp to remember."""
        try:
            found = os.lstat(source)
            if not stat.S_ISREG(found.st_mode):
                return _UNKNOWN
            if isinstance(stamp, bytes) and (content := self._redirected(source)):
                Path(target).write_bytes(content)
                os.chmod(target, found.st_mode & 0o777)
                return hashlib.sha256(content).digest()
            disk.clone(source, target)
        except (FileNotFoundError, PermissionError):
            return _UNKNOWN
        # A second write within one tick of the disk's clock would leave the same stamp.
        tick = _SECOND // 50 if found.st_ctime_ns % _SECOND else 2 * _SECOND
        return _UNKNOWN if found.st_ctime_ns > self._started - tick else _source_stamp(found)

    def _source_stamps(self, folder: str, only: str) -> Stamps:
        stamps: Stamps = {}
        holds_scripts = folder.endswith(_SCRIPT_FOLDERS)
        for name, found in self._listing(folder, only):
            self._count(found)
            if stat.S_ISREG(found.st_mode):
                stamps[name] = _source_stamp(found)
                if (
                    (holds_scripts or _HOLDS_PATHS.fullmatch(name))
                    and found.st_size <= _LARGEST_SCRIPT
                    and (content := self._redirected(f"{folder}/{name}"))
                ):
                    stamps[name] = hashlib.sha256(content).digest()
            elif stat.S_ISDIR(found.st_mode):
                if f"{folder}/{name}" not in self._left_out:
                    stamps[name] = -found.st_mode
            elif stat.S_ISLNK(found.st_mode):
                link = Path(folder, name)
                with suppress(FileNotFoundError):
                    stamps[name] = self._redirects.link(link, os.readlink(link))
        return stamps

    def _listing(self, folder: str, only: str) -> list[tuple[str, os.stat_result]]:
        # Another repository's `.git` may be a pointer into the user's.
        skipped: tuple[str, ...] = () if only else (".git", bytecode.FOLDER)
        if not only and folder.endswith("/node_modules"):
            skipped += _CACHES_AMONG_PACKAGES
        return [pair for pair in _entries(folder, only) if pair[0] not in skipped]

    def _redirected(self, file: str) -> bytes | None:
        """The file's text for the copy, if that differs."""
        try:
            content = Path(file).read_bytes()
        except OSError:
            return None
        moved = content if b"\0" in content else self._redirects.in_file(content)
        return None if moved == content else moved


@contextmanager
def mirror(records: Path, redirects: Redirects) -> Iterator[Mirror]:
    with closing(sqlite3.connect(records)) as connection, connection:
        # A lost record costs only a copy.
        connection.execute("PRAGMA synchronous = OFF")
        # Each look-up would otherwise take the file's lock anew.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("CREATE TABLE IF NOT EXISTS folders (key PRIMARY KEY, stamps)")
        yield Mirror(connection, redirects)


def _entries(folder: str, only: str) -> list[tuple[str, os.stat_result]]:
    """Other programs may be deleting the user's files meanwhile, and some are not ours to read."""
    entries = []
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        if only:
            return [(only, os.lstat(f"{folder}/{only}"))]
        # With a descriptor, the system need not look up the whole path for each file.
        opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in os.listdir(opened):
                try:
                    entries.append((name, os.lstat(name, dir_fd=opened)))
                except FileNotFoundError:
                    continue
        finally:
            os.close(opened)
    return entries


def _source_stamp(found: os.stat_result) -> int:
    return abs(hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)))


def _copy_stamps(folder: str, only: str) -> Stamps:
    # Python replaces bytecode and never edits it, so its folder's ctime speaks for all of it.
    return {
        name: -(found.st_ino << 16 | found.st_mode)
        if stat.S_ISDIR(found.st_mode) and name != bytecode.FOLDER
        else found.st_ctime_ns ^ found.st_ino
        for name, found in _entries(folder, only)
    }


def _is_folder(stamp: Stamp) -> bool:
    return isinstance(stamp, int) and stamp < 0
