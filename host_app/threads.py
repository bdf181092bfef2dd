"""A thread's record. Each thread is a folder of private files on the host's own machine."""

import fcntl
import json
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from guidance_core.client import Client
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private

BRIEF = "brief.txt"
_ID = re.compile(r"t-[0-9a-f]{8}")


def root() -> Path:
    return home.home() / "threads"


@dataclass(kw_only=True)
class Thread:
    id: str = field(default_factory=lambda: f"t-{secrets.token_hex(4)}")
    # What the user called the agent's session, if anything.
    session_name: str = ""
    agent: str
    model: str = ""
    thinking: str = ""
    # The guidance profile to ask for. Empty leaves the caller's default.
    kind: str = ""
    # The server has answered `applied` or `pending`, so it is never asked again.
    assigned: bool = False
    # Its agent can run `condensate verify`, so the judge may offer that.
    can_verify: bool = False
    cwd: str
    # Where it started. They name it unless its session has an introduction.
    project: str = ""
    branch: str = ""
    worktree: str = ""
    # The commit at which its worktree was made.
    forked_at: str = ""
    # Its agent's entry takes no task.
    brief_unsent: bool = False
    # The commit that it started from, if its work is to be verified.
    base: str = ""
    # The condensate loop runs commands without asking.
    unattended: bool = False
    # How many heads stand above it.
    depth: int = 0
    # Empty for the local server's own, which are looked up each time.
    url: str = ""
    token: str = field(default="", repr=False)
    created_at: float = field(default_factory=time.time)

    @property
    def folder(self) -> Path:
        return root() / self.id

    @property
    def session(self) -> str:
        return self.session_name or self.id

    def place(self, project: str = "", branch: str = "") -> dict[str, str]:
        """Its session's project and branch if it has them, so that both go by one name."""
        if not project:
            project, branch = self.project, self.branch
        return {"project": project, "branch": branch}

    def client(self, timeout: float) -> Client:
        return Client(self.url or home.server_url(), self.token or home.client_token(), timeout)

    def save(self) -> None:
        self.write("thread.json", json.dumps(asdict(self)))

    def write(self, name: str, text: str) -> None:
        for folder in (home.home(), root(), self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(self.folder / name, text)

    def read(self, name: str) -> str:
        """Empty if there is no such file."""
        try:
            return (self.folder / name).read_bytes().decode(errors="surrogateescape")
        except FileNotFoundError:
            return ""

    def delete(self) -> None:
        shutil.rmtree(self.folder)


def find(thread_id: str) -> Thread:
    if not _ID.fullmatch(thread_id) or not (root() / thread_id / "thread.json").exists():
        raise Refused(f"There is no thread {thread_id[:40]!r}. `condensate threads` lists them.")
    path = root() / thread_id / "thread.json"
    try:
        stored = json.loads(path.read_bytes())
        return Thread(**{key: stored[key] for key in Thread.__dataclass_fields__ if key in stored})
    except (OSError, ValueError, TypeError) as error:
        raise Refused(f"{path} cannot be read ({error}). Mend it or delete its folder.") from None


def ids() -> list[str]:
    return sorted(path.parent.name for path in root().glob("t-*/thread.json"))


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Wait for a lock that the system releases if its holder is killed. Yields its descriptor."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
