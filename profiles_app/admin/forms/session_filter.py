"""Narrowing the list of sessions."""

import re
from datetime import datetime, timedelta
from functools import cached_property

from django import forms
from django.db.models import OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast

from guidance_core.engines import ADAPTERS
from ledger_app import places, search
from ledger_app.filter_form import SPANS, FilterForm, choice, open_choice, search_field, values_of
from profiles_app.admin import finding
from profiles_app.models import MAX_NAME_LENGTH, Caller, Profile, Session

# No engine says that a session is over, so one counts as live for this long after an event.
LIVE_FOR = timedelta(minutes=5)
_SPANS = {"live": ("Live now", LIVE_FOR), **SPANS}
_ENDED = "ended"
_PROOFS = {
    _ENDED: "Ended without proof",
    "unproven": "Unproven",
    "needs-review": "Needs review",
    "proven": "Proven",
    "unshown": "No test shows it, none broken",
    "none": "No checklist",
}
_LOOKUPS = {"caller": "caller_name", "engine": "engine"}
# Branches are too many to list, so those of this many sessions are suggested.
_SUGGESTING_SESSIONS = 100


class SessionFilter(FilterForm):
    q = search_field("Project, branch, session or commit")
    branch = forms.CharField(
        required=False,
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"list": "branches", "placeholder": "Any", "autocomplete": "off"}),
    )
    proof = choice(_PROOFS)
    basis = choice({"verified": "Verified", "seen": "Only seen"}, "Kind of verdict")
    profile = open_choice()
    caller = open_choice()
    engine = choice({name: name for name in ADAPTERS})
    active = choice({key: label for key, (label, _) in _SPANS.items()}, "Last heard")

    field_order = (
        "q",
        "project",
        "branch",
        "proof",
        "basis",
        "profile",
        *_LOOKUPS,
        "active",
        "since",
        "until",
    )

    @cached_property
    def _projects(self) -> list[str]:
        return values_of(Session, "project")

    def offer_choices(self) -> None:
        self.offer_projects(self._projects)
        self.offer("profile", Profile.objects.live().values_list("id", flat=True))
        self.offer("caller", Caller.objects.values_list("name", flat=True))

    @cached_property
    def branches(self) -> list[str]:
        project = self.is_valid() and self.cleaned_data["project"]
        found = Session.objects.filter(**{"project": project} if project else {}).order_by("-pk")
        return sorted(set(found.values_list("branch", flat=True)[:_SUGGESTING_SESSIONS]) - {""})

    @property
    def is_indexed(self) -> bool:
        return self.conditions <= {"active", "since", "until"}

    @property
    def within(self) -> Q:
        """For `finding.latest_first`."""
        if not (span := self.cleaned_data["active"]):
            return self.period("heard", None)
        return self.period("heard", _SPANS[span][1]) & Q(last_heard_at__isnull=False)

    @property
    def _wanted(self) -> finding.Wanted:
        verified = {"verified": True, "seen": False}.get(self.cleaned_data["basis"])
        return finding.Wanted(self.cleaned_data["profile"], verified)

    @property
    def ended(self) -> finding.Wanted | None:
        """Only the search for work that ended without proof looks at earlier tasks."""
        return self._wanted if self.is_valid() and self.cleaned_data["proof"] == _ENDED else None

    def narrow(self, found: QuerySet[Session], now: datetime) -> QuerySet[Session]:
        """By all but the period. The form is valid."""
        given = self.cleaned_data
        conditions = [search.holds(word, *finding.SEARCHED) for word in self.words]
        conditions += [Q((column, given[name])) for name, column in _LOOKUPS.items() if given[name]]
        if given["project"]:
            conditions.append(places.in_project(given["project"], "project_name"))
        if given["branch"]:
            conditions.append(search.holds(given["branch"], "branch"))
        if self.ended:
            conditions.append(finding.lacked_proof(now, self.ended))
        else:
            conditions.append(self._wanted.of())
            conditions.append(finding.stands(given["proof"]) if given["proof"] else Q())
        # Given the plain columns, SQLite would go by their indexes, and sort all of their sessions.
        found = found.alias(
            project_name=Cast("project", TextField()),
            caller_name=Subquery(Caller.objects.filter(pk=OuterRef("caller")).values("name")),
        )
        return found.filter(*conditions)

    def projects_named(self) -> tuple[Q, bool]:
        """The projects that are asked for or searched for, and whether all their sessions match."""
        if name := self.cleaned_data["project"]:
            return places.in_project(name), self.conditions == {"project"}
        patterns = [re.compile(search.pattern(word)) for word in self.words]
        hits = {name: [bool(each.search(name)) for each in patterns] for name in self._projects}
        names = [name for name, found in hits.items() if any(found)]
        is_all = self.conditions == {"q"} and all(all(hits[name]) for name in names)
        return Q(project__in=names), is_all
