"""Look at the work tree, and say which files have changed since the session's last look.

Git lists the files whose times differ from an index of our own, and we read only those. It runs in
a repository of ours, so no setting of the user's starts a program, and nothing there is written.
A session's folder in the home has:

    git/      that repository, which `pinning` makes
    seen      each listed file's times, its version, and its version in the index
    journal   the version that each change replaced. A task's base is put together from these
    kept/     the content of those versions, where git may not have it
    turn      its times: the last look, and until when the session may be at work

It is on the path of every shell command, so it imports only what is built in.
"""

import _json
import _thread
import marshal
import posix
import time

try:
    from _sha1 import sha1  # type: ignore[import-not-found]
except ImportError:
    from hashlib import sha1

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

    # Its times and size, its mode, its version, and its version in the index. "" is no file.
    Seen = tuple[Any, str, str, str]

FIELD = "condensate_tree"
SECONDS, FIRST_SECONDS = 1.0, 2.5
# After a look that took too long.
RESTING_SECONDS = 300
MOST_CHANGES = 200
_MOST_KEPT_BYTES, _MOST_KEPT_FILES = 1_000_000, 2000
_MOST_READ_BYTES = 8_000_000
# A turn that never ends is not taken to go on for longer.
_TURN_SECONDS = 600
_FILE, _LINK, _KIND = 0o100000, 0o120000, 0o170000
_STALE = ("diff-files", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_NO_FILE = (None, "", "", "")


class TooSlow(Exception):
    pass


class _Parsing:
    """What the scanner asks of a decoder. `json` itself takes longer to import than a look."""

    strict, object_hook, object_pairs_hook = False, None, None
    parse_float = parse_int = parse_constant = str


def parse(body: bytes) -> "Any":
    return _json.make_scanner(_Parsing)(body.decode(errors="replace").strip(), 0)[0]  # type: ignore[arg-type]


def dump(value: "Any") -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{dump(key)}:{dump(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dump, value)) + "]"
    return _json.encode_basestring_ascii(value) if isinstance(value, str) else str(value).lower()


def name_for(text: str) -> str:
    return str(sha1(text.encode(errors="surrogateescape")).hexdigest()[:16])


def root_of(folder: str) -> str:
    while folder.startswith("/"):
        if posix.access(f"{folder}/.git", 0):
            return folder
        folder = folder.rpartition("/")[0]
    return ""


def read(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read()


def replace(path: str, content: bytes) -> None:
    with open(draft := f"{path}.{posix.getpid()}", "wb") as file:  # noqa: PTH123
        file.write(content)
    posix.rename(draft, path)


class Look:
    """Raises TooSlow, or OSError. `settle` it once the server has its `facts`."""

    def __init__(
        self, root: str, home: str, session: str, engine: str, pinning: "Callable[[], Any]"
    ) -> None:
        self.root, self._beside = root, f"{home}/trees/{name_for(root)}"
        # One engine may run another's hooks too. Each look is news only once, so they keep apart.
        self._session = name_for(session)
        self.folder = f"{self._beside}/{self._session}-{engine}"
        self.facts: dict[str, Any] = {"root": root}
        self._ages: dict[str, float] = {}
        self._pinning, self._now = pinning, time.time()

    def take(self, *, is_stop: bool) -> None:
        is_first = not posix.access(f"{self.folder}/seen", 0)
        if _modified_at(f"{self._beside}/slow") > self._now - RESTING_SECONDS:
            raise TooSlow
        if is_first:
            self._pinning().pin(self.root, self.folder, FIRST_SECONDS)
        self._ends_at = time.monotonic() + (FIRST_SECONDS if is_first else SECONDS)
        store, self._before = (f"{self._now}", {}) if is_first else self._load()
        try:
            self._after = self._versions()
        except TooSlow:
            replace(f"{self._beside}/slow", b"")
            raise
        self.facts.update(store=store, first=is_first, shared=self._is_shared(is_stop))
        self.facts["changes"] = [] if is_first else self._changes()

    def settle(self) -> None:
        content = marshal.dumps((self.facts["store"], self._after))
        if self.facts["first"]:
            replace(f"{self.folder}/seen", content)
        elif self._after != self._before:
            # To replace or shorten a file makes ext4 write it out. What trails is never read.
            with self._seen() as file:
                file.write(content)

    def _load(self) -> "tuple[str, dict[str, Seen]]":
        with self._seen() as file:
            store, seen = marshal.loads(file.read())
        return store, seen

    def _seen(self) -> "BinaryIO":
        """Locked, since parallel commands end together."""
        file = open(f"{self.folder}/seen", "r+b", buffering=0)  # noqa: PTH123, SIM115
        posix.lockf(file.fileno(), posix.F_LOCK, 0)
        return file

    def _is_shared(self, is_stop: bool) -> bool:
        """Whether another session may have worked in this folder since our last look."""
        own = f"{self.folder}/turn"
        last_look = posix.stat(own).st_atime
        posix.utime(own, (self._now, self._now + (0 if is_stop else _TURN_SECONDS)))
        others = (
            name for name in posix.listdir(self._beside) if not name.startswith(self._session)
        )
        return any(_modified_at(f"{self._beside}/{name}/turn") > last_look for name in others)

    def _versions(self) -> "dict[str, Seen]":
        stale, untracked = self._git(_STALE, _UNTRACKED)
        # A name with a last slash is another repository.
        listed = {path: ("", "") for path in untracked if not path.endswith("/")}
        for place in range(0, len(stale) - 1, 2):
            mode, _, version, *_ = stale[place][1:].split()
            listed[stale[place + 1]] = (mode, version if version.strip("0") else "")
        self._indexed = listed
        self._keeps = len(listed) <= _MOST_KEPT_FILES
        found = {path: self._version(path, indexed) for path, (_, indexed) in listed.items()}
        for path, (_, mode, _, indexed) in self._before.items():
            if indexed and path not in found:
                found[path] = (None, mode, indexed, indexed)
        return found

    def _version(self, path: str, indexed: str) -> "Seen":
        if time.monotonic() > self._ends_at:
            raise TooSlow
        file, before = f"{self.root}/{path}", self._before.get(path, _NO_FILE)
        try:
            found = posix.lstat(file)
            kind = found.st_mode & _KIND
            times = (found.st_ctime_ns, found.st_mtime_ns, found.st_size)
            self._ages[path] = self._now - found.st_ctime
            # A file may be written twice within one tick of its clock.
            if times == before[0] and self._ages[path] > 2:
                return before
            mode = "120000" if kind == _LINK else "100755" if found.st_mode & 0o100 else "100644"
            if kind not in (_FILE, _LINK):
                return (None, "", "", indexed)
            if found.st_size > _MOST_READ_BYTES:
                return (times, mode, f"{found.st_size}-{found.st_mtime_ns}", indexed)
            content = posix.readlink(_bytes(file)) if kind == _LINK else read(file)
        except OSError:
            return (None, "", "", indexed)
        hasher = __import__("hashlib").sha256 if len(indexed) > 40 else sha1
        version = hasher(b"blob %d\0%s" % (len(content), content)).hexdigest()
        is_new = version not in (indexed, before[2])
        kept = f"{self.folder}/kept/{version}"
        if (
            is_new
            and self._keeps
            and len(content) <= _MOST_KEPT_BYTES
            and not posix.access(kept, 0)
        ):
            replace(kept, content)
        return (times, mode, version, indexed)

    def _changes(self) -> "list[dict[str, object]]":
        """Also of a file that was written and is as it was, which shows that we can see it."""
        changes: list[dict[str, object]] = []
        replaced = []
        for path in {**self._before, **self._after}:
            after = self._after.get(path, _NO_FILE)
            mode, indexed = self._indexed.get(path, ("", ""))
            before = self._before.get(path) or ((), mode, indexed, indexed)
            if before[2] != after[2] or (after[0] and before[0] != after[0]):
                age = round(self._ages.get(path, 0), 3)
                changes.append({"path": path, "was": before[2], "now": after[2], "age": age})
                changes[-1]["committed"] = after[3]
                replaced.append([(path, before[1], before[2])])
        if len(changes) > MOST_CHANGES:
            # Those that differ come first, and one change with no path stands for the rest.
            pairs = [pair for pair in zip(changes, replaced) if pair[0]["was"] != pair[0]["now"]]  # noqa: B905
            changes, replaced = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        if rest := changes[MOST_CHANGES:]:
            was, now = (name_for(dump([one[key] for one in rest])) for key in ("was", "now"))
            changes[MOST_CHANGES:] = [{"path": "", "was": was, "now": now, "committed": was}]
            replaced[MOST_CHANGES:] = [[files[0] for files in replaced[MOST_CHANGES:]]]
        if changes:
            with open(f"{self.folder}/journal", "ab", buffering=0) as journal:  # noqa: PTH123
                for change, files in zip(changes, replaced):  # noqa: B905 (Python 3.8)
                    size = journal.write(marshal.dumps(files))
                    change["entry"] = journal.tell() - size
        return changes

    def _git(self, *commands: "tuple[str, ...]") -> "list[list[str]]":
        """Side by side, they take no longer than `git status`."""
        env = {name: value for name, value in posix.environ.items() if name[:4] != b"GIT_"}
        env[b"GIT_DIR"], env[b"GIT_OPTIONAL_LOCKS"] = _bytes(f"{self.folder}/git"), b"0"
        env[b"GIT_WORK_TREE"] = _bytes(self.root)
        pipes = {}
        for command in commands:
            reading, writing = posix.pipe()
            words = ["git", "-C", self.root, *command]
            output = [
                (posix.POSIX_SPAWN_DUP2, writing, 1),
                (posix.POSIX_SPAWN_OPEN, 2, "/dev/null", 1, 0),
            ]
            pipes[posix.posix_spawnp("git", words, env, file_actions=output)] = reading
            posix.close(writing)
        running = set(pipes)
        _thread.start_new_thread(self._end_in_time, (running,))
        listings, statuses = [], []
        for pid, reading in pipes.items():
            with open(reading, "rb") as pipe:  # noqa: PTH123
                listings.append(pipe.read().decode(errors="surrogateescape").split("\0")[:-1])
            running.remove(pid)
            statuses.append(posix.waitpid(pid, 0)[1])
        if time.monotonic() > self._ends_at:
            raise TooSlow
        if any(statuses):
            raise OSError
        return listings

    def _end_in_time(self, running: "set[int]") -> None:
        time.sleep(max(0, self._ends_at - time.monotonic()))
        for pid in list(running):
            posix.kill(pid, 9)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _modified_at(path: str) -> float:
    try:
        return posix.stat(path).st_mtime
    except OSError:
        return 0
