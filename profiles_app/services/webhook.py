"""Tell a team's chat that a change waits. Slack, Mattermost and Discord accept the same body."""

import json
import logging
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep

from django.conf import settings
from django.core.files import locks
from django.db import transaction

from guidance_core.lib import home
from guidance_core.lib.text import one_line
from profiles_app.models import PendingChange

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
MOST_TRIES = 8
PATIENCE_SECONDS = 600
_TRY_LATER = (429, 503)
# Messages take turns, so that a wait that the chat asks of one holds for all.
_SENDER = threading.Lock()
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
    if url := settings.CONDENSATE_WEBHOOK_URL:
        thread = threading.Thread(target=_post, args=(url, change), name="webhook", daemon=True)
        transaction.on_commit(thread.start, robust=True)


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


def _deliver(request: urllib.request.Request) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with _SENDER, (home.home() / "webhook.lock").open("w") as workers_turn:
        locks.lock(workers_turn, locks.LOCK_EX)
        if time.monotonic() > deadline:
            raise TimeoutError
        for tries in range(1, MOST_TRIES + 1):
            try:
                urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()
                return
            except urllib.error.HTTPError as error:
                wait = _seconds(error.headers.get("Retry-After", "")) or 2 ** (tries - 1)
                too_late = tries == MOST_TRIES or time.monotonic() + wait > deadline
                if error.code not in _TRY_LATER or too_late:
                    raise
                error.close()
            sleep(wait)


def _seconds(retry_after: str) -> float:
    """The header has a number or a date. What is neither, or is past, gives 0."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def _post(url: str, change: PendingChange) -> None:
    try:
        text = _message(change)
        session = change.session
        names = {"session": session.key, "project": session.project, "branch": session.branch}
        body = json.dumps({"text": text, "content": text, **names}).encode()
        # Discord refuses urllib's own User-Agent.
        headers = {"Content-Type": "application/json", "User-Agent": "Condensate"}
        _deliver(urllib.request.Request(url, body, headers))
    except Exception as error:
        # The URL is a secret, and an error's message may quote it.
        cause = type(error).__name__
        if isinstance(error, urllib.error.HTTPError):
            cause = f"HTTP {error.code}"
            error.close()
        logger.warning("The webhook was not told of pending change %s: %s", change.pk, cause)
