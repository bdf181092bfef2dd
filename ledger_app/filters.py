"""Finding rows in a ledger too large to count or to read through."""

from datetime import timedelta

from django import forms
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from ledger_app import words
from ledger_app.models import Intervention, InterventionQuerySet, WrongMark
from ledger_app.pages import PlainForm

SPANS = {
    "hour": ("Last hour", timedelta(hours=1)),
    "day": ("Last 24 hours", timedelta(days=1)),
    "week": ("Last 7 days", timedelta(days=7)),
    "month": ("Last 30 days", timedelta(days=30)),
}
INDEXED = ("caller", "engine", "profile", "signal", "reason")
MAX_ID = 2**63 - 1


def values_of(column: str) -> list[str]:
    """Hops along the column's index, a step for each value. DISTINCT would read every row."""
    table, name = map(connection.ops.quote_name, (Intervention._meta.db_table, column))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH RECURSIVE hops(found) AS (
                SELECT MIN({name}) FROM {table}
                UNION ALL
                SELECT (SELECT MIN({name}) FROM {table} WHERE {name} > found)
                FROM hops WHERE found IS NOT NULL
            )
            SELECT found FROM hops WHERE found <> ''
            """
        )
        return [value for (value,) in cursor.fetchall()]


def _choice(choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, choices={"": "Any", **choices})


def _open_choice() -> forms.CharField:
    # Any value is valid: a link may name a caller that has no rows yet.
    return forms.CharField(required=False, widget=forms.Select)


def _label(column: str, value: str) -> str:
    # The value comes first, since a closed select shows only a label's first words.
    if column == "reason" and value in words.REASONS:
        return f"{value}: {words.REASONS[value]}"
    return value


class LedgerFilter(PlainForm):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=500,
        widget=forms.SearchInput({"placeholder": "Session, signal or text"}),
    )
    time = _choice({key: label for key, (label, _) in SPANS.items()})
    caller = _open_choice()
    engine = _open_choice()
    profile = _open_choice()
    signal = _open_choice()
    outcome = _choice(words.OUTCOMES)
    reason = _open_choice()
    marked = _choice({"wrong": "Wrong"})
    before = forms.IntegerField(
        required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput
    )

    @property
    def conditions(self) -> set[str]:
        return set(self.changed_data) - {"before"}

    @property
    def is_indexed(self) -> bool:
        """Whether a page of matches is found without reading many rows that do not match."""
        asked = self.conditions
        # Operators make marks one by one, so they are few.
        return "marked" in asked or (len(asked) <= 1 and asked <= set(INDEXED))

    def offer_choices(self) -> None:
        for column in INDEXED:
            values = sorted({*values_of(column), self.data.get(column, "")} - {""})
            choices = [("", "Any"), *((value, _label(column, value)) for value in values)]
            self.fields[column].widget.choices = choices

    def rows(self) -> InterventionQuerySet:
        """Every row that matches, on whichever page."""
        if not self.is_valid():
            return Intervention.objects.none()
        asked = self.cleaned_data
        rows = Intervention.objects.filter(
            **{column: asked[column] for column in (*INDEXED, "outcome") if asked[column]}
        )
        if asked["marked"]:
            rows = rows.filter(pk__in=WrongMark.objects.values("pk"))
        if asked["time"]:
            rows = rows.filter(time__gte=timezone.now() - SPANS[asked["time"]][1])
        for word in asked["q"].split():
            rows = rows.filter(
                Q(session__icontains=word) | Q(signal__icontains=word) | Q(text__icontains=word)
            )
        return rows
