"""The routes under /api."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet
from rest_framework import exceptions
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from guidance_core import documents
from guidance_core.engines import ADAPTERS
from guidance_core.lib.errors import Refused
from ledger_app.models import Intervention
from ledger_app.serializers import InterventionSerializer
from ledger_app.writing import storable
from profiles_app.api import modes, openapi, wire
from profiles_app.api.access import HasRight, IsCaller, require_right
from profiles_app.models import Caller, PendingChange, Profile, Session, Status
from profiles_app.services import catalog, consent, sessions


class Pages(CursorPagination):
    ordering = "id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        # PostgreSQL raises on a NUL, even in a comparison.
        if cursor and storable(position := str(cursor.position)) != position:
            raise exceptions.NotFound(self.invalid_cursor_message)
        return cursor


def _page(request: Request, rows: QuerySet[Any], describe: Callable[[Any], object]) -> Response:
    pages = Pages()
    try:
        page = pages.paginate_queryset(rows, request) or []
    except ValueError:
        raise exceptions.NotFound(pages.invalid_cursor_message) from None
    return Response({"results": [describe(row) for row in page], "next": pages.get_next_link()})


class SetModeView(APIView):
    def post(self, request: Request) -> Response:
        answer = modes.set_mode(request, wire.read_object(request))
        return Response(answer, status=202 if answer["status"] == "pending" else 200)


class SessionView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_session"

    def get(self, request: Request, key: str) -> Response:
        return Response(modes.describe_session(request, modes.find_session(request, key)))


class InterventionsView(APIView):
    permission_classes = [HasRight]
    right = "ledger_app.view_intervention"

    def get(self, request: Request, key: str) -> Response:
        session = modes.find_session(request, key)
        rows = Intervention.objects.filter(caller=session.caller.name, session=session.key)
        return _page(request, rows, InterventionSerializer().to_representation)


class OutcomeView(APIView):
    permission_classes = [IsCaller | HasRight]
    right = "profiles_app.change_session"

    def post(self, request: Request, key: str) -> Response:
        session = modes.find_session(request, key)
        success = wire.read_object(request).get("success")
        # Not coerced: a script's "false" would count as a success.
        if not isinstance(success, bool):
            raise Refused('"success" must be true or false, without quotes.')
        sessions.record_outcome(session, success=success)
        return Response({"status": "recorded", "success": success})


class EnginesView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_session"

    def get(self, request: Request) -> Response:
        visible = Session.objects.all()
        if isinstance(request.auth, Caller):
            visible = visible.filter(caller=request.auth)
        heard = dict(visible.values_list("engine").annotate(last=Max("last_heard_at")))
        results = [{"engine": name, "last_heard_at": heard.get(name)} for name in sorted(ADAPTERS)]
        return Response({"results": results, "next": None})


def _describe_profile(profile: Profile) -> dict[str, Any]:
    return documents.dump(profile.definition) | {"builtin": profile.builtin}


class ProfilesView(APIView):
    permission_classes = [HasRight]

    @property
    def right(self) -> str:
        return f"profiles_app.{'add' if self.request.method == 'POST' else 'view'}_profile"

    def get(self, request: Request) -> Response:
        return _page(request, Profile.objects.live(), _describe_profile)

    def post(self, request: Request) -> Response:
        try:
            definition = documents.parse(wire.read_object(request))
        except documents.InvalidProfile as error:
            return Response(wire.error_body(str(error)) | {"fields": error.errors}, status=400)
        saved_by = f"{request.user.get_username()} (API)"
        try:
            return Response(_describe_profile(catalog.create(definition, saved_by)), status=201)
        except catalog.Taken:
            require_right(request, "profiles_app.change_profile")
            return Response(_describe_profile(catalog.save(definition, saved_by)))


def _describe_change(request: Request, change: PendingChange) -> dict[str, Any]:
    described = {
        "id": change.pk,
        "status": change.current_status,
        "url": modes.change_url(request, change),
        "caller": change.session.caller.name,
        "session": change.session.key,
        "profile": change.profile_id,
        "trigger": change.trigger,
        "reason": change.reason,
        "requested_at": change.requested_at,
        "expires_at": change.expires_at,
    }
    if described["status"] != Status.PENDING:
        return described | {
            "decided_by": change.decided_by,
            "decided_at": change.decided_at,
            "decision_reason": change.decision_reason,
        }
    difference = consent.difference(change)
    return described | {
        "current_profile": difference.old.id,
        "widens": difference.widens,
        "difference": difference.fields,
        "fingerprint": difference.fingerprint,
        "stale": difference.fingerprint != change.fingerprint,
    }


class PendingView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_pendingchange"

    def get(self, request: Request) -> Response:
        changes = PendingChange.objects.waiting().select_related("session__caller", "profile")
        if isinstance(request.auth, Caller):
            changes = changes.filter(session__caller=request.auth)
        return _page(request, changes, lambda change: _describe_change(request, change))


class DecisionView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.confirm_pendingchange"

    def post(self, request: Request, change_id: str, decision: str) -> Response:
        change = PendingChange.objects.filter(pk=int(change_id)).first()
        if change is None:
            raise exceptions.NotFound("There is no such change.")
        arguments = wire.read_object(request, may_be_empty=True)
        operator, reason = request.user.get_username(), modes.text_argument(arguments, "reason")
        if decision == "reject":
            change = consent.reject(change, operator, reason=reason)
            return Response(_describe_change(request, change))
        fingerprint = modes.text_argument(arguments, "fingerprint")
        try:
            change = consent.confirm(change, operator, fingerprint=fingerprint, reason=reason)
        except consent.Stale as error:
            change.refresh_from_db()
            body = wire.error_body(str(error)) | {"change": _describe_change(request, change)}
            return Response(body, status=409)
        return Response(_describe_change(request, change))


class SchemaView(APIView):
    authentication_classes = []
    permission_classes = []

    def get(self, request: Request) -> Response:
        return Response(openapi.document(settings.SESSION_COOKIE_NAME))


class NoSuchRouteView(APIView):
    authentication_classes = []
    permission_classes = []

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise exceptions.NotFound("There is no such route.")
