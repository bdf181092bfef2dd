"""How writes reach the database and the disk."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from django.db import connection, transaction

# SQLite's writers poll for its one lock, with growing sleeps. Queueing here is fairer and quicker.
_SQLITE_WRITER = threading.Lock()


@contextmanager
def write_transaction() -> Iterator[None]:
    # An open transaction, such as an admin page's, already holds SQLite's lock. Were it to queue,
    # it would wait for a hook that is itself waiting for that lock.
    queues = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _SQLITE_WRITER if queues else nullcontext(), transaction.atomic():
        yield


def write_private(path: Path, text: str) -> None:
    """Replace a file with one of mode 0600. A reader sees the old text or the new, never part."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
