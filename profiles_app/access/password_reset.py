"""A sign-in by link stands in for a forgotten password: once, in that browser, and not for long."""

from django.http import HttpRequest
from django.utils import timezone

MINUTES = 15
_UNTIL = "may_reset_password_until"


def allow(request: HttpRequest) -> None:
    # A copy of this browser's earlier cookie must not gain the right too.
    request.session.cycle_key()
    request.session[_UNTIL] = timezone.now().timestamp() + MINUTES * 60


def is_allowed(request: HttpRequest) -> bool:
    return bool(timezone.now().timestamp() < request.session.get(_UNTIL, 0))


def end(request: HttpRequest) -> None:
    request.session.pop(_UNTIL, None)
