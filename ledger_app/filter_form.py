"""What the filters of the ledger and of the sessions share. `console/filters.html` draws one."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db import connection
from django.db.models import Model, Q
from django.utils import timezone

from ledger_app import places
from ledger_app.forms import PlainForm

SPANS = {
    "hour": ("Last hour", timedelta(hours=1)),
    "day": ("Last 24 hours", timedelta(days=1)),
    "week": ("Last 7 days", timedelta(days=7)),
    "month": ("Last 30 days", timedelta(days=30)),
}
# Each word adds to the query, and a few hundred keep PostgreSQL busy for seconds.
_MOST_WORDS = 40
_FIRST_DAY, _LAST_DAY = date(1970, 1, 1), date(2999, 12, 31)
_MOST_OFFSET_MINUTES = 18 * 60


def values_of(model: type[Model], column: str) -> list[str]:
    """Hops along the column's index, a step for each value. DISTINCT would read every row."""
    table, name = map(connection.ops.quote_name, (model._meta.db_table, column))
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


def choice(choices: dict[str, str], label: str | None = None) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, choices={"": "Any", **choices}, label=label)


def open_choice() -> forms.CharField:
    # Any value is valid: a link may name a caller that has no rows yet.
    return forms.CharField(required=False, widget=forms.Select)


def search_field(placeholder: str) -> forms.CharField:
    widget = forms.SearchInput({"placeholder": placeholder})
    return forms.CharField(label="Search", required=False, max_length=500, widget=widget)


class DayField(forms.DateField):
    def __init__(self, label: str) -> None:
        super().__init__(
            label=label,
            required=False,
            # Whether 01/02 is in January depends on who typed it.
            input_formats=["%Y-%m-%d"],
            widget=forms.DateInput({"type": "date"}),
            error_messages={"invalid": "This is not a date. Write it as 2030-01-31."},
        )

    def validate(self, value: date | None) -> None:
        if value and not _FIRST_DAY <= value <= _LAST_DAY:
            raise forms.ValidationError(f"Use a year from {_FIRST_DAY.year} to {_LAST_DAY.year}.")


def _offset_field() -> forms.IntegerField:
    return forms.IntegerField(
        label="Time zone",
        required=False,
        min_value=-_MOST_OFFSET_MINUTES,
        max_value=_MOST_OFFSET_MINUTES,
        widget=forms.HiddenInput,
    )


class FilterForm(PlainForm):
    project = open_choice()
    since = DayField("From")
    until = DayField("To")
    # Pages show times in the browser's zone, so `filters.js` sends its minutes east of UTC.
    # There are two, since the clocks may change within the range.
    since_offset = _offset_field()
    until_offset = _offset_field()

    @property
    def conditions(self) -> set[str]:
        return {name for name in self.changed_data if not self[name].is_hidden}

    def clean(self) -> None:
        if "q" in self.cleaned_data and len(self.words) > _MOST_WORDS:
            self.add_error("q", f"This has {len(self.words)} words; the most is {_MOST_WORDS}.")
        since, until = map(self.cleaned_data.get, ("since", "until"))
        if since and until and until < since:
            self.add_error("until", f"The range ends on {until}, before it begins on {since}.")

    @property
    def first_moment(self) -> datetime | None:
        return self._moment("since", time.min)

    @property
    def last_moment(self) -> datetime | None:
        return self._moment("until", time.max)

    def _moment(self, name: str, clock: time) -> datetime | None:
        if not (self.is_valid() and (day := self.cleaned_data[name])):
            return None
        offset = timedelta(minutes=self.cleaned_data[f"{name}_offset"] or 0)
        return datetime.combine(day, clock, UTC) - offset

    def period(self, column: str, span: timedelta | None) -> Q:
        """Within the dates, and no longer ago than `span`."""
        starts = filter(None, (self.first_moment, span and timezone.now() - span))
        bounds: dict[str, Any] = {"gte": max(starts, default=None), "lte": self.last_moment}
        return Q(**{f"{column}__{side}": at for side, at in bounds.items() if at})

    @property
    def words(self) -> list[str]:
        # A session's name may be pasted as it is shown, with dots between its parts.
        return [word for word in dict.fromkeys(self.cleaned_data["q"].split()) if word != "·"]

    def offer(self, name: str, values: Iterable[str], labels: dict[str, str] | None = None) -> None:
        ordered = sorted({*values, self.data.get(name, "")} - {""}, key=str.casefold)
        choices = [(value, (labels or {}).get(value, value)) for value in ordered]
        self.fields[name].widget.choices = [("", "Any"), *choices]

    def offer_projects(self, names: Iterable[str]) -> None:
        self.offer("project", [places.NO_PROJECT, *names], {places.NO_PROJECT: "No project"})
