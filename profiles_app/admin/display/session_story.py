"""A session in an operator's words: its checklist, and the timeline of its ledger rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.utils.text import capfirst

from guidance_core.judge import custom_notes, project_checks, rules, standing
from guidance_core.judge.decisions import Kind
from guidance_core.judge.evidence import VERIFY
from guidance_core.judge.profile import Item, Need, Profile
from ledger_app import words
from ledger_app.models import Intervention
from profiles_app import models
from profiles_app.models import Assignment, Session

ROWS_PER_PAGE = 100

_COVERED_BY = {
    Need.LINE: "a line “{id}: …” in the agent's reply",
    Need.LINE_AND_RUN: "a line “{id}: …” in the agent's reply, and any run",
    Need.RUN: "any run of the code or its tests",
    Need.FAILING_RUN: "a run that fails before the first edit",
    Need.PASSING_RUN: "a run that passes after the last edit",
}


@dataclass(frozen=True)
class Check:
    item: Item
    covered: bool
    by_verify: bool = False

    @property
    def covered_by(self) -> str:
        if self.covered and self.by_verify:
            return "a proven verdict from the agent's own condensate verify"
        return _COVERED_BY[self.item.need].format(id=self.item.id)


def checklist(session: Session, in_force: Profile, ran_out: Assignment | None) -> list[Check]:
    """Once an assignment has run out, its checklist stays as it last stood."""
    state = session.state
    profile = models.Profile.definition_of(ran_out.profile_id) if ran_out else in_force
    by_verify = {
        Need.FAILING_RUN: VERIFY in state.evidence.reproduced_by,
        Need.PASSING_RUN: state.evidence.verdict.startswith("proven"),
    }
    return [
        Check(
            item,
            item.id not in session.missing if ran_out else covered,
            by_verify.get(item.need, False) and not isinstance(item, project_checks.Check),
        )
        for item, covered in standing(profile, state).items
    ]


def who_assigned(trigger: str, operator: str) -> str:
    return f"{capfirst(words.who_asked(trigger, operator))}."


@dataclass
class Entry:
    """One row of the ledger, or several suppressed ones that are the same."""

    row: Intervention
    until: datetime
    count: int = 1
    # The ledger links to each of these too.
    repeat_ids: list[int] = field(default_factory=list)

    @property
    def style(self) -> str:
        if self.row.reason:
            return "suppressed"
        return "profile" if self.row.mode_change else self.row.kind

    @property
    def title(self) -> str:
        row = self.row
        if change := row.mode_change:
            old, new = change["old_profile_id"], change["new_profile_id"]
            if old == new:
                return f"Profile {new} assigned"
            return f"Profile changed from {old} to {new}"
        if row.kind == Kind.SEND_BACK:
            return "Send-back suppressed" if row.reason else "Agent sent back"
        if row.kind == Kind.NOTE:
            return "Note suppressed" if row.reason else "Note to the agent"
        return "Recorded, and not told to the agent"

    @property
    def signal(self) -> str:
        return (
            "" if self.row.mode_change else self.row.signal.removeprefix(custom_notes.RULE.signal)
        )

    @property
    def why(self) -> str:
        if change := self.row.mode_change:
            return who_assigned(change["trigger"], words.operator_of(change))
        return rules.why(self.row.signal)

    @property
    def withheld_because(self) -> str:
        return self.row.reason and f"{words.why_suppressed(self.row.reason)}."


@dataclass(frozen=True)
class Timeline:
    entries: list[Entry]
    # The `before` of the neighbouring pages. With later rows and no `later`, the next is the last.
    earlier: int | None
    later: int | None


def timeline(session: Session, before: int | None) -> Timeline:
    """The latest rows below an id, oldest first."""
    rows = Intervention.objects.filter(caller=session.caller.name, session=session.key)
    later = None
    if before is not None:
        ids = rows.filter(pk__gte=before).order_by("pk").values_list("pk", flat=True)
        later = next(iter(ids[ROWS_PER_PAGE : ROWS_PER_PAGE + 1]), None)
        rows = rows.filter(pk__lt=before)
    found = list(rows.with_marks().order_by("-pk")[: ROWS_PER_PAGE + 1])
    shown = found[:ROWS_PER_PAGE]
    earlier = shown[-1].pk if len(found) > len(shown) else None
    return Timeline(_fold(reversed(shown)), earlier, later)


def page_with(row: Intervention) -> int | None:
    """The `before` of a timeline that holds the row, or None if the latest one does."""
    later = Intervention.objects.filter(caller=row.caller, session=row.session, pk__gt=row.pk)
    return row.pk + 1 if later[ROWS_PER_PAGE - 1 :].exists() else None


def _fold(rows: Iterable[Intervention]) -> list[Entry]:
    """One stop can suppress several checks, so the repeats in a run need not be neighbours."""
    entries: list[Entry] = []
    run: dict[tuple[object, ...], Entry] = {}
    for row in rows:
        watch, mark = getattr(row, "follow_through", None), getattr(row, "wrong_mark", None)
        identity = (row.signal, row.reason, row.text, bool(watch and watch.followed), mark)
        if same := run.get(identity):
            same.count, same.until = same.count + 1, row.time
            same.repeat_ids.append(row.pk)
            continue
        entries.append(Entry(row, row.time))
        if row.reason:
            run[identity] = entries[-1]
        else:
            run.clear()
    return entries
