"""How writes reach the database, and how long a request waits for it."""

import math
import selectors
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from enum import Enum
from functools import partial
from typing import Any

from django.core.signals import request_started
from django.db import (
    DEFAULT_DB_ALIAS,
    Error,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)
from django.dispatch import receiver

from profiles_app.db import silence, sqlite_files
from profiles_app.shared_memory import Times

# The forwarder gives up after a second, and what is recorded later never reaches the agent.
LOCK_WAIT_MS = 500
# Once a wait has run out, requests have queued behind it. For a while they barely wait at all.
_HURRIED_WAIT_MS = 2
_HURRY_SECONDS = 1.5
# On PostgreSQL a lock may be on one row, so only its session hurries, until this many do.
_STUCK_SESSIONS = 4
# Frees a session's row if the machine of the server that locked it vanishes.
_ABANDONED_AFTER_MS = 30_000

# SQLite's writers poll for its one lock, with growing sleeps. Queueing here is fairer and quicker.
_SQLITE_WRITER = threading.Lock()
# The default would open a descriptor of its own for each look.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Outage(Enum):
    LOCKED = "The database is locked by another program."
    FULL = "The database's disk is full."
    UNWRITABLE = "The database cannot be written: it is read-only, or its disk is failing."
    UNREACHABLE = "The database does not answer."
    GONE = "The database's files were deleted or replaced."
    POOLED = "The database is behind a pooler in transaction mode, and needs session mode."


_SQLITE_FAULTS = {
    sqlite3.SQLITE_BUSY: Outage.LOCKED,
    sqlite3.SQLITE_LOCKED: Outage.LOCKED,
    sqlite3.SQLITE_FULL: Outage.FULL,
    sqlite3.SQLITE_IOERR: Outage.UNWRITABLE,
    sqlite3.SQLITE_READONLY: Outage.UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: Outage.UNREACHABLE,
}
_POSTGRESQL_FAULTS = {
    "55P03": Outage.LOCKED,
    "40P01": Outage.LOCKED,
    # A prepared statement is missing, or is another client's.
    "26000": Outage.POOLED,
    "42P05": Outage.POOLED,
    "53100": Outage.FULL,
    "58030": Outage.UNWRITABLE,
    "25006": Outage.UNWRITABLE,
}
_last_seen = Times("outages", groups=1)
_session: ContextVar[object] = ContextVar("session", default=None)
# When each session's wait ran out. It is replaced whole, so threads need no lock.
_stuck: dict[object, float] = {}


def fault_of(error: BaseException) -> Outage | None:
    """What is wrong with the database, or None if the error is of our own making."""
    if not isinstance(error, Error):
        return None
    if isinstance(error, sqlite_files.Gone):
        return Outage.GONE
    cause = error.__cause__
    if isinstance(cause, sqlite3.Error):
        # An extended code has the primary one in its low byte.
        return _SQLITE_FAULTS.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
    if fault := _POSTGRESQL_FAULTS.get(getattr(cause, "sqlstate", "")):
        return fault
    return Outage.UNREACHABLE if isinstance(error, OperationalError | InterfaceError) else None


def seen_within(fault: Outage, seconds: float) -> bool:
    return time.monotonic() - _last_seen.get(fault, -math.inf) < seconds


@contextmanager
def write_transaction(*, one_statement: bool = False) -> Iterator[None]:
    # An open transaction, such as an admin page's, already holds SQLite's lock. Were it to queue,
    # it would wait for a hook that is itself waiting for that lock.
    queues = connection.vendor == "sqlite" and not connection.in_atomic_block
    try:
        with ExitStack() as queue:
            if queues:
                queue.enter_context(_SQLITE_WRITER)
            with nullcontext() if one_statement else transaction.atomic():
                if queues and not one_statement:
                    # First, so that nobody waits for the files that are written after a commit.
                    transaction.on_commit(queue.close)
                yield
    except Error as error:
        if fault_of(error) is Outage.FULL:
            _last_seen[Outage.FULL] = time.monotonic()
        raise


@contextmanager
def on_behalf_of(session: object) -> Iterator[None]:
    token = _session.set(session)
    try:
        yield
    finally:
        _session.reset(token)


def _is_hurried() -> bool:
    is_stuck = time.monotonic() - _stuck.get(_session.get(), -math.inf) < _HURRY_SECONDS
    return is_stuck or seen_within(Outage.LOCKED, _HURRY_SECONDS)


def _note_long_wait(vendor: str, sql: str) -> None:
    global _stuck
    now = time.monotonic()
    _stuck = {key: then for key, then in _stuck.items() if now - then < _HURRY_SECONDS}
    if session := _session.get():
        _stuck = _stuck | {session: now}
    # A plain read waits only for a whole table.
    is_read = sql.startswith("SELECT") and "FOR UPDATE" not in sql
    if vendor == "sqlite" or is_read or len(_stuck) >= _STUCK_SESSIONS:
        _last_seen[Outage.LOCKED] = now


class _ShortWaits:
    """Wraps the queries of a thread that serves requests. Commands keep their long wait."""

    def __init__(self) -> None:
        self.driver: Any = None
        self.wait_ms = 0

    def __call__(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        database = context["connection"]
        # Once for each write or transaction.
        may_write = not (sql.startswith("SELECT") or database.in_atomic_block)
        if database.vendor == "sqlite" and (may_write or sqlite_files.are_gone):
            sqlite_files.check()
        wanted = _HURRIED_WAIT_MS if _is_hurried() else LOCK_WAIT_MS
        is_set = self.driver is database.connection and self.wait_ms == wanted
        # Inside a transaction, a rollback would undo PostgreSQL's setting.
        if not is_set and not database.in_atomic_block:
            with database.wrap_database_errors:
                database.connection.execute(
                    f"PRAGMA busy_timeout = {wanted}"
                    if database.vendor == "sqlite"
                    else f"SET lock_timeout = {wanted}; "
                    f"SET idle_in_transaction_session_timeout = {_ABANDONED_AFTER_MS}"
                )
            self.driver, self.wait_ms = database.connection, wanted
        try:
            return execute(sql, params, many, context)
        except Error as error:
            # A hurried wait may fail on a healthy database, so it must not prolong the hurry.
            if fault_of(error) is Outage.LOCKED and self.wait_ms == LOCK_WAIT_MS:
                _note_long_wait(database.vendor, sql)
            elif fault_of(error) is Outage.POOLED:
                _last_seen[Outage.POOLED] = time.monotonic()
            raise


@receiver(request_started)
def shorten_waits(**kwargs: Any) -> None:
    wrappers = connection.execute_wrappers
    if not (wrappers and isinstance(wrappers[0], _ShortWaits)):
        wrappers.insert(0, _ShortWaits())
        database: Any = connections[DEFAULT_DB_ALIAS]
        # Django has no wrappers for connecting.
        database.get_new_connection = partial(_connect, database)
        if database.vendor == "postgresql":
            silence.watch(database)


def _connect(database: Any, parameters: dict[str, Any]) -> Any:
    opening = partial(type(database).get_new_connection, database, parameters)
    if database.vendor == "postgresql":
        return silence.connect(opening)
    # SQLite would make an empty database in the place of a deleted one.
    sqlite_files.check()
    return opening()


@receiver(request_started)
def _drop_ended_connection(**kwargs: Any) -> None:
    """Like CONN_HEALTH_CHECKS, with no round trip: PostgreSQL speaks unasked only to hang up."""
    driver = connection.connection
    if connection.vendor != "postgresql" or driver is None or connection.in_atomic_block:
        return
    if driver.closed or _is_readable(driver.fileno()):
        connection.close()


def _is_readable(descriptor: int) -> bool:
    with _Selector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        return bool(selector.select(0))
