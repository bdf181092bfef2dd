"""Notices that SQLite's files were deleted or replaced. It would go on writing to the old ones."""

import logging
import os

from django.db import OperationalError, connection

logger = logging.getLogger(__name__)

# Each file's inode. It is empty but in a server.
_held: dict[str, int] = {}
are_gone = False


class Gone(OperationalError):
    pass


def hold() -> None:
    """The calling thread's connection must stay open: the last one to close removes the log."""
    if not _held:
        with connection.cursor() as cursor:
            # SQLite's own name for it, with links resolved, is the one that the log lies beside.
            name = cursor.execute("SELECT file FROM pragma_database_list").fetchone()[0]
        paths = (name, f"{name}-wal", f"{name}-shm")
        _held.update({path: inode for path in paths if (inode := _inode(path))})


def check() -> None:
    global are_gone
    were_gone, are_gone = are_gone, any(_inode(path) != inode for path, inode in _held.items())
    if are_gone and not were_gone:
        logger.error(
            "%s or its -wal or -shm was deleted or replaced. Nothing is recorded until a restart.",
            min(_held),
        )
    if are_gone:
        raise Gone("The database's files were deleted or replaced.")


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116  Every write pays for this.
    except OSError:
        return None
