"""Put together the tree that a task began with, from what the hook has kept (see `hook.tree`)."""

import marshal
import re
from collections.abc import Iterable
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify.copies import Copy, Entry
from guidance_core.verify.git import GitFailed


def base_of(copy: Copy, session_folder: Path, entries: Iterable[int]) -> str:
    """The files as they are, but those of these entries as they were. `HEAD` if it is that."""
    replaced: dict[str, Entry | None] = {}
    with (session_folder / "journal").open("rb") as journal:
        # A file may be in several entries, and the earliest has its first version.
        for entry in sorted(entries, reverse=True):
            journal.seek(entry)
            for path, mode, version in marshal.load(journal):
                replaced[path] = (
                    (mode, _blob(copy, session_folder, path, version)) if version else None
                )
    try:
        tree = copy.tree_with(copy.snapshot, replaced)
    except GitFailed:
        raise Refused("A file's earlier version was too large to keep.") from None
    head = copy.repository.head
    return head if copy.git("rev-parse", f"{head}^{{tree}}").strip() == tree else tree


def _blob(copy: Copy, session_folder: Path, path: str, version: str) -> str:
    kept = session_folder / "kept" / version
    if not (re.fullmatch("[0-9a-f]+", version) and kept.exists()):
        return version
    # With the path, git applies the same filters and line ends as to the file itself.
    return copy.git(
        "hash-object", "-w", f"--path={path}", "--", str(kept), in_original=True
    ).strip()
