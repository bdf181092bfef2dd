"""Narrowing the list of sessions."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet

from guidance_core.engines import ADAPTERS
from ledger_app.filters import SPANS
from ledger_app.pages import PlainForm
from profiles_app.models import Caller, Profile, Session

# No engine says that a session is over, so one counts as live for this long after an event.
LIVE_FOR = timedelta(minutes=5)
_SPANS = {"live": ("Live now", LIVE_FOR), **SPANS}
_ANY = ("", "Any")


def _choice(choices: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices=choices, required=False)


def _any_of(names: Any) -> list[tuple[str, str]]:
    return [_ANY, *((name, name) for name in names)]


class SessionFilter(PlainForm):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.SearchInput({"placeholder": "Session name"}),
    )
    proof = _choice(
        [_ANY, ("unproven", "Unproven"), ("proven", "Proven"), ("none", "No checklist")]
    )
    profile = _choice(
        lambda: _any_of(Profile.objects.live().order_by("id").values_list("id", flat=True))
    )
    caller = _choice(
        lambda: _any_of(Caller.objects.order_by("name").values_list("name", flat=True))
    )
    engine = _choice(lambda: _any_of(ADAPTERS))
    active = _choice([_ANY, *((key, label) for key, (label, _) in _SPANS.items())])

    def narrow(self, found: QuerySet[Session], now: datetime) -> QuerySet[Session]:
        """`found` has the annotation `in_force`."""
        if not self.is_valid():
            return found.none()
        lookups = {
            "q": "key__icontains",
            "proof": "proof",
            "profile": "in_force",
            "caller": "caller__name",
            "engine": "engine",
        }
        given = self.cleaned_data
        found = found.filter(**{lookups[name]: given[name] for name in lookups if given[name]})
        if given["active"]:
            found = found.filter(last_heard_at__gte=now - _SPANS[given["active"]][1])
        return found
