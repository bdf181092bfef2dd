"""A limit on wrong passwords, for the console and the API alike. Links never meet it.

Each failure takes one of a few slots for its user name and one for its address, until it expires.
The slots are rows of the database cache, so all servers share them. They hold a keyed digest and
a time, and no name: people type passwords into that field too.
"""

import math
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.cache import caches
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ledger_app.writing import storable
from profiles_app.db.storage import write_transaction

WINDOW = timedelta(minutes=15)
FAILURES_PER_NAME = 5
FAILURES_PER_ADDRESS = 30
CACHE = "failed-sign-ins"


class TooManyFailures(ValidationError):
    """A sign-in form shows this as its own error."""

    def __init__(self, wait: timedelta) -> None:
        minutes = math.ceil(wait.total_seconds() / 60)
        super().__init__(
            f"Too many failed sign-ins. Try again in {minutes} minute{'s' * (minutes != 1)}, "
            "or sign in with a one-time link from `condensate login`."
        )


class LimitedBackend(ModelBackend):
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        name = storable(username or "")
        limits = [_slots("name", name, FAILURES_PER_NAME)]
        if request is not None:
            address = request.META.get("REMOTE_ADDR", "")
            limits.append(_slots("address", address, FAILURES_PER_ADDRESS))
        if wait := max(_wait(slots) for slots in limits):
            raise TooManyFailures(wait)
        user = super().authenticate(request, name, password)
        if user is None:
            with write_transaction():
                for slots in limits:
                    _take_one(slots)
        return user


def forgive(user: User, **kwargs: Any) -> None:
    caches[CACHE].delete_many(_slots("name", user.username, FAILURES_PER_NAME))


def _slots(kind: str, value: str, count: int) -> list[str]:
    digest = salted_hmac(kind, value, algorithm="sha256").hexdigest()
    return [f"{digest}:{number}" for number in range(count)]


def _wait(slots: list[str]) -> timedelta:
    ends: list[datetime] = list(caches[CACHE].get_many(slots).values())
    if len(ends) < len(slots):
        return timedelta(0)
    return max(min(ends) - timezone.now(), timedelta(0))


def _take_one(slots: list[str]) -> None:
    # `add` is an insert, so two failures at once take two slots; a counter would lose one.
    for slot in slots:
        if caches[CACHE].add(slot, timezone.now() + WINDOW, WINDOW.total_seconds()):
            return
