"""Keeps a runaway client from filling the database. Each server counts alone, in memory."""

import threading
from time import monotonic

from django.conf import settings
from rest_framework import exceptions

from profiles_app.models import Caller

# Far more than an agent sends, and far less than a server can answer.
SESSION_RATE = 20
SESSION_BURST = 20_000
_MOST_REMEMBERED = 10_000

_lock = threading.Lock()
# For each caller and session, the requests that it had left, and when. The latest used is last.
_allowances: dict[object, tuple[float, float]] = {}


class TooManyRequests(exceptions.APIException):
    status_code = 429
    # Becomes Retry-After. Within a second, any allowance has a request again.
    wait = 1


def spend(caller: Caller) -> None:
    limit: int = settings.CONDENSATE_RATE_LIMIT
    if limit and not _take(caller.name, rate=limit, burst=limit):
        raise TooManyRequests(
            f"This caller is over its limit of {limit} a second (CONDENSATE_RATE_LIMIT). "
            "Try again in a second."
        )


def spend_for_session(caller: Caller, key: str) -> None:
    """One runaway can fill a server while its caller sends no more than a large team does."""
    # Hashed, since the key's length has not been checked yet.
    session = (caller.name, hash(key))
    if settings.CONDENSATE_RATE_LIMIT and not _take(session, SESSION_RATE, SESSION_BURST):
        raise TooManyRequests(
            f"This session is over its limit of {SESSION_RATE} events a second "
            "(CONDENSATE_RATE_LIMIT=0 lifts it). Try again in a second."
        )


def _take(whose: object, rate: int, burst: int) -> bool:
    """A token bucket."""
    with _lock:
        now = monotonic()
        left, then = _allowances.pop(whose, (burst, now))
        left = min(burst, left + (now - then) * rate)
        _allowances[whose] = (left - 1 if left >= 1 else left, now)
        if len(_allowances) > _MOST_REMEMBERED:
            del _allowances[next(iter(_allowances))]
        return left >= 1
