"""Keeps a runaway client from filling the database. Each server counts alone, in memory."""

import threading
from time import monotonic

from django.conf import settings
from rest_framework import exceptions

from profiles_app.models import Caller

_lock = threading.Lock()
# For each caller, the requests that it had left, and when.
_allowances: dict[str, tuple[float, float]] = {}


class TooManyRequests(exceptions.APIException):
    status_code = 429
    # Becomes Retry-After. A second refills any allowance.
    wait = 1


def spend(caller: Caller) -> None:
    """A token bucket that holds one second's worth."""
    limit: int = settings.CONDENSATE_RATE_LIMIT
    if not limit:
        return
    with _lock:
        now = monotonic()
        left, then = _allowances.get(caller.name, (limit, now))
        left = min(limit, left + (now - then) * limit)
        if left < 1:
            raise TooManyRequests(
                f"This caller is over its limit of {limit} a second (CONDENSATE_RATE_LIMIT). "
                "Try again in a second."
            )
        _allowances[caller.name] = (left - 1, now)
