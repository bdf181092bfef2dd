"""`/healthz`, and what any other request is told while the database is out of order."""

import logging
import math
import shutil
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_safe

from guidance_site.upkeep import facts
from ledger_app.models import Intervention
from profiles_app.api.wire import error_body
from profiles_app.db import sqlite_files, storage
from profiles_app.db.storage import Outage
from profiles_app.models import Caller, Session

logger = logging.getLogger(__name__)

VERSION = version("condensate-guidance")
# Anyone may ask, so one write answers for this long.
_WRITE_EVERY_SECONDS = 1
# The probe's small write may still fit where an event's does not.
_FULL_FOR_SECONDS = 5
_POOLED_FOR_SECONDS = 30
_LEAST_FREE_BYTES = 256 * 1024

_written_at = -math.inf
_shares_backends: bool | None = None


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        _probe()
        fault = Outage.FULL if _lacks_room() else Outage.POOLED if _is_pooled() else None
    except Error as error:
        fault = storage.fault_of(error) or Outage.UNREACHABLE
    if fault is None:
        return JsonResponse({"status": "ok", "version": VERSION})
    more = {"database": fault.name.lower(), "version": VERSION}
    return JsonResponse(error_body(fault.value) | more, status=503)


def _probe() -> None:
    global _written_at
    sqlite_files.check()
    with connection.cursor() as cursor:
        # From a table, since an emptied database would answer too.
        cursor.execute(f"SELECT 1 FROM {Caller._meta.db_table} LIMIT 1")
        is_fresh = time.monotonic() - _written_at < _WRITE_EVERY_SECONDS
        if is_fresh and not storage.seen_within(Outage.LOCKED, _WRITE_EVERY_SECONDS):
            return
        with storage.write_transaction():
            if connection.vendor == "postgresql":
                # The lock that any write takes. It holds up no other writer.
                tables = (model._meta.db_table for model in (Caller, Session, Intervention))
                cursor.execute(f"LOCK TABLE {', '.join(tables)} IN ROW EXCLUSIVE MODE")
            facts.write("health", timezone.now().isoformat())
    _written_at = time.monotonic()


def _is_pooled() -> bool:
    """Only a pooler in transaction mode serves two open connections from one process."""
    global _shares_backends
    if connection.vendor != "postgresql":
        return False
    # A pooler makes up the process id that it tells its client.
    if (
        _shares_backends is not False
        and _backend(connection) == connection.connection.info.backend_pid
    ):
        _shares_backends = False
    if _shares_backends is not False:
        with closing(connection.copy()) as second:
            ours, theirs = zip(
                *((_backend(connection), _backend(second)) for _ in range(5)), strict=True
            )
        _shares_backends = len(set(ours)) > 1 or ours[0] in theirs
    return _shares_backends or storage.seen_within(Outage.POOLED, _POOLED_FOR_SECONDS)


def _backend(database: Any) -> int:
    with database.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])


def _lacks_room() -> bool:
    if storage.seen_within(Outage.FULL, _FULL_FOR_SECONDS):
        return True
    folder = Path(connection.settings_dict["NAME"]).parent
    is_local = connection.vendor == "sqlite" and folder.is_dir()
    return is_local and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


class ExplainFaults(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        fault = storage.fault_of(error)
        if fault is None:
            return None
        logger.error("A request was refused. %s", fault.value)
        advice = "Try again once that is mended; the server needs no restart."
        if fault is Outage.GONE:
            advice = "Stop the server, restore a backup if you have one, and start it again."
        cause = f"{fault.value} {advice}"
        # No template, since the console's frame reads the database.
        response = (
            HttpResponse(cause, content_type="text/plain; charset=utf-8", status=503)
            if "text/html" in request.headers.get("Accept", "")
            else JsonResponse(error_body(cause), status=503)
        )
        response["Retry-After"] = "5"
        return response
