"""Finds out whether any server was listening before this one, and publishes this one's drops.

Every worker holds a shared lock, which ends with its process however that ends. One that can take
the lock for itself at its start is alone, so nobody was listening.
"""

import logging
import os
import threading
import time
from pathlib import Path
from typing import IO, Any, NoReturn

from django.core.files import locks
from django.db import connection

from profiles_app.db import silence, sqlite_files, storage
from profiles_app.services import gaps, webhook

logger = logging.getLogger(__name__)

# Any number will do, as long as every server uses the same.
_LISTENING_LOCK = 8766
_CHECK_SECONDS = 5
_PAUSE_SECONDS = 0.25
_START_WAIT_SECONDS = 5

_starting = threading.Lock()
_started_in: int | None = None


def start(*, after_a_death: bool = False) -> None:
    """Once in each process. Returns when an outage is on record, or the database is too slow."""
    global _started_in
    if _started_in == os.getpid():
        return
    with _starting:
        if _started_in != os.getpid():
            if connection.vendor == "postgresql":
                silence.start()
            webhook.start()
            listener = _Listener(after_a_death)
            threading.Thread(target=listener.run, daemon=True).start()
            listener.tried.wait(_START_WAIT_SECONDS)
            _started_in = os.getpid()


class _Listener:
    def __init__(self, after_a_death: bool) -> None:
        # The other workers kept the lock, but the dead one took its events with it.
        self.owes_outage = after_a_death
        self.tried = threading.Event()
        self.has_joined = False
        # What holds the lock: a connection to PostgreSQL, or a file beside SQLite's.
        self.driver: Any = None
        self.file: IO[str] | None = None

    def run(self) -> NoReturn:
        # Hooks queue behind this thread's writes, so it must not wait out a locked database.
        storage.shorten_waits()
        is_failing = False
        while True:
            try:
                gaps.has_news.clear()
                if connection.vendor == "sqlite":
                    sqlite_files.hold()
                    sqlite_files.check()
                self._hold_lock()
                if self.owes_outage:
                    gaps.note_outage()
                    self.owes_outage = False
                gaps.publish()
                is_failing = False
            except Exception as error:
                # The database may be away for a while, and this thread has to outlast that.
                if not is_failing:
                    logger.info("Gaps cannot be recorded for now: %s", type(error).__name__)
                is_failing = True
            self.tried.set()
            if not is_failing:
                gaps.has_news.wait(_CHECK_SECONDS)
            if is_failing or not gaps.has_news.is_set():
                self._drop_ended_connection()
            time.sleep(_PAUSE_SECONDS if is_failing else _PAUSE_SECONDS / 10)

    def _drop_ended_connection(self) -> None:
        if connection.connection is not None and not connection.is_usable():
            connection.close()

    def _hold_lock(self) -> None:
        if connection.vendor == "postgresql":
            self._hold_advisory_lock()
        elif not self.has_joined:
            path = Path(f"{connection.settings_dict['NAME']}.listening")
            path.touch(mode=0o600)
            self.file = self.file or path.open()
            if locks.lock(self.file, locks.LOCK_EX | locks.LOCK_NB):
                gaps.note_outage()
            locks.lock(self.file, locks.LOCK_SH)
        self.has_joined = True

    def _hold_advisory_lock(self) -> None:
        if self.driver is not None and self.driver is connection.connection:
            return
        with connection.cursor() as cursor:
            # Else the lock of a machine that has vanished would last for hours.
            cursor.execute("SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1")
            # A server that only lost its connection was listening, and has noted what it dropped.
            if not self.has_joined:
                cursor.execute("SELECT pg_try_advisory_lock(%s)", [_LISTENING_LOCK])
                if cursor.fetchone()[0]:
                    try:
                        gaps.note_outage()
                    finally:
                        cursor.execute("SELECT pg_advisory_unlock(%s)", [_LISTENING_LOCK])
            cursor.execute("SELECT pg_advisory_lock_shared(%s)", [_LISTENING_LOCK])
        self.driver = connection.connection
