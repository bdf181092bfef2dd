"""Replacing a file in one step, so that a reader sees the old text or the new, never part."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Only its owner may read the file."""
    replace_file(path, text.encode(errors="surrogateescape"), mode=0o600)


def replace_file(path: Path, data: bytes, *, mode: int, keep_owner: bool = False) -> None:
    """A symbolic link stays, and its target changes."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if keep_owner and hasattr(os, "chown"):
            with suppress(FileNotFoundError, PermissionError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
