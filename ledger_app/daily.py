"""Counting, as they are sent, the notes and send-backs of each day."""

from collections.abc import Iterable
from datetime import UTC

from django.db import connection

from ledger_app.models import DailyCount, Intervention, Outcome

_TABLE = DailyCount._meta.db_table
# The ORM's upsert can only overwrite a column, and not add to it.
_ADD = f"""
    INSERT INTO {_TABLE} (day, notes, send_backs) VALUES (%s, %s, %s)
    ON CONFLICT (day) DO UPDATE SET
        notes = {_TABLE}.notes + excluded.notes,
        send_backs = {_TABLE}.send_backs + excluded.send_backs
"""


def count(rows: Iterable[Intervention]) -> None:
    """One statement for an event's rows. On PostgreSQL it locks the day's row until the commit."""
    kinds: dict[str, list[str]] = {}
    for row in rows:
        if row.is_guidance and row.outcome == Outcome.EMITTED:
            kinds.setdefault(row.time.astimezone(UTC).date().isoformat(), []).append(row.kind)
    for day, sent in kinds.items():
        with connection.cursor() as cursor:
            cursor.execute(_ADD, [day, sent.count("note"), sent.count("send-back")])
