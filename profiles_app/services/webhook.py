"""Tell a team's chat that a change waits. Slack, Mattermost and Discord accept the same body."""

import json
import logging
import threading
import urllib.error
import urllib.request

from django.conf import settings
from django.db import transaction

from guidance_core.lib import home
from guidance_core.lib.text import one_line
from profiles_app.models import PendingChange

logger = logging.getLogger("profiles_app.webhook")

TIMEOUT_SECONDS = 5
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
    lines = [
        f"Condensate: session {_quoted(session.key)} of {_quoted(session.caller.name)} waits for "
        f"an operator to confirm a change from {_quoted(session.profile_id)} "
        f"to {_quoted(change.profile_id)}."
    ]
    if change.reason.strip():
        lines.append(f"Reason given: {_quoted(change.reason)}")
    # Not the request's Host: the team is asked to trust this link, so no agent may choose it.
    lines.append((settings.CONDENSATE_PUBLIC_URL or home.own_url()) + change.get_absolute_url())
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return f"`{one_line(text).translate(_HARMLESS).replace('://', ': //').strip()}`"


def _post(url: str, change: PendingChange) -> None:
    try:
        text = _message(change)
        body = json.dumps({"text": text, "content": text}).encode()
        # Discord refuses urllib's own User-Agent.
        headers = {"Content-Type": "application/json", "User-Agent": "Condensate"}
        request = urllib.request.Request(url, body, headers)
        urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()
    except Exception as error:
        # The URL is a secret, and an error's message may quote it.
        cause = type(error).__name__
        if isinstance(error, urllib.error.HTTPError):
            cause = f"HTTP {error.code}"
            error.close()
        logger.warning("The webhook was not told of pending change %s: %s", change.pk, cause)
