"""Tell a team's chat that a change waits. Slack, Mattermost and Discord accept the same body.

What is owed is a row, written with the change. Every worker may send, and takes a row by counting
its try. Only the oldest is ever taken, so a wait that the chat asks of one message holds for all.
"""

import json
import logging
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from http.client import HTTPException, InvalidURL
from typing import NoReturn

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from guidance_core.lib import home
from guidance_core.lib.text import one_line
from profiles_app.db import storage
from profiles_app.models import OwedWebhook, PendingChange, Status

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
MOST_TRIES = 20
_LONGEST_PAUSE_SECONDS = 300
_LONGEST_ASKED_SECONDS = 3600
# A try that has not ended by then died with its server.
_TAKEN_FOR = timedelta(seconds=30)
# For what another server has left behind.
_LOOK_EVERY_SECONDS = 30
_TRY_LATER = (408, 429, *range(500, 600))
_has_news = threading.Event()
# Look-alikes for what could end a code span, ping someone or make a link.
_HARMLESS = str.maketrans(
    {
        "`": "'",
        "\\": "\N{FULLWIDTH REVERSE SOLIDUS}",
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    }
)


def announce_on_commit(change: PendingChange) -> None:
    if settings.CONDENSATE_WEBHOOK_URL:
        OwedWebhook.objects.get_or_create(change=change, defaults={"due_at": timezone.now()})
        transaction.on_commit(_has_news.set)


def start() -> None:
    if settings.CONDENSATE_WEBHOOK_URL:
        threading.Thread(target=_keep_sending, name="webhook", daemon=True).start()


def _keep_sending() -> NoReturn:
    # Hooks queue behind this thread's writes, so it must not wait out a locked database.
    storage.shorten_waits()
    while True:
        _has_news.clear()
        try:
            pause = send_due()
        except Exception as error:
            # The database may be away for a while, and this thread has to outlast that.
            logger.info("Webhooks cannot be sent for now: %s", type(error).__name__)
            pause = TIMEOUT_SECONDS
        connection.close()
        _has_news.wait(min(pause, _LOOK_EVERY_SECONDS))


def send_due() -> float:
    """Returns the seconds until there may be more to send."""
    oldest_first = OwedWebhook.objects.select_related("change__session__caller").order_by("pk")
    while owed := oldest_first.first():
        now = timezone.now()
        wait = (owed.due_at - now).total_seconds()
        # Only a clock that was ahead can have set a longer wait.
        if 0 < wait <= _LONGEST_ASKED_SECONDS:
            return wait
        with storage.write_transaction():
            untaken = OwedWebhook.objects.filter(pk=owed.pk, tries=owed.tries)
            if not untaken.update(tries=owed.tries + 1, due_at=now + _TAKEN_FOR):
                continue
        tries, is_waiting = owed.tries + 1, owed.change.current_status == Status.PENDING
        pause = _try(owed.change, tries) if is_waiting else None
        with storage.write_transaction():
            taken = OwedWebhook.objects.filter(pk=owed.pk, tries=tries)
            if pause is None:
                taken.delete()
            else:
                taken.update(due_at=timezone.now() + timedelta(seconds=pause))
    return _LOOK_EVERY_SECONDS


def _message(change: PendingChange) -> str:
    session = change.session
    who = f"session {_quoted(session.key)} of {_quoted(session.caller.name)}"
    if session.place:
        who = f"{_quoted(session.place)} ({who})"
    old, new = _quoted(session.profile_id), _quoted(change.profile_id)
    what = f"a higher tier under {new}" if old == new else f"a change from {old} to {new}"
    lines = [f"Condensate: {who} waits for an operator to confirm {what}."]
    if change.reason.strip():
        lines.append(f"Reason given: {_quoted(change.reason)}")
    # Not the request's Host: the team is asked to trust this link, so no agent may choose it.
    lines.append((settings.CONDENSATE_PUBLIC_URL or home.own_url()) + change.get_absolute_url())
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return f"`{one_line(text).translate(_HARMLESS).replace('://', ': //').strip()}`"


def _try(change: PendingChange, tries: int) -> float | None:
    """The seconds until the next try, or None if there is to be none."""
    asked = 0.0
    try:
        _post(change)
        return None
    except urllib.error.HTTPError as error:
        cause, may_pass = f"HTTP {error.code}", error.code in _TRY_LATER
        asked = _seconds(error.headers.get("Retry-After", ""))
        error.close()
    except Exception as error:
        # The URL is a secret, and an error's message may quote it.
        cause = type(error.reason if isinstance(error, urllib.error.URLError) else error).__name__
        may_pass = isinstance(error, OSError | HTTPException) and not isinstance(error, InvalidURL)
    pause: float = asked or min(2 ** (tries - 1), _LONGEST_PAUSE_SECONDS)
    is_last = not may_pass or tries >= MOST_TRIES or pause > _LONGEST_ASKED_SECONDS
    then = "It is given up" if is_last else f"It is tried again in {pause:.0f} s"
    logger.warning("The webhook was not told of pending change %s: %s. %s.", change.pk, cause, then)
    return None if is_last else pause


def _seconds(retry_after: str) -> float:
    """The header has a number or a date. What is neither, or is past, gives 0."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def _post(change: PendingChange) -> None:
    text, session = _message(change), change.session
    names = {"session": session.key, "project": session.project, "branch": session.branch}
    body = json.dumps({"text": text, "content": text, **names}).encode()
    # Discord refuses urllib's own User-Agent.
    headers = {"Content-Type": "application/json", "User-Agent": "Condensate"}
    request = urllib.request.Request(settings.CONDENSATE_WEBHOOK_URL, body, headers)
    urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()
