"""Finding rows in a ledger too large to count or to read through."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.fields.json import KT

from ledger_app import places, search, words
from ledger_app.filter_form import SPANS, FilterForm, choice, open_choice, search_field, values_of
from ledger_app.models import Intervention, InterventionQuerySet, WrongMark

INDEXED = ("caller", "engine", "profile", "signal", "reason")
SEARCHED = ("session", "caller", "profile", "signal", "reason", "text")
# A change of profile shows these. Its row's own `profile` is only the new one.
SEARCHED_IN_CHANGES = ("old_profile_id", "operator", "confirmed_by")
# The rows of this many sessions are found one session at a time, however old they are.
FEW_SESSIONS = 500
MAX_ID = 2**63 - 1


class LedgerFilter(FilterForm):
    q = search_field("Project, session, profile or text")
    time = choice({key: label for key, (label, _) in SPANS.items()})
    caller = open_choice()
    engine = open_choice()
    profile = open_choice()
    signal = open_choice()
    outcome = choice(words.OUTCOMES)
    reason = open_choice()
    marked = choice({"wrong": "Wrong"})
    before = forms.IntegerField(
        required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput
    )

    field_order = (
        *("q", "project", "caller", "engine", "profile"),
        *("signal", "outcome", "reason", "marked", "time", "since", "until"),
    )

    @property
    def is_indexed(self) -> bool:
        """Whether a page of matches is found without reading many rows that do not match."""
        if not self.is_valid():
            return True
        asked = self.conditions
        # Operators make marks one by one, so they are few.
        is_few = "marked" in asked or self._small_project is not None
        return is_few or (len(asked) <= 1 and asked <= set(INDEXED))

    @cached_property
    def _small_project(self) -> QuerySet[Any] | None:
        """The sessions of the project asked for, if they are few."""
        if not (name := self.cleaned_data["project"]):
            return None
        sessions = places.sessions().filter(places.in_project(name))
        return None if sessions[FEW_SESSIONS:].exists() else sessions

    def offer_choices(self) -> None:
        # The value comes first, since a closed select shows only a label's first words.
        reasons = {value: f"{value}: {label}" for value, label in words.REASONS.items()}
        for column in INDEXED:
            labels = reasons if column == "reason" else None
            self.offer(column, values_of(Intervention, column), labels)
        self.offer_projects(values_of(places.sessions().model, "project"))

    @property
    def within(self) -> Q:
        span = self.is_valid() and self.cleaned_data["time"]
        return self.period("time", SPANS[span][1] if span else None)

    def rows(self) -> InterventionQuerySet:
        """Every row that matches, on whichever page."""
        if not self.is_valid():
            return Intervention.objects.none()
        asked = self.cleaned_data
        in_changes = {key: KT(f"mode_change__{key}") for key in SEARCHED_IN_CHANGES}
        rows = Intervention.objects.alias(**in_changes).filter(
            self.within,
            *map(_holds, self.words),
            **{column: asked[column] for column in (*INDEXED, "outcome") if asked[column]},
        )
        if asked["marked"]:
            rows = rows.filter(pk__in=WrongMark.objects.values("pk"))
        if asked["project"]:
            rows = rows.filter(places.has_session(places.in_project(asked["project"])))
        if (sessions := self._small_project) is not None:
            callers, keys = sessions.values("caller__name"), sessions.values("key")
            by_index = Intervention.objects.filter(caller__in=callers, session__in=keys)
            rows = rows.filter(pk__in=by_index.values("pk"))
        return rows


def _holds(word: str) -> Q:
    reasons = [key for key, label in words.REASONS.items() if word.lower() in label.lower()]
    return (
        search.holds(word, *SEARCHED)
        | Q(reason__in=reasons)
        | (Q(mode_change__isnull=False) & search.holds(word, *SEARCHED_IN_CHANGES))
        | Q(pk__in=WrongMark.objects.filter(search.holds(word, "reason")).values("pk"))
        | places.has_session(search.holds(word, "project", "branch"))
    )
