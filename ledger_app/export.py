"""Rows as a file, oldest first, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from ledger_app.models import Intervention
from ledger_app.serializers import InterventionSerializer

BATCH = 2000
COLUMNS = InterventionSerializer.Meta.fields

# Some spreadsheets trim a cell first, and some take the full-width signs too.
_FORMULA = re.compile(r"\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


def as_jsonl(rows: QuerySet[Intervention]) -> Iterator[str]:
    for batch in _batches(rows):
        yield "".join(json.dumps(row) + "\n" for row in batch)


def as_csv(rows: QuerySet[Intervention]) -> Iterator[str]:
    yield _lines([COLUMNS])
    for batch in _batches(rows):
        yield _lines([_cell(row.get(column, "")) for column in COLUMNS] for row in batch)


FORMATS = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "jsonl": (as_jsonl, "application/x-ndjson"),
}


def _batches(rows: QuerySet[Intervention]) -> Iterator[Iterable[dict[str, Any]]]:
    # A query for each batch, so that a slow download holds no cursor open.
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield InterventionSerializer(batch, many=True).data
        last = batch[-1].pk


def _cell(value: object) -> str:
    text = json.dumps(value) if isinstance(value, dict) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # All quoted, or a spreadsheet that splits at ";" would find a formula inside a cell.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
