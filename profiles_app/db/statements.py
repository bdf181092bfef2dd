"""The statements that every event runs, with their SQL written once.

The ORM takes several times longer to build such a query than the database takes to answer it.
Names and conversions still come from the models' fields.
"""

from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

M = TypeVar("M", bound=Model)


def find(model: type[M], *, lock: bool = False, **equal: str | int | None) -> M | None:
    """The row with these values in the columns of a unique key."""
    connection = connections[DEFAULT_DB_ALIAS]
    given = tuple(name for name, value in equal.items() if value is not None)
    empty = tuple(name for name in equal if name not in given)
    sql, names, conversions = _select(model, given, empty, lock)
    with _cursor(connection) as cursor:
        cursor.execute(sql, [equal[name] for name in given])
        row = cursor.fetchone()
    if row is None:
        return None
    values = list(row)
    for place, convert, column in conversions:
        values[place] = convert(values[place], column, connection)
    return model.from_db(DEFAULT_DB_ALIAS, names, values)


def update(
    row: Model,
    names: tuple[str, ...],
    *,
    wait_for_disk: bool = True,
    version: int | None = None,
) -> bool:
    """Like `row.save(update_fields=names)`, with no signals. False unless the row has `version`.

    Without the wait, a crash of PostgreSQL in the next moment undoes the whole transaction.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update(type(row), names)
    stored = [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
    if version is not None:
        sql, stored = f"{sql} AND version = %s", [*stored, version]
    if not wait_for_disk and connection.vendor == "postgresql":
        # SET LOCAL would cost a round trip of its own.
        sql += " RETURNING set_config('synchronous_commit', 'off', true)"
    with _cursor(connection) as cursor:
        cursor.execute(sql, stored)
        return bool(cursor.rowcount)


def _cursor(connection: Any) -> Any:
    """Django pastes values into the SQL, so PostgreSQL would parse and plan it at every event."""
    # Django's log of queries can quote only those of its own cursors.
    if connection.vendor != "postgresql" or connection.queries_logged:
        return connection.cursor()
    from psycopg import Cursor

    connection.ensure_connection()
    with connection.wrap_database_errors:
        return connection.make_cursor(Cursor(connection.connection))


@cache
def _select(
    model: Any, key: tuple[str, ...], empty: tuple[str, ...], lock: bool
) -> tuple[str, list[str], list[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    quote, meta = connection.ops.quote_name, model._meta
    columns = [field.cached_col for field in meta.concrete_fields]
    listed = ", ".join(quote(column.target.column) for column in columns)
    tests = " AND ".join(f"{quote(meta.get_field(name).column)} = %s" for name in key)
    tests += "".join(f" AND {quote(meta.get_field(name).column)} IS NULL" for name in empty)
    sql = f"SELECT {listed} FROM {quote(meta.db_table)} WHERE {tests}"
    if lock and connection.features.has_select_for_update:
        sql += " FOR UPDATE"
    conversions = [
        (place, convert, column)
        for place, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
    return sql, [column.target.attname for column in columns], conversions


@cache
def _update(model: Any, names: tuple[str, ...]) -> tuple[str, list[Any]]:
    quote, meta = connections[DEFAULT_DB_ALIAS].ops.quote_name, model._meta
    fields = [meta.get_field(name) for name in names]
    changes = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    sql = f"UPDATE {quote(meta.db_table)} SET {changes} WHERE {quote(meta.pk.column)} = %s"
    return sql, [*fields, meta.pk]
