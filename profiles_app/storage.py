"""How writes reach the database."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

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
