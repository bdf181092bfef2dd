"""A person's leave to run a project's commands at a stop, outside the agent's sandbox.

It is kept in the home, by the path of the clone's git folder, which its worktrees share.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private


@dataclass(frozen=True)
class Leave:
    home: Path
    clone: Path

    def commands(self) -> list[str] | None:
        try:
            return None if self._is_in_clone() else list(json.loads(self._path().read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def give(self, commands: Collection[str]) -> None:
        self._write(self._path(), json.dumps(list(commands)))

    def revoke(self) -> bool:
        """Whether there was any. Whoever revokes it need not be told of `allow`."""
        had_any = self._path().exists()
        self._path().unlink(missing_ok=True)
        self._write(self.mention(), "")
        return had_any

    def mention(self, commands: Collection[str] = ()) -> Path:
        """It exists once the person has heard that `allow` would let these commands run."""
        return self._path("mentioned", *sorted(commands))

    @contextmanager
    def for_session(self, session: str) -> Iterator[None]:
        """Any command, while `run --verify` waits for that session."""
        self._write(self._path("session", session), "")
        try:
            yield
        finally:
            self._path("session", session).unlink(missing_ok=True)

    def is_given_to(self, session: str) -> bool:
        return self._path("session", session).exists() and not self._is_in_clone()

    def _is_in_clone(self) -> bool:
        """Then a commit could give leave. A clone of dotfiles has the user's whole home in it."""
        tree = self.clone.parent if self.clone.name == ".git" else self.clone
        return self.home.resolve().is_relative_to(tree) and tree != Path.home().resolve()

    def _write(self, path: Path, text: str) -> None:
        if self._is_in_clone():
            raise Refused("CONDENSATE_HOME is inside this repository, so it can keep no leave.")
        for folder in (self.home, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, text)

    def _path(self, *more: str) -> Path:
        key = b"\0".join(map(os.fsencode, (str(self.clone), *more)))
        return self.home / "allowed" / hashlib.sha256(key).hexdigest()[:32]
