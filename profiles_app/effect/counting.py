"""Which sessions an experiment compares, and what each adds to its arm's sums.

A migration must delete `Subtotals` whenever what is counted here changes.
"""

from collections import Counter
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce, NullIf

from guidance_core.judge.stops import STOP_RULES
from ledger_app.models import Intervention, Outcome
from profiles_app.models import Enrolment, Task

# Enrolments are summed in blocks of this many ids, so that one block can be counted again alone.
BLOCK = 200
SEND_BACKS = frozenset(rule.signal for rule in STOP_RULES)

_OUTCOME_AT = OuterRef("session__outcome_at")
_TASK_ELSEWHERE = Task.objects.filter(
    Q(ended_at=None) | Q(ended_at__gt=_OUTCOME_AT),
    ~Q(profile=OuterRef("profile_id")),
    session=OuterRef("session_id"),
    started_at__lte=_OUTCOME_AT,
)
# An outcome belongs to the task that was open when it came.
OWNS_OUTCOME = Case(
    When(Q(away=True) | Q(session__success=None), then=False),
    When(session__outcome_at__lt=Coalesce("returned_at", "enrolled_at"), then=False),
    default=~Exists(_TASK_ELSEWHERE),
)
# Of the guidance under test: "emitted" if any was sent, else "suppressed" if any was due.
_GUIDANCE = Intervention.objects.filter(
    caller=OuterRef("session__caller__name"),
    session=OuterRef("session__key"),
    # These copies have no index, which SQLite would prefer to the session's.
    follow_through__profile=OuterRef("profile_id"),
    follow_through__signal=Coalesce(NullIf(OuterRef("signal"), Value("")), F("signal")),
).order_by("outcome")
_FACTS = (
    *("id", "profile", "signal", "percent", "held_out", "enrolled_at", "muted"),
    *("away", "stopped", "proven", "unbacked_claim", "tool_calls", "kept_success", "kept_source"),
    *("session__profile", "session__paused", "session__success"),
    *("owns_outcome", "is_verified", "guidance"),
)


class Part(NamedTuple):
    """One arm's sessions in one block."""

    block: int
    profile: str
    signal: str
    percent: int
    held_out: bool
    # Enrolled, in seconds since the epoch.
    first: float
    last: float
    sums: dict[str, int]


def count(enrolments: QuerySet[Enrolment]) -> list[Part]:
    rows = enrolments.annotate(
        owns_outcome=OWNS_OUTCOME,
        is_verified=Q(session__outcome_at=F("session__verified_at")),
        guidance=Subquery(_GUIDANCE.values("outcome")[:1]),
    )
    found: dict[tuple[int, str, str, int, bool], tuple[list[float], Counter[str]]] = {}
    for row in rows.values_list(*_FACTS, named=True).iterator():
        key = (row.id // BLOCK, row.profile, row.signal, row.percent, row.held_out)
        if key not in found:
            found[key] = [], Counter()
        times, sums = found[key]
        times.append(row.enrolled_at.timestamp())
        sums.update(rows=1, **_sums(row))
    return [Part(*key, min(times), max(times), dict(+sums)) for key, (times, sums) in found.items()]


def _sums(row: Any) -> dict[str, int]:
    success, source = row.kept_success, row.kept_source
    if row.owns_outcome and not row.session__paused:
        success, source = row.session__success, "verify" if row.is_verified else "posted"
    has_gone = row.away or row.session__paused or row.session__profile != row.profile
    has_left = has_gone and not (row.tool_calls and (row.stopped or success is not None))
    # Until guidance is due the arms are treated alike, so who leaves before that is no loss.
    if has_left and not row.guidance:
        return {}
    if row.muted is None:
        return {}
    if row.muted:
        return {"muted": 1}
    if has_left:
        return {"entered": 1, "left": 1}
    sums = {"entered": 1, "sessions": 1, "told": int(row.guidance == Outcome.EMITTED)}
    if success is not None:
        sums |= {"outcomes": 1, source: 1, "successes": int(success)}
    if row.stopped:
        sums |= {"stops": 1, "claims": int(row.unbacked_claim)}
        sums |= {"calls": row.tool_calls, "squares": row.tool_calls**2}
        sums |= {"checklists": int(row.proven is not None), "proofs": int(bool(row.proven))}
    return sums
