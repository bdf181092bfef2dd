"""The host inside the server: who may use it, and threads' sessions without HTTP.

A request to itself would hold one of the server's few threads while it waited for another.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from guidance_core.client import Json
from guidance_core.lib import home
from guidance_core.lib.addresses import is_loopback
from guidance_core.lib.errors import Refused
from host_app.running import hub, starting, steering
from host_app.threads import Thread
from profiles_app.access import credentials
from profiles_app.api import modes
from profiles_app.models import Caller, Session
from profiles_app.services import catalog, consent, sessions

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")
# An agent would read a leading dash as an option.
_MODEL = re.compile(r"(?!-)\S{0,200}")


def why_closed(request: HttpRequest) -> str:
    """Why this request may not reach the host; empty if it may."""
    if settings.CONDENSATE_SHARED:
        return f"This server is shared: it {settings.CONDENSATE_SHARED}."
    if any(name.lower().startswith(_PROXY_HEADERS) for name in request.headers):
        return "This request came through a proxy."
    if not is_loopback(request.META.get("REMOTE_ADDR", "")):
        return "This request did not come from the server's own machine."
    return ""


def start(request: HttpRequest, order: starting.Order) -> Thread:
    if not (_MODEL.fullmatch(order.model) and order.model.isprintable()):
        raise Refused("A model is an id of up to 200 characters, with no space or leading dash.")
    if order.kind:
        # Here a mistyped kind can be refused, which beats an agent under the wrong profile.
        order = replace(order, kind=catalog.find(order.kind).id)
    # The server's own shell or home may name another server, which must not get its tokens.
    if os.environ.get("CONDENSATE_URL") or os.environ.get("CONDENSATE_TOKEN") or home.joined_url():
        order = replace(order, url=home.saved_url(), token=order.token or home.saved_token())
    return starting.start(order, starting.server_environment(), partial(_set_mode, request))


def reply(request: HttpRequest, thread: Thread, text: str) -> str:
    return hub.reply(thread, text, starting.server_environment(), partial(_set_mode, request))


def caller_of(thread: Thread) -> Caller | None:
    """None if its token is revoked, or is another server's."""
    return credentials.caller_with(thread.token or home.saved_token())


def sessions_of(listed: Iterable[Thread]) -> dict[str, Session]:
    """By thread id, in one query. Any caller can name a session so, hence the token decides."""
    local = home.saved_token()
    wanted = {one.id: (one.session, credentials.hash_secret(one.token or local)) for one in listed}
    keys, hashes = ({pair[side] for pair in wanted.values()} for side in (0, 1))
    found = (
        Session.objects.filter(key__in=keys, caller__token_hash__in=hashes)
        .select_related("caller", "task")
        .defer("state_json")
        .annotate(in_force=sessions.profile_in_force(timezone.now()))
    )
    by_name = {(one.key, one.caller.token_hash): one for one in found}
    return {thread_id: by_name[name] for thread_id, name in wanted.items() if name in by_name}


def _set_mode(request: HttpRequest, thread: Thread) -> Json:
    caller = caller_of(thread)
    if caller is None:
        if thread.url:
            return steering.within_the_wait(thread)
        return {"status": "error", "error": "The thread's token is unknown or revoked."}
    try:
        change = consent.set_mode(
            caller, thread.session, thread.kind, steering.REASON, can_verify=thread.can_verify
        )
    except Refused as error:
        return {"status": "error", "error": str(error)}
    if change is None:
        return {"status": "applied"}
    return {"status": "pending", "url": modes.change_url(request, change)}
