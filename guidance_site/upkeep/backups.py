"""A backup is gzipped JSON lines: a header, each table's heading and rows, and an end mark.

Django's serializers would round times to milliseconds, and can load only into today's models.
These rows go through the models as the recorded migrations left them.
"""

import base64
import gzip
import json
import os
import tempfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import (
    DEFAULT_DB_ALIAS,
    DataError,
    IntegrityError,
    connection,
    connections,
    transaction,
)
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from guidance_core.lib.errors import Refused
from guidance_site.config import database
from guidance_site.upkeep import facts, schema

FORMAT = "condensate-backup"
VERSION = 1
_END = {"end": True}
_BATCH = 500
# Migrating fills these, so their rows are nobody's data.
_MADE_BY_MIGRATING = {
    "contenttypes.contenttype",
    "auth.permission",
    "auth.group",
    "auth.group_permissions",
}


def _may_replace(path: Path) -> bool:
    """A slip of the hand must not overwrite the database, the key or a device."""
    if not path.is_file():
        return False
    try:
        head = list(islice(_read(path), 1))
    except Refused:
        return False
    # An empty file, such as `mktemp` leaves, has nothing to lose.
    return not head or _is_header(head[0])


def save(path: Path) -> int:
    """Write one snapshot of the database, and return its number of rows."""
    try:
        if path.exists() and not _may_replace(path):
            raise Refused(f"{path} exists and is not a Condensate backup. Name another file.")
        return _write(path)
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.") from None


def _write(path: Path) -> int:
    with _snapshot():
        migrations = schema.applied()
        if not migrations:
            raise Refused(f"The database of {database.setting()} is empty: nothing to back up.")
        if names := schema.unknown(migrations):
            raise Refused(f"A newer release migrated the database ({names}). Back up with that.")
        rows = 0
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            draft = Path(folder) / path.name
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                with gzip.open(file, "wt", compresslevel=3, encoding="ascii") as lines:
                    for record in _records(migrations):
                        lines.write(json.dumps(record, default=_as_text) + "\n")
                        rows += isinstance(record, tuple)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    return rows


@contextmanager
def _snapshot() -> Iterator[None]:
    """A transaction that sees one moment and holds up no writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        # `atomic` would take SQLite's write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.rollback()


def _records(migrations: list[schema.Migration]) -> Iterator[object]:
    key = facts.read(facts.SECRET_KEY) or facts.key_fingerprint()
    yield {"format": FORMAT, "version": VERSION, "migrations": migrations, "key_fingerprint": key}
    for label, model in schema.models_at(migrations).items():
        fields = [field.attname for field in model._meta.concrete_fields]
        rows = model._base_manager.order_by("pk").values_list(*fields)
        yield {"model": label, "fields": fields, "rows": rows.count()}
        yield from rows.iterator(_BATCH)
    yield _END


def _as_text(value: object) -> str:
    """In the form that the field's `to_python` reads."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def restore(path: Path) -> int:
    """Fill an unused database, leave it at the backup's migrations, and count the rows."""
    header = _checked_header(path)
    migrations = [(app, name) for app, name in header["migrations"]]
    if names := schema.unknown(migrations):
        raise Refused(f"{path} was made by a newer release ({names}). Upgrade Condensate first.")
    _drop_unused_tables()
    _migrate_to(migrations)
    models = schema.models_at(migrations)
    try:
        with transaction.atomic():
            rows = _load(islice(_read(path), 1, None), models)
            facts.write(facts.SECRET_KEY, header["key_fingerprint"])
    except (LookupError, TypeError, ValueError, ValidationError) as error:
        raise Refused(f"{path} is corrupt: {error!r}. Nothing was restored.") from None
    except (DataError, IntegrityError) as error:
        raise Refused(f"The database refused a row of {path}; none was restored: {error}") from None
    return rows


def _read(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) as lines:
            yield from map(json.loads, lines)
    except EOFError:
        raise Refused(f"{path} is cut short. Nothing was restored.") from None
    except (gzip.BadGzipFile, zlib.error, ValueError, RecursionError) as error:
        raise Refused(f"{path} is corrupt, or is not a Condensate backup: {error}") from None


def _checked_header(path: Path) -> dict[str, Any]:
    """Reads to the end, where gzip's checksum is, before the database is touched."""
    records = _read(path)
    header: Any = next(records, None)
    if not _is_header(header):
        raise Refused(f"{path} is not a Condensate backup.")
    if isinstance(version := header.get("version"), int) and version > VERSION:
        raise Refused(f"{path} has a newer format ({version}). Upgrade Condensate first.")
    if not _is_complete(header):
        raise Refused(f"{path} has a corrupt header. Nothing was restored.")
    if list(deque(records, maxlen=1)) != [_END]:
        raise Refused(f"{path} is cut short. Nothing was restored.")
    return dict(header)


def _is_header(record: object) -> bool:
    return isinstance(record, dict) and record.get("format") == FORMAT


def _is_complete(header: dict[str, Any]) -> bool:
    match header:
        case {"key_fingerprint": str(), "migrations": [_, *_] as pairs}:
            return all(
                isinstance(pair, list) and [*map(type, pair)] == [str, str] for pair in pairs
            )
    return False


def _drop_unused_tables() -> None:
    """They may be at later migrations than the backup's."""
    migrations = schema.applied()
    if names := schema.unknown(migrations):
        raise Refused(f"A newer release migrated the database ({names}). Restore with that.")
    models = schema.models_at(migrations)
    for label, model in models.items():
        rows = model._base_manager.all()
        if label == "profiles_app.profile":
            rows = rows.filter(document__isnull=False)
        if label not in _MADE_BY_MIGRATING and rows.exists():
            raise Refused(
                f"The database of {database.setting()} already has data, in "
                f"{model._meta.db_table}. Restore into a new database, before any server starts "
                "on it: name one in DATABASE_URL, or an empty folder in CONDENSATE_HOME."
            )
    facts.create_table()
    if migrations:
        with connection.schema_editor() as editor:
            for model in models.values():
                if not model._meta.auto_created:
                    editor.delete_model(model)
            MigrationRecorder(connection).flush()


def _migrate_to(migrations: list[schema.Migration]) -> None:
    executor = MigrationExecutor(connection)
    whole = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in whole if (step[0].app_label, step[0].name) in migrations]
    executor.migrate(migrations, plan)


def _load(records: Iterator[Any], models: dict[str, type[Model]]) -> int:
    total = 0
    for heading in records:
        if heading == _END:
            break
        model = models[heading["model"]]
        by_name = {field.attname: field for field in model._meta.concrete_fields}
        fields = [by_name[name] for name in heading["fields"]]
        rows = islice(records, heading["rows"])
        while batch := list(islice(rows, _BATCH)):
            _insert(model, fields, batch)
            total += len(batch)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # Until autovacuum came round, the planner would take the tables for empty.
            cursor.execute("ANALYZE")
    return total


def _insert(model: type[Model], fields: list[Any], rows: list[list[Any]]) -> None:
    """`bulk_create` would take three times as long, and stamp some rows with today."""
    database = connections[DEFAULT_DB_ALIAS]
    quote = database.ops.quote_name
    columns = ", ".join(quote(field.column) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    stored = [
        [f.get_db_prep_save(f.to_python(v), database) for f, v in zip(fields, row, strict=True)]
        for row in rows
    ]
    with database.cursor() as cursor:
        table = quote(model._meta.db_table)
        cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({places})", stored)
