"""Each experiment's two arms, side by side. The unit is always the session."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar

from guidance_core.judge.profile import Profile as Definition
from ledger_app.reach import EVERYTHING, Reach
from profiles_app.effect import counting, hold_out, subtotals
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

    @property
    def is_clear(self) -> bool:
        """Whether the arms differ by more than chance would explain."""
        gap = self.difference
        return gap is not None and not gap.low <= 0 <= gap.high


@dataclass(frozen=True)
class Experiment:
    profile: str
    signal: str
    percent: int
    running: bool
    # It runs, and as the profile and the site stand now, its guided arm can be told nothing.
    is_muted: bool
    first_enrolled: datetime | None
    last_enrolled: datetime | None
    # Guided, then held out. `counting` names the sums.
    arms: tuple[Counter[str], Counter[str]]

    def _compare(self, sample: type[Sample], *sums: str) -> Comparison[Sample]:
        return Comparison(*(sample(*(arm[name] for name in sums)) for arm in self.arms))

    @property
    def guided(self) -> int:
        return self.arms[0]["sessions"]

    @property
    def held_out(self) -> int:
        return self.arms[1]["sessions"]

    @property
    def muted(self) -> int:
        return sum(arm["muted"] for arm in self.arms)

    @property
    def success(self) -> Comparison[Share]:
        return self._compare(Share, "outcomes", "successes")

    @property
    def proven(self) -> Comparison[Share]:
        return self._compare(Share, "checklists", "proofs")

    @property
    def unbacked_claims(self) -> Comparison[Share]:
        return self._compare(Share, "stops", "claims")

    @property
    def tool_calls(self) -> Comparison[Mean]:
        return self._compare(Mean, "stops", "calls", "squares")

    @property
    def told_nothing(self) -> bool:
        return self.guided > 0 and not self.arms[0]["told"]

    @property
    def leaving_is_lopsided(self) -> bool:
        return self._compare(Share, "entered", "left").is_clear

    @property
    def outcomes_are_lopsided(self) -> bool:
        return self._compare(Share, "sessions", "outcomes").is_clear

    @property
    def sources_are_lopsided(self) -> bool:
        return self._compare(Share, "outcomes", "verify").is_clear


def experiments(reach: Reach = EVERYTHING) -> list[Experiment]:
    """Those that run come first; then those with enough data; then the latest."""
    running = {
        (profile.id, profile.hold_out_signal, profile.hold_out_percent): profile
        for row in Profile.objects.live().filter(document__hold_out_percent__gt=0).order_by("id")
        for profile in [row.definition]
    }
    newest = reach.limit(Enrolment.objects.all())
    parts: dict[tuple[str, str, int], list[counting.Part]] = {key: [] for key in running}
    for part in counting.count(newest) if reach.edge else subtotals.everything():
        parts.setdefault((part.profile, part.signal, part.percent), []).append(part)
    latest_first = sorted(parts, key=lambda key: -max((one.last for one in parts[key]), default=0))
    found = [_experiment(key, running.get(key), parts[key]) for key in latest_first]
    return sorted(found, key=lambda one: (not one.running, one.tool_calls.difference is None))


def _experiment(
    key: tuple[str, str, int], running: Definition | None, parts: list[counting.Part]
) -> Experiment:
    arms: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for part in parts:
        arms[part.held_out].update(part.sums)
    times = [time for part in parts for time in (part.first, part.last)]
    return Experiment(
        *key,
        running=running is not None,
        is_muted=running is not None and hold_out.is_muted(running),
        first_enrolled=datetime.fromtimestamp(min(times), UTC) if times else None,
        last_enrolled=datetime.fromtimestamp(max(times), UTC) if times else None,
        arms=arms,
    )
