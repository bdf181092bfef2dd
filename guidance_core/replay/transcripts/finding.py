"""Where the engines keep a user's transcripts."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from guidance_core.lib.home import expanded
from guidance_core.replay.transcripts import claude, codex

_ENDINGS = (".jsonl", ".traj", ".jsonl.gz", ".traj.gz", ".jsonl.zst")


def own_folders() -> list[Path]:
    claude_home = expanded("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    codex_home = expanded("CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex")
    return [claude_home / "projects", codex_home / "sessions", codex_home / "archived_sessions"]


def in_folder(folder: Path, since: float, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Transcripts written to since that time. A subagent's is read with its parent's."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(_ENDINGS)):
            try:
                status = path.stat()
            except OSError as error:
                on_error(error)
                continue
            # A session that was opened and closed leaves an empty file.
            is_wanted = status.st_mtime >= since and status.st_size > 0
            if is_wanted and not (claude.is_subagent_file(path) or codex.is_subagent_file(path)):
                yield path
