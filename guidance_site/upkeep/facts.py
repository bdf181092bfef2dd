"""A few named values about the database itself.

No migration makes their table: it comes first, to mark even a half-migrated database as ours.
"""

from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

TABLE = "condensate_facts"
SECRET_KEY = "secret_key"


def create_table() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TABLE IF NOT EXISTS {TABLE} (name text PRIMARY KEY, value text NOT NULL)"
        )


def read(name: str) -> str:
    if TABLE not in connection.introspection.table_names():
        return ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT value FROM {TABLE} WHERE name = %s", [name])
        return str(row[0]) if (row := cursor.fetchone()) else ""


def write(name: str, value: str) -> None:
    create_table()
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {TABLE} VALUES (%s, %s) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [name, value],
        )


def key_fingerprint() -> str:
    """Tells two secret keys apart, and reveals neither."""
    return salted_hmac("fingerprint", "", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:16]
