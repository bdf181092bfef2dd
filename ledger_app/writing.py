"""The one way in to the ledger."""

import json
import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import transaction

from guidance_core.lib.text import storable as storable
from ledger_app.models import Intervention
from ledger_app.serializers import InterventionSerializer

logger = logging.getLogger(__name__)


def append(rows: Sequence[Intervention]) -> None:
    """Write rows in the current transaction, and to the JSONL mirror once it has committed."""
    if not rows:
        return
    for row in rows:
        row.text = storable(row.text)
    Intervention.objects.bulk_create(rows)
    if path := settings.CONDENSATE_LEDGER_PATH:
        transaction.on_commit(partial(_mirror, path, rows))


def _mirror(path: Path, rows: Sequence[Intervention]) -> None:
    lines = "".join(json.dumps(row) + "\n" for row in InterventionSerializer(rows, many=True).data)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Opened each time, so that the file can be rotated; one write, so that lines never mix.
        with open(path, "ab", buffering=0, opener=partial(os.open, mode=0o600)) as file:
            file.write(lines.encode())
    except OSError as error:
        logger.error(
            "CONDENSATE_LEDGER_PATH (%s) was not written: %s. The database has the rows.",
            path,
            error.strerror,
        )
