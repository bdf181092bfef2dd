"""Events that a server could not record, until their sessions know of it.

A drop is noted in shared memory, since the database may be its cause. `publish` tells the other
servers.
"""

import threading
from datetime import datetime, timedelta

from django.utils import timezone

from guidance_core.judge import State, gaps
from profiles_app.db.storage import write_transaction
from profiles_app.models import Caller, Session
from profiles_app.shared_memory import Times

_MOST_REMEMBERED = 10_000
# A session that is first heard of so soon after an outage may have begun during it.
_FIRST_EVENT_WITHIN = timedelta(hours=1)
# The clocks of two servers may differ by this much.
_SKEW_SECONDS = 60

# A token's hash and a session's key. With no key, it is any session of that token.
_Sender = tuple[str, str]
_lock = threading.Lock()
_dropped = Times("drops", groups=2048)
# When this server first met each time that lay in the future, since a clock had been ahead.
_first_met = Times("future drops", groups=256)
_unpublished: dict[_Sender, datetime] = {}
has_news = threading.Event()


def note_drop(token_hash: str, key: str) -> None:
    sender, now = (token_hash, key), timezone.now()
    with _lock:
        _dropped[sender] = now.timestamp()
        _unpublished.pop(sender, None)
        _unpublished[sender] = now
        if len(_unpublished) > _MOST_REMEMBERED:
            del _unpublished[next(iter(_unpublished))]
    has_news.set()


def note_outage() -> None:
    """No server was listening until now, or a worker has died with the events that it held."""
    with write_transaction():
        if Session.objects.exists():
            Caller.objects.update(missed_at=timezone.now())


def publish() -> None:
    with _lock:
        drops = list(_unpublished.items())
    for sender, time in drops:
        token_hash, key = sender
        callers = Caller.objects.filter(token_hash=token_hash)
        rows = Session.objects.filter(caller__in=callers, key=key) if key else callers
        with write_transaction():
            rows.exclude(missed_at__range=(time, timezone.now())).update(missed_at=time)
        with _lock:
            if _unpublished.get(sender) == time:
                del _unpublished[sender]


def account_for(session: Session, state: State, now: datetime, *, client_missed: bool) -> None:
    """Tell the state of each loss that it has not heard of. It costs no query."""
    token_hash = session.caller.token_hash or ""
    known = state.accounted_until
    if not known or known > now.timestamp() + _SKEW_SECONDS:
        known = (now - _FIRST_EVENT_WITHIN).timestamp()

    def since(published: datetime | None, key: str) -> list[float]:
        times = (published.timestamp() if published else 0, _dropped.get((token_hash, key), 0))
        past = (_no_later_than(now.timestamp(), time) for time in times if time > known)
        return [time for time in past if time > known]

    own, anyones = since(session.missed_at, session.key), since(session.caller.missed_at, "")
    if own or client_missed:
        gaps.record(state, now.timestamp())
    elif anyones:
        gaps.suspect(state, now.timestamp())
    state.accounted_until = max([known, *own, *anyones])


def _no_later_than(now: float, time: float) -> float:
    """A loss with a future time was real, and had happened by when we first heard of it."""
    met = _first_met.get(time, time)
    if met > now:
        met = _first_met[time] = now
    return met
