"""Deletes what is older than CONDENSATE_RETENTION_DAYS, in batches too small to hold up a hook."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NoReturn

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from ledger_app.models import Intervention
from profiles_app.db.storage import write_transaction
from profiles_app.models import PendingChange, Session

logger = logging.getLogger(__name__)

BATCH = 25
PAUSE_SECONDS = 0.025
INTERVAL_SECONDS = 3600


def keep_pruning(days: int) -> NoReturn:
    while True:
        try:
            rows, sessions = prune(days)
            if rows or sessions:
                logger.info("Retention deleted %s ledger rows and %s sessions.", rows, sessions)
        except Exception:
            # The database may be away for a while, and this thread has to outlast that.
            logger.exception("Retention failed, and will run again in an hour.")
        finally:
            connection.close()
        time.sleep(INTERVAL_SECONDS)


def prune(days: int) -> tuple[int, int]:
    """The numbers of ledger rows and of sessions deleted."""
    cutoff = timezone.now() - timedelta(days=days)
    return sum(_prune_ledger(cutoff)), sum(_prune_sessions(cutoff))


def _prune_ledger(cutoff: datetime) -> Iterator[int]:
    old = Intervention.objects.filter(time__lt=cutoff)
    while ids := list(old.order_by("time").values_list("pk", flat=True)[:BATCH]):
        yield _delete(old, ids)


def _prune_sessions(cutoff: datetime) -> Iterator[int]:
    recent_changes = PendingChange.objects.filter(session=OuterRef("pk"), expires_at__gte=cutoff)
    idle = (
        Session.objects.filter(~Exists(recent_changes), started_at__lt=cutoff)
        .exclude(last_heard_at__gte=cutoff)
        .exclude(assigned_until__gte=cutoff)
        .exclude(outcome_at__gte=cutoff)
    )
    # No index serves this search, so each batch goes on from the last and the table is read once.
    ids = [0]
    while ids := list(
        idle.filter(pk__gt=ids[-1]).order_by("pk").values_list("pk", flat=True)[:BATCH]
    ):
        yield _delete(idle, ids)


def _delete(expired: QuerySet[Any], ids: list[int]) -> int:
    time.sleep(PAUSE_SECONDS)
    with write_transaction():
        # A locked row is in use by a hook, or is being deleted by another server.
        free = expired.model.objects.filter(pk__in=ids).select_for_update(skip_locked=True)
        locked = list(free.values_list("pk", flat=True))
        # Asked again under the lock, since a session may have woken after it was chosen.
        _, counts = expired.filter(pk__in=locked).only("pk").delete()
    return counts.get(expired.model._meta.label, 0)
