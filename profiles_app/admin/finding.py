"""What the list of sessions and the Overview ask of the database, so that they agree."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from guidance_core.findings import UNVERIFIED, Ruling
from profiles_app.models import Proof, Session, Task
from profiles_app.models.sessions import Activity
from profiles_app.services import sessions

SEARCHED = ("project", "branch", "key", "commit")


def stands(standing: str, task: str = "task__") -> Q:
    """`Task.standing`, for the database."""
    if standing in ("unproven", "needs-review"):
        is_review = standing == "needs-review"
        return Q((f"{task}proof", Proof.UNPROVEN), (f"{task}needs_review", is_review))
    is_unshown = Q((f"{task}ruling", Ruling.UNSHOWN))
    if standing == "unshown":
        return is_unshown & ~Q((f"{task}proof", Proof.UNPROVEN))
    return Q((f"{task}proof", standing)) & ~is_unshown


@dataclass(frozen=True)
class Wanted:
    """What else is asked of a task. All of it must hold of the same one."""

    profile: str = ""
    verified: bool | None = None

    def of(self, task: str = "task__") -> Q:
        found = Q((f"{task}profile", self.profile)) if self.profile else Q()
        is_seen = Q((f"{task}ruling__in", UNVERIFIED))
        return found if self.verified is None else found & (~is_seen if self.verified else is_seen)


ANY = Wanted()
_ENDED_UNPROVEN = Task.objects.filter(stands("unproven", ""), ended_at__isnull=False)


def latest_first() -> QuerySet[Any]:
    """By the index `sessions_by_heard`. A session with no event yet counts from its start."""
    heard = Coalesce("last_heard_at", "started_at")
    return Session.objects.annotate(heard=heard).order_by("-heard", "-pk")


def lacked_proof(now: datetime, wanted: Wanted = ANY) -> Q:
    """Sessions in which some work ended without proof."""
    earlier = _ENDED_UNPROVEN.filter(wanted.of(""), session=OuterRef("pk")).values("pk")
    # Not EXISTS, for which PostgreSQL would read every task first.
    return (_latest_lacked_proof(now) & wanted.of()) | Q(IsNull(Subquery(earlier[:1]), False))


def _latest_lacked_proof(now: datetime) -> Q:
    """The agent has stopped and was let go, or it fell silent in the middle of a turn.

    One that was sent back is still at work, and one that awaits its first message has done none.
    """
    is_silent = Q(activity=Activity.WORKING, last_heard_at__lt=now - sessions.RUNNING_FOR)
    return stands("unproven") & (Q(activity=Activity.STOPPED) | is_silent)


def to_show(ids: list[int], now: datetime, ended: Wanted | None = None) -> list[Any]:
    """These sessions, in this order, with what a row says of each.

    `latest_lacked_proof` is about the open task. `earlier_unproven` lists the ended ones that had
    no proof, newest first. `matched` is the session's task, or with `ended`, the latest such one.
    """
    found = Session.objects.select_related("caller", "task")
    found = found.annotate(latest_lacked_proof=_latest_lacked_proof(now) & (ended or ANY).of())
    by_id: dict[int, Any] = found.defer("state_json").in_bulk(ids)
    for session in by_id.values():
        session.earlier_unproven, session.matched = [], session.task
    earlier = _ENDED_UNPROVEN.filter((ended or ANY).of(""), session__in=ids)
    for task in earlier.defer("steps", "items", "verifications").order_by("-pk"):
        if task.session_id in by_id:
            by_id[task.session_id].earlier_unproven.append(task)
    if ended:
        _match_earlier([one for one in by_id.values() if not one.latest_lacked_proof])
    # Retention may have deleted one since it was chosen.
    return [by_id[pk] for pk in ids if pk in by_id]


def _match_earlier(found: list[Any]) -> None:
    every = list(Task.objects.filter(session__in=found).values_list("session", "pk"))
    for session in found:
        if session.earlier_unproven and (task := session.earlier_unproven[0]) != session.task:
            session.matched = task
            session.matched_number = sum(of == session.pk and pk <= task.pk for of, pk in every)
