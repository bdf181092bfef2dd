"""Finding rows in a ledger too large to count or to read through."""

import re
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import F, Q, QuerySet
from django.db.models.fields.json import KT

from ledger_app import places, search, words
from ledger_app.filter_form import SPANS, FilterForm, choice, open_choice, search_field, values_of
from ledger_app.models import Intervention, InterventionQuerySet, Outcome, WrongMark

INDEXED = ("caller", "engine", "profile", "signal", "reason")
SEARCHED = ("session", "caller", "engine", "profile", "signal", "reason", "text")
# A change of profile shows these. Its row's own `profile` is only the new one.
SEARCHED_IN_CHANGES = ("old_profile_id", "operator", "confirmed_by")
# The rows of this many sessions are found one session at a time, however old they are.
FEW_SESSIONS = 500
MAX_ID = 2**63 - 1

_SENT, _CHANGE = Q(outcome=Outcome.EMITTED), Q(mode_change__isnull=False)
_EDITED = _CHANGE & Q(mode_change__trigger=words.PROFILE_EDITED)
_STAYS = Q(old_profile_id=F("profile")) & ~Q(mode_change__trigger__in=words.UNASKED)
_KINDS = {"note": "Note", "send-back": "Send-back", "record": "Record"}
# The rows that show each badge.
_BADGES = {
    "note sent": _SENT & Q(kind="note"),
    "sent back": _SENT & Q(kind="send-back"),
    "recorded": _SENT & Q(kind="record") & ~_CHANGE,
    **{f"{kind} suppressed": ~_SENT & Q(kind=kind) for kind in _KINDS},
    "not sent": ~_SENT,
    "profile edited": _EDITED,
    "profile assigned": _CHANGE & _STAYS,
    "profile changed": _CHANGE & ~_EDITED & ~_STAYS,
    "followed": _SENT & Q(follow_through__followed=True),
    "not followed": _SENT & Q(follow_through__followed=False),
    "done untold": ~_SENT & Q(follow_through__followed=True),
    "not done": ~_SENT & Q(follow_through__followed=False),
    "marked wrong": Q(pk__in=WrongMark.objects.values("pk")),
}
_BADGE = re.compile(rf"(?<!\S)({'|'.join(_BADGES)})(?!\S)", re.IGNORECASE | re.ASCII)


class LedgerFilter(FilterForm):
    q = search_field("Project, session, profile or text")
    time = choice({key: label for key, (label, _) in SPANS.items()})
    caller = open_choice()
    engine = open_choice()
    profile = open_choice()
    kind = choice(_KINDS)
    signal = open_choice()
    outcome = choice(words.OUTCOMES)
    reason = open_choice()
    marked = choice({"wrong": "Wrong"})
    before = forms.IntegerField(
        required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput
    )

    field_order = (
        *("q", "project", "caller", "engine", "profile"),
        *("kind", "signal", "outcome", "reason", "marked", "time", "since", "until"),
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
            *_searched(" ".join(self.words)),
            **{column: asked[column] for column in (*INDEXED, "kind", "outcome") if asked[column]},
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


def _searched(text: str) -> list[Q]:
    """A badge's words count together, or "Not followed" would find the notes that were."""
    badges = [
        _BADGES[badge.lower()] | search.holds(badge, "text") for badge in _BADGE.findall(text)
    ]
    return [*badges, *map(_holds, _BADGE.sub("", text).split())]


def _holds(word: str) -> Q:
    badges = [rows for badge, rows in _BADGES.items() if word.lower() in badge.split()]
    triggers = [key for key in words.TRIGGERS if word.lower() in words.who_asked(key).split()]
    reasons = [key for key, label in words.REASONS.items() if word.lower() in label.lower()]
    return (
        search.holds(word, *SEARCHED)
        | Q(reason__in=reasons)
        | Q(*badges, *(Q(mode_change__trigger=key) for key in triggers), _connector=Q.OR)
        | (Q(mode_change__isnull=False) & search.holds(word, *SEARCHED_IN_CHANGES))
        | Q(pk__in=WrongMark.objects.filter(search.holds(word, "reason", "marked_by")).values("pk"))
        | places.has_session(search.holds(word, "project", "branch"))
    )
