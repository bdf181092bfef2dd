"""What the list of sessions and the Overview ask of the database, so that they agree."""

from datetime import datetime
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from profiles_app.models import Proof, Session, Task
from profiles_app.models.sessions import Activity
from profiles_app.services import sessions

SEARCHED = ("project", "branch", "key", "commit")
_ENDED_UNPROVEN = Task.objects.filter(proof=Proof.UNPROVEN, ended_at__isnull=False)


def latest_first() -> QuerySet[Any]:
    """By the index `sessions_by_heard`. A session with no event yet counts from its start."""
    heard = Coalesce("last_heard_at", "started_at")
    return Session.objects.annotate(heard=heard).order_by("-heard", "-pk")


def lacked_proof(now: datetime) -> Q:
    """Sessions in which some work ended without proof."""
    earlier = _ENDED_UNPROVEN.filter(session=OuterRef("pk")).values("pk")
    # Not EXISTS, for which PostgreSQL would read every task first.
    return _latest_lacked_proof(now) | Q(IsNull(Subquery(earlier[:1]), False))


def _latest_lacked_proof(now: datetime) -> Q:
    """The agent has stopped and was let go, or it fell silent in the middle of a turn.

    One that was sent back is still at work, and one that awaits its first message has done none.
    """
    is_silent = Q(activity=Activity.WORKING, last_heard_at__lt=now - sessions.RUNNING_FOR)
    return Q(task__proof=Proof.UNPROVEN) & (Q(activity=Activity.STOPPED) | is_silent)


def to_show(ids: list[int], now: datetime) -> list[Any]:
    """These sessions, in this order, with what a row says of each.

    `latest_lacked_proof` is about the open task. `earlier_unproven` lists the ended ones that had
    no proof, newest first.
    """
    found = Session.objects.select_related("caller", "task")
    found = found.annotate(latest_lacked_proof=_latest_lacked_proof(now))
    by_id: dict[int, Any] = found.defer("state_json").in_bulk(ids)
    for session in by_id.values():
        session.earlier_unproven = []
    earlier = _ENDED_UNPROVEN.filter(session__in=ids)
    for task in earlier.only("session", "profile", "missing", "ended_at").order_by("-pk"):
        if task.session_id in by_id:
            by_id[task.session_id].earlier_unproven.append(task)
    # Retention may have deleted one since it was chosen.
    return [by_id[pk] for pk in ids if pk in by_id]
