"""Rows as a file, oldest first, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet
from rest_framework.fields import DateTimeField

from guidance_core.lib.text import plain
from ledger_app import places
from ledger_app.models import Intervention
from ledger_app.serializers import InterventionSerializer

BATCH = 2000
_BESIDE = ("followed", "marked_wrong", "marked_by", "marked_at", "mark_reason", "project", "branch")
COLUMNS = (*InterventionSerializer.Meta.fields, *_BESIDE)

# Some spreadsheets trim a cell first, and some take the full-width signs too.
_FORMULA = re.compile(r"\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
_BETWEEN_BREAKS = re.compile(r"[^\t\r\n]+")
# What `plain` leaves of the marks that set a direction or have no width. Joiners spell words.
_UNSEEN = re.compile("[\u061c\u200b\u200e\u200f\u2060-\u206f\ufff9-\ufffb]")


def as_jsonl(rows: QuerySet[Intervention]) -> Iterator[str]:
    for batch in _batches(rows):
        yield "".join(json.dumps(row) + "\n" for row in batch)


def as_csv(rows: QuerySet[Intervention]) -> Iterator[str]:
    # Without the mark, Excel reads the file in the system's legacy encoding.
    yield "\N{BYTE ORDER MARK}" + _lines([COLUMNS])
    for batch in _batches(rows):
        yield _lines([_cell(row.get(column)) for column in COLUMNS] for row in batch)


FORMATS = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "jsonl": (as_jsonl, "application/x-ndjson"),
}


def _batches(rows: QuerySet[Intervention]) -> Iterator[Iterable[dict[str, Any]]]:
    # A query for each batch, so that a slow download holds no cursor open.
    last = 0
    rows = rows.select_related("follow_through", "wrong_mark")
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        own = InterventionSerializer(batch, many=True).data
        beside = map(_beside, batch, places.sessions_of(batch))
        yield [first | rest for first, rest in zip(own, beside, strict=True)]
        last = batch[-1].pk


def _beside(row: Intervention, session: Any) -> dict[str, Any]:
    follow_through, mark = getattr(row, "follow_through", None), getattr(row, "wrong_mark", None)
    return {
        "followed": follow_through and follow_through.followed,
        "marked_wrong": mark is not None,
        "marked_by": mark and mark.marked_by,
        "marked_at": mark and DateTimeField().to_representation(mark.marked_at),
        "mark_reason": mark and mark.reason,
        "project": (session and session.project) or None,
        "branch": (session and session.branch) or None,
    }


def _cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value)
    # First, since what goes may have hidden a formula's sign.
    text = _BETWEEN_BREAKS.sub(lambda part: plain(part[0]), _UNSEEN.sub("", value))
    return f"'{text}" if _FORMULA.match(text) else text


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # All quoted, or a spreadsheet that splits at ";" would find a formula inside a cell.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
