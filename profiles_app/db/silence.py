"""Frees the requests that wait for a PostgreSQL that is frozen or cut off.

No timeout of the database's can: a frozen one keeps none. Nor can a timeout on each query, since a
page's may rightly be slow. So when a query lasts, a connection of our own asks for a sign of life.
An event pays nothing for this, since a thread looks on from outside.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NoReturn

from django.db import Error, OperationalError, connection

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.05
# With the two ticks before the question, this is within a hook's second. Ticks are counted, and
# not time, so that a pause of our own process is not blamed on the database.
_TICKS_TO_ANSWER = 12

# Django's connection of each thread that must not hang. The threads last as long as the process.
_watched: list[Any] = []
_connecting: set[object] = set()
_asked, _answered, _is_silent = threading.Event(), threading.Event(), threading.Event()


def start() -> None:
    threading.Thread(target=_keep_asking, daemon=True).start()
    threading.Thread(target=_keep_watching, daemon=True).start()


def watch(database: Any) -> None:
    _watched.append(database)


def connect(opening: Callable[[], Any]) -> Any:
    """In another thread, since the driver waits at least two seconds and cannot be interrupted."""
    if not _is_silent.is_set():
        opened: Future[Any] = Future()
        _connecting.add(opened)
        opened.add_done_callback(_connecting.discard)
        threading.Thread(target=_open, args=(opening, opened), daemon=True).start()
        while not _is_silent.is_set():
            if wait([opened], _TICK_SECONDS).done:
                return opened.result()
        opened.add_done_callback(lambda late: late.exception() or late.result().close())
    raise OperationalError("PostgreSQL does not answer.")


def _open(opening: Callable[[], Any], opened: Future[Any]) -> None:
    try:
        opened.set_result(opening())
    except Exception as error:
        opened.set_exception(error)


def _keep_asking() -> NoReturn:
    while True:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except Error:
            # A refusal is an answer too: it leaves no request waiting.
            connection.close()
        _answered.set()
        _asked.wait()
        _asked.clear()


def _keep_watching() -> NoReturn:
    # The first answer includes the time to connect, and so is not hurried.
    _answered.wait()
    earlier: set[object] = set()
    while True:
        time.sleep(_TICK_SECONDS)
        busy = _connecting | _in_mid_query()
        if busy & earlier:
            _answered.clear()
            _asked.set()
            if not any(_answered.wait(_TICK_SECONDS) for _ in range(_TICKS_TO_ANSWER)):
                _sit_out()
            busy = set()
        earlier = busy


def _sit_out() -> None:
    _is_silent.set()
    logger.error("PostgreSQL does not answer. Requests are refused until it does.")
    while not _answered.is_set():
        for driver in _in_mid_query():
            _hang_up(driver)
        _answered.wait(_TICK_SECONDS / 5)
    _is_silent.clear()


def _in_mid_query() -> set[Any]:
    from psycopg.pq import TransactionStatus

    drivers = filter(None, [database.connection for database in _watched])
    return {one for one in drivers if one.pgconn.transaction_status == TransactionStatus.ACTIVE}


def _hang_up(driver: Any) -> None:
    """The thread that waits on this connection wakes with an error."""
    import psycopg

    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(driver.fileno())) as copy:
        # Had it closed just now, its number could already be another socket's.
        if not driver.closed:
            copy.shutdown(socket.SHUT_RDWR)
