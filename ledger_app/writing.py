"""The one way in to the ledger."""

from collections.abc import Sequence

from django.conf import settings

from guidance_core.lib.text import storable as storable
from ledger_app import follow_through, jsonl
from ledger_app.jsonl import logger as logger
from ledger_app.models import Intervention


def append(rows: Sequence[Intervention]) -> None:
    """Write rows in the current transaction, and to the JSONL mirror once it has committed."""
    if not rows:
        return
    for row in rows:
        row.text = storable(row.text)
    Intervention.objects.bulk_create(rows)
    follow_through.count_by_day(rows)
    if path := settings.CONDENSATE_LEDGER_PATH:
        jsonl.write_on_commit(path, rows)
