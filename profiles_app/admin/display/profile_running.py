"""The running sessions that a change to a profile would reach."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from guidance_core.judge import standing
from guidance_core.judge.profile import Profile, Tier
from profiles_app.models import Proof, Session
from profiles_app.services import sessions

# Each one's state is read, to see what another checklist makes of it.
MOST_EXAMINED = 200


@dataclass(frozen=True)
class Running:
    count: int = 0
    unproven: int = 0
    # Unproven now, and owing nothing under the new checklist.
    released: list[Session] = field(default_factory=list)
    # There may be more of them, among those that were not examined.
    is_partial: bool = False
    # The tier that the change would bring some of them down to.
    lowered_to: Tier | None = None
    # Those whose own tier is below the one that the profile would have.
    kept_lower: list[Session] = field(default_factory=list)

    def under_change(self, old: Profile, new: Profile) -> "Running":
        if not self.count:
            return self
        released, is_partial = [], False
        if self.unproven and old.checklist != new.checklist:
            unproven = (
                _running([old.id]).filter(task__proof=Proof.UNPROVEN).order_by("-last_heard_at")
            )
            released = [one for one in unproven[:MOST_EXAMINED] if _is_released(one, old, new)]
            is_partial = self.unproven > MOST_EXAMINED
        above = [tier.value for tier in Tier if tier.rank > new.tier.rank]
        lowers = (
            old.tier.rank > new.tier.rank and _running([old.id]).filter(tier__in=above).exists()
        )
        return replace(
            self,
            released=released,
            is_partial=is_partial,
            lowered_to=new.tier if lowers else None,
            kept_lower=below(new),
        )


def by_profile(profile_ids: Collection[str]) -> dict[str, Running]:
    counted = (
        _running(profile_ids)
        .values_list(sessions.profile_in_force(timezone.now()))
        .annotate(count=Count("pk"), unproven=Count("pk", filter=Q(task__proof=Proof.UNPROVEN)))
    )
    found = {profile_id: Running(count, unproven) for profile_id, count, unproven in counted}
    return dict.fromkeys(profile_ids, Running()) | found


def under(old: Profile, new: Profile | None = None) -> Running:
    return by_profile([old.id])[old.id].under_change(old, new or old)


def below(profile: Profile) -> list[Session]:
    """Running sessions under the profile that have a lower tier than its own, latest first."""
    lower = [tier.value for tier in Tier if tier.rank < profile.tier.rank]
    found = _running([profile.id]).filter(tier__in=lower).select_related("caller")
    return list(found.defer("state_json").order_by("-last_heard_at")[:MOST_EXAMINED])


def _running(profile_ids: Collection[str]) -> QuerySet[Session]:
    now = timezone.now()
    found = sessions.running(now).alias(in_force=sessions.profile_in_force(now))
    return found.filter(in_force__in=profile_ids)


def _is_released(session: Session, old: Profile, new: Profile) -> bool:
    state = session.state
    return bool(standing(old, state).missing) and not standing(new, state).missing
