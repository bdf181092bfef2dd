"""Each experiment's two arms, side by side. The unit is always the session."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.db.models import Count, F, Max, Min, Q, Sum

from ledger_app.reach import EVERYTHING, Reach
from profiles_app.effect.intervals import Interval, Mean, Share
from profiles_app.models import Enrolment, Profile

# In each arm. Tool calls are skewed, and in a smaller sample their intervals are too narrow.
MIN_SESSIONS = 20

Sample = TypeVar("Sample", Share, Mean)


@dataclass(frozen=True)
class Comparison(Generic[Sample]):
    guided: Sample
    held_out: Sample

    @property
    def difference(self) -> Interval | None:
        """Guided less held out, or None while there is not enough data."""
        if min(self.guided.size, self.held_out.size) < MIN_SESSIONS:
            return None
        return self.guided.minus(self.held_out)


@dataclass(frozen=True)
class Experiment:
    profile: str
    signal: str
    percent: int
    running: bool
    first_enrolled: datetime | None
    last_enrolled: datetime | None
    guided: int
    held_out: int
    # Of the sessions with an outcome.
    success: Comparison[Share]
    # Of the sessions that have stopped; `proven`, of those with a checklist.
    proven: Comparison[Share]
    unbacked_claims: Comparison[Share]
    tool_calls: Comparison[Mean]

    @property
    def outcomes_are_lopsided(self) -> bool:
        """Whether one arm has its outcome posted more often than chance would explain."""
        gap = Comparison(
            Share(self.guided, self.success.guided.size),
            Share(self.held_out, self.success.held_out.size),
        ).difference
        return gap is not None and not gap.low <= 0 <= gap.high


def experiments(reach: Reach = EVERYTHING) -> list[Experiment]:
    """Those that run come first; then those with enough data; then the latest."""
    running = [
        (profile.id, profile.hold_out_signal, profile.hold_out_percent)
        for row in Profile.objects.live().filter(document__hold_out_percent__gt=0).order_by("id")
        for profile in [row.definition]
    ]
    arms: dict[tuple[str, str, int], dict[bool, dict[str, Any]]] = defaultdict(dict)
    for arm in _arms(reach):
        arms[arm["profile"], arm["signal"], arm["percent"]][arm["held_out"]] = arm
    found = [
        _experiment(*key, running=key in running, arms=arms[key])
        for key in dict.fromkeys([*arms, *running])
    ]
    return sorted(found, key=lambda one: (not one.running, one.tool_calls.difference is None))


def _arms(reach: Reach) -> list[Any]:
    stopped = Q(stopped=True)
    enrolled = reach.limit(Enrolment.objects.all())
    arms = enrolled.values("profile", "signal", "percent", "held_out").annotate(
        sessions=Count("pk"),
        first=Min("enrolled_at"),
        last=Max("enrolled_at"),
        outcomes=Count("session__success"),
        successes=Count("pk", filter=Q(session__success=True)),
        stops=Count("pk", filter=stopped),
        checklists=Count("proven", filter=stopped),
        proofs=Count("pk", filter=stopped & Q(proven=True)),
        claims=Count("pk", filter=stopped & Q(unbacked_claim=True)),
        calls=Sum("tool_calls", filter=stopped, default=0),
        squares=Sum(F("tool_calls") * F("tool_calls"), filter=stopped, default=0),
    )
    return list(arms.order_by("-last"))


def _experiment(
    profile: str, signal: str, percent: int, *, running: bool, arms: dict[bool, dict[str, Any]]
) -> Experiment:
    guided, held_out = arms.get(False, {}), arms.get(True, {})

    def compare(sample: type[Sample], *sums: str) -> Comparison[Sample]:
        return Comparison(
            sample(*(guided.get(name, 0) for name in sums)),
            sample(*(held_out.get(name, 0) for name in sums)),
        )

    return Experiment(
        profile,
        signal,
        percent,
        running,
        first_enrolled=min((arm["first"] for arm in arms.values()), default=None),
        last_enrolled=max((arm["last"] for arm in arms.values()), default=None),
        guided=guided.get("sessions", 0),
        held_out=held_out.get("sessions", 0),
        success=compare(Share, "outcomes", "successes"),
        proven=compare(Share, "checklists", "proofs"),
        unbacked_claims=compare(Share, "stops", "claims"),
        tool_calls=compare(Mean, "stops", "calls", "squares"),
    )
