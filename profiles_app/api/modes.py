"""Setting and reading a session's profile. The JSON API and the MCP tools share these."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from rest_framework import exceptions
from rest_framework.request import Request

from guidance_core.lib.errors import Refused
from ledger_app.writing import storable
from profiles_app.api import serializers, wire
from profiles_app.api.access import caller_of
from profiles_app.models import Caller, PendingChange, Proof, Session
from profiles_app.services import consent, keyboard, sessions, tasks


def text_argument(arguments: dict[str, Any], name: str) -> str:
    # Not a serializer's CharField, which would refuse a whole request for a NUL in its reason.
    value = arguments.get(name)
    if value is not None and not isinstance(value, str):
        raise Refused(f'"{name}" must be text.')
    return value or ""


def session_argument(request: Request, arguments: dict[str, Any]) -> str:
    key: str = serializers.SessionChoice.read(arguments)["session"] or wire.session_header(request)
    if not key:
        raise Refused(
            'No session is named. Give "session" (the session\'s name, else its id), '
            "or send the X-Condensate-Session header."
        )
    return key


def change_url(request: HttpRequest, change: PendingChange) -> str:
    """The link is for an operator, who may not reach the address that the agent used."""
    return request.build_absolute_uri(settings.CONDENSATE_PUBLIC_URL + change.get_absolute_url())


def set_mode(request: Request, arguments: dict[str, Any]) -> dict[str, Any]:
    key, body = session_argument(request, arguments), serializers.SetMode.read(arguments)
    caller, can_verify = caller_of(request), wire.flag_header(request, "CAN_VERIFY")
    change = consent.set_mode(caller, key, body["profile"], body["reason"], can_verify=can_verify)
    if change is None:
        return {"status": "applied"}
    return {"status": "pending", "id": change.pk, "url": change_url(request, change)}


def visible_sessions(request: Request) -> QuerySet[Session]:
    """A caller sees only its own. An operator sees anyone's, and may pick by `?caller=`."""
    visible = Session.objects.select_related("caller", "task")
    if isinstance(request.auth, Caller):
        visible = visible.filter(caller=request.auth)
    elif name := request.query_params.get("caller"):
        visible = visible.filter(caller__name=storable(name))
    return visible


def find_session(request: Request, key: str) -> Session:
    visible = visible_sessions(request)
    # A final slash may be the key's own, or only the URL's.
    candidates = dict.fromkeys([key, key.removesuffix("/")]) if storable(key) == key else ()
    for candidate in candidates:
        found = list(visible.filter(key=candidate)[:2])
        if len(found) > 1:
            raise Refused("Several callers have a session with this key. Add ?caller=NAME.")
        if found:
            return found[0]
    raise exceptions.NotFound("There is no such session.")


def _summary(request: Request, session: Session) -> dict[str, Any]:
    page = reverse("admin:profiles_app_session_change", args=[session.pk])
    url = request.build_absolute_uri(settings.CONDENSATE_PUBLIC_URL + page)
    skipped = session.task.skipped if session.task.proof == Proof.PROVEN else 0
    shown = {"caller": session.caller.name, "url": url, "task": session.task, "skipped": skipped}
    return vars(session) | shown


def list_session(request: Request, session: Session) -> dict[str, Any]:
    if not session.is_assigned(timezone.now()):
        session.profile_id = session.fallback_profile_id
    return serializers.ListedSession(_summary(request, session)).data


def describe_session(request: Request, session: Session) -> dict[str, Any]:
    now = timezone.now()
    change, every_task = session.changes.waiting().first(), tasks.of_session(session)
    definition, state = sessions.settle(session, now), session.state
    if session.is_assigned(now):
        source = "assignment"
    elif session.caller.default_profile_id:
        source = "caller-default"
    else:
        source = "project" if session.project_profile else "default"
    values = _summary(request, session) | {
        "verdict": keyboard.verdict(session, definition, state),
        "profile_source": source,
        "checklist": tasks.shown(session).findings,
        "tasks": every_task,
        "tool_calls": state.tool_calls,
        "outcome": None if session.success is None else session,
        "pending": change and vars(change) | {"url": change_url(request, change)},
        "last_decision": consent.last_decision(session),
    }
    return serializers.Session(values).data
