"""CONDENSATE_LEDGER_PATH: each row once, as a line of JSON.

A row's transaction also records that this server owes it to the file. What a kill or a failed
write leaves owed is written at the next start.
"""

import json
import logging
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import locks
from django.db import connection, transaction
from django.db.models import Q, QuerySet

from guidance_core.lib import home
from guidance_core.lib.private_files import write_private
from ledger_app.models import Intervention, UnwrittenRow
from ledger_app.serializers import InterventionSerializer

logger = logging.getLogger(__name__)

# Far more than any line.
_TAIL_BYTES = 1024 * 1024
_LINE_START = b'{"id": '
_ROW_ID = re.compile(rb'^\{"id": (\d{1,18}),', re.MULTILINE)


def write_on_commit(path: Path, rows: Sequence[Intervention]) -> None:
    server, _ = _last_start()
    UnwrittenRow.objects.bulk_create(UnwrittenRow(row.pk, server) for row in rows)
    transaction.on_commit(lambda: _write(path, rows), robust=True)


def _write(path: Path, rows: Sequence[Intervention]) -> None:
    owed = UnwrittenRow.objects.filter(pk__in=[row.pk for row in rows])
    try:
        with _locked(path) as file:
            # A server that started a moment ago may have written them.
            if owed.exists():
                _end_last_line(path, file)
                file.write(b"".join(map(_line, rows)))
                file.flush()
                owed.delete()
    except OSError as error:
        _log(path, error)


def catch_up() -> None:
    if (path := settings.CONDENSATE_LEDGER_PATH) is None:
        return
    server, checked_to = _last_start()
    server = server or secrets.token_hex(16)
    try:
        write_private(_start_file(), f"{server} {checked_to}\n")
        with _locked(path) as file:
            newest = Intervention.objects.order_by("pk").values_list("pk", flat=True).last() or 0
            # A command that ran before this home's first `serve` had no name to give.
            owed = UnwrittenRow.objects.filter(server__in=[server, ""])
            debts = list(owed.values_list("pk", flat=True))
            wanted = Q(pk__in=owed.values("pk"))
            if last_ids := [int(found) for found in _ROW_ID.findall(_tail(path))]:
                wanted |= Q(pk=last_ids[-1]) if _end_last_line(path, file) else Q()
                if connection.vendor == "sqlite":
                    # With one server, all later rows belong here. A power cut may take them.
                    wanted |= Q(pk__gt=max(*last_ids, checked_to))
            _end_last_line(path, file)
            debts += _append_missing(path, file, Intervention.objects.filter(wanted))
            for start in range(0, len(debts), 500):
                UnwrittenRow.objects.filter(pk__in=debts[start : start + 500]).delete()
        write_private(_start_file(), f"{server} {newest}\n")
    except OSError as error:
        _log(path, error)


def _append_missing(path: Path, file: IO[bytes], rows: QuerySet[Intervention]) -> list[int]:
    """The ids of the rows, which are now all written."""
    lines, ids = {}, []
    for row in rows.order_by("pk").iterator():
        line = _line(row)
        lines[_identity(line)] = line
        ids.append(row.pk)
    # A kill may have come just after the write, and a rotation after that.
    for written in (path, path.with_name(f"{path.name}.1")):
        if lines and written.is_file():
            with written.open("rb") as earlier:
                for line in earlier:
                    if line.endswith(b"\n"):
                        lines.pop(_identity(line), None)
    file.writelines(lines.values())
    file.flush()
    return ids


def _identity(line: bytes) -> bytes:
    """A line's id and time. The id alone may be that of a row of an earlier database."""
    return line.partition(b', "caller"')[0]


def _start_file() -> Path:
    return home.home() / "ledger_file"


def _last_start() -> tuple[str, int]:
    """This server's name, and the newest row when it last caught up."""
    try:
        server, checked_to = _start_file().read_text().split()
        return server[:32], int(checked_to)
    except (OSError, ValueError):
        return "", 0


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Opened each time, so that the file can be rotated.
    with open(path, "ab", opener=partial(os.open, mode=0o600)) as file:
        locks.lock(file, locks.LOCK_EX)
        yield file


def _tail(path: Path, size: int = _TAIL_BYTES) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
        return file.read()


def _end_last_line(path: Path, file: IO[bytes]) -> bool:
    """Whether it was torn. Part of a row is cut off, and any other text is kept."""
    if _tail(path, 1) in (b"", b"\n"):
        return False
    torn = _tail(path).rpartition(b"\n")[2]
    if _LINE_START.startswith(torn[: len(_LINE_START)]) and not _is_json(torn):
        file.truncate(os.fstat(file.fileno()).st_size - len(torn))
    else:
        file.write(b"\n")
        file.flush()
    return True


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _line(row: Intervention) -> bytes:
    return json.dumps(InterventionSerializer(row).data).encode() + b"\n"


def _log(path: Path, error: OSError) -> None:
    logger.error(
        "CONDENSATE_LEDGER_PATH (%s) was not written: %s. The next start writes the rows.",
        path,
        error.strerror,
    )
