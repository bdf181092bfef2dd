"""Which session an MCP call comes from. The engine's hook tells of the call before it is made."""

from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from guidance_core.engines.base import OwnCall
from guidance_core.lib.errors import Refused
from profiles_app.db.storage import write_transaction
from profiles_app.models import AnnouncedCall, Caller
from profiles_app.services import sessions

# The user may be asked first. Without an id, a call that was never made could pass for another's.
_WITH_ID, _WITHOUT_ID = timedelta(hours=1), timedelta(minutes=1)


def _mark(caller: Caller, call: OwnCall) -> str:
    identity = ascii([caller.pk, call.id or [call.tool, sorted(call.arguments.items())]])
    return salted_hmac("own-call", identity, algorithm="sha256").hexdigest()


def hear(caller: Caller, key: str, call: OwnCall) -> None:
    sessions.check_key(key)
    now, mark = timezone.now(), _mark(caller, call)
    with write_transaction():
        AnnouncedCall.objects.filter(expires_at__lt=now).delete()
        same = AnnouncedCall.objects.filter(mark=mark, session=key)
        if not call.has_ended:
            lifetime = _WITH_ID if call.id else _WITHOUT_ID
            AnnouncedCall.objects.create(mark=mark, session=key, expires_at=now + lifetime)
        elif announced := same.first():
            announced.delete()


def session_of(caller: Caller, call: OwnCall) -> str:
    """Empty if no hook has told of this call."""
    live = AnnouncedCall.objects.filter(mark=_mark(caller, call), expires_at__gt=timezone.now())
    keys = set(live.values_list("session", flat=True))
    if len(keys) > 1:
        raise Refused(
            "Several sessions are making this same call, so nothing was done. "
            'Give "session" (the session\'s name, else its id), or try again in a minute.'
        )
    return next(iter(keys), "")
