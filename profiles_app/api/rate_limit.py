"""Keeps a runaway client from filling the database. Each server counts alone."""

from time import monotonic

from django.conf import settings
from rest_framework import exceptions

from profiles_app.models import MAX_KEY_LENGTH, Caller
from profiles_app.shared_memory import Times

# Far more than an agent sends, and far less than a server can answer.
SESSION_RATE = 20
SESSION_BURST = 20_000

# For each caller and session, when its allowance will be whole again.
_allowances = Times("allowances", groups=2048)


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
    # Its length has not been checked yet.
    session = (caller.name, key[:MAX_KEY_LENGTH])
    if settings.CONDENSATE_RATE_LIMIT and not _take(session, SESSION_RATE, SESSION_BURST):
        raise TooManyRequests(
            f"This session is over its limit of {SESSION_RATE} events a second "
            "(CONDENSATE_RATE_LIMIT=0 lifts it). Try again in a second."
        )


def _take(whose: object, rate: int, burst: int) -> bool:
    """A token bucket."""
    now = monotonic()
    whole_at = max(now, _allowances.get(whose, now))
    if round((whole_at - now) * rate, 3) > burst - 1:
        return False
    _allowances[whose] = whole_at + 1 / rate
    return True
