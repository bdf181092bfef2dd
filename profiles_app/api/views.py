"""The routes under /api."""

from collections.abc import Callable
from typing import Any

from django.db.models import Max, QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from guidance_core import documents
from guidance_core.documents.fields import Document
from guidance_core.engines import ADAPTERS
from ledger_app.models import Intervention
from ledger_app.writing import storable
from profiles_app.api import modes, openapi, serializers, wire
from profiles_app.api.access import HasRight, IsCaller, require_right
from profiles_app.models import Caller, PendingChange, Profile, Session, Status
from profiles_app.services import catalog, consent, introductions, sessions, verifications

_SESSION = [
    openapi.in_path("key", "fix-login", "The session's name, else its id."),
    OpenApiParameter("caller", description="For an operator, when several callers use this key."),
]
_CHANGE = [openapi.in_path("id", 1, "The change's id.")]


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

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        keys = {"results": schema, "next": {"type": ["string", "null"]}}
        return {"type": "object", "properties": keys, "required": list(keys)}


def _page(
    request: Request, rows: QuerySet[Any], describe: Callable[[Any], object], ordering: str = "id"
) -> Response:
    pages = Pages()
    pages.ordering = ordering
    try:
        page = pages.paginate_queryset(rows, request) or []
    except ValueError:
        raise exceptions.NotFound(pages.invalid_cursor_message) from None
    return Response({"results": [describe(row) for row in page], "next": pages.get_next_link()})


class SetModeView(APIView):
    @extend_schema(
        "set_mode",
        [openapi.SESSION_HEADER, openapi.CAN_VERIFY_HEADER],
        request=serializers.SetMode,
        responses={200: serializers.ModeSet, 202: serializers.ModeSet},
    )
    def post(self, request: Request) -> Response:
        """Assign a profile to a session. With 202, the change waits for an operator."""
        answer = modes.set_mode(request, wire.read_object(request))
        return Response(answer, status=202 if answer["status"] == "pending" else 200)


class SessionsView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_session"
    pagination_class = Pages

    @extend_schema(
        "list_sessions",
        [
            OpenApiParameter("project"),
            OpenApiParameter("branch"),
            OpenApiParameter("commit", description="The hash, or its start."),
            OpenApiParameter("caller", description="For an operator."),
        ],
        responses=serializers.ListedSession,
    )
    def get(self, request: Request) -> Response:
        """The sessions, newest first."""
        rows = modes.visible_sessions(request).defer("state_json")
        for name in ("project", "branch", "commit"):
            if (given := request.query_params.get(name)) is None:
                continue
            value = introductions.stored_name(given)
            if name == "commit" and value:
                rows = rows.filter(commit__startswith=value.lower())
            else:
                rows = rows.filter(**{name: value})
        return _page(request, rows, lambda session: modes.list_session(request, session), "-id")


class SessionView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_session"

    @extend_schema("get_session", _SESSION, responses=serializers.Session)
    def get(self, request: Request, key: str) -> Response:
        """A session's profile and proof."""
        return Response(modes.describe_session(request, modes.find_session(request, key)))


class InterventionsView(APIView):
    permission_classes = [HasRight]
    right = "ledger_app.view_intervention"
    pagination_class = Pages

    @extend_schema("list_interventions", _SESSION, responses=serializers.Intervention)
    def get(self, request: Request, key: str) -> Response:
        """A session's ledger rows."""
        session = modes.find_session(request, key)
        rows = Intervention.objects.filter(caller=session.caller.name, session=session.key)
        return _page(request, rows, serializers.Intervention().to_representation)


class OutcomeView(APIView):
    permission_classes = [IsCaller | HasRight]
    right = "profiles_app.change_session"

    @extend_schema("post_outcome", _SESSION, serializers.Outcome, serializers.RecordedOutcome)
    def post(self, request: Request, key: str) -> Response:
        """Record the task's real result."""
        session = modes.find_session(request, key)
        success = serializers.Outcome.read(wire.read_object(request))["success"]
        sessions.record_outcome(session, success=success)
        return Response({"status": "recorded", "success": success})


class VerificationView(APIView):
    permission_classes = [IsCaller | HasRight]
    right = "profiles_app.change_session"

    @extend_schema(
        "post_verification", _SESSION, serializers.Verification, serializers.RecordedVerification
    )
    def post(self, request: Request, key: str) -> Response:
        """Record what `condensate verify` found, on the session's current task."""
        session = modes.find_session(request, key)
        found = serializers.Verification.read(wire.read_object(request))
        return Response({"status": "recorded", "is_outcome": verifications.record(session, found)})


class EnginesView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_session"

    @extend_schema("list_engines", responses=serializers.Engines)
    def get(self, request: Request) -> Response:
        """When each engine was last heard."""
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
    pagination_class = Pages

    @property
    def right(self) -> str:
        return f"profiles_app.{'add' if self.request.method == 'POST' else 'view'}_profile"

    @extend_schema("list_profiles", responses=Document)
    def get(self, request: Request) -> Response:
        """The profiles."""
        return _page(request, Profile.objects.live(), _describe_profile)

    @extend_schema("save_profile", request=Document, responses={200: Document, 201: Document})
    def post(self, request: Request) -> Response:
        """Create (201) or replace (200) a custom profile."""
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
    status, url = change.current_status, modes.change_url(request, change)
    values = vars(change) | {"status": status, "url": url, "session": change.session}
    if status == Status.PENDING:
        difference = consent.difference(change)
        values |= {"difference": difference, "stale": difference.fingerprint != change.fingerprint}
        if earlier := consent.last_decision(change.session):
            values["last_decision"] = earlier
    else:
        values["decided"] = change
    return serializers.Change(values).data


class PendingView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.view_pendingchange"
    pagination_class = Pages

    @extend_schema("list_pending", responses=serializers.Change)
    def get(self, request: Request) -> Response:
        """The changes that wait."""
        changes = PendingChange.objects.waiting().select_related("session__caller", "profile")
        changes = changes.prefetch_related("session__changes")
        if isinstance(request.auth, Caller):
            changes = changes.filter(session__caller=request.auth)
        return _page(request, changes, lambda change: _describe_change(request, change))


def _find_change(change_id: str) -> PendingChange:
    if change := PendingChange.objects.filter(pk=int(change_id)).first():
        return change
    raise exceptions.NotFound("There is no such change.")


class RejectView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.confirm_pendingchange"

    @extend_schema("reject", _CHANGE, serializers.Rejection, serializers.Change)
    def post(self, request: Request, id: str) -> Response:
        """Refuse a change."""
        change = _find_change(id)
        body = serializers.Rejection.read(wire.read_object(request, may_be_empty=True))
        change = consent.reject(change, request.user.get_username(), **body)
        return Response(_describe_change(request, change))


class ConfirmView(APIView):
    permission_classes = [HasRight]
    right = "profiles_app.confirm_pendingchange"

    @extend_schema("confirm", _CHANGE, serializers.Confirmation, serializers.Change)
    def post(self, request: Request, id: str) -> Response:
        """Apply a change."""
        change = _find_change(id)
        body = serializers.Confirmation.read(wire.read_object(request, may_be_empty=True))
        try:
            change = consent.confirm(change, request.user.get_username(), **body)
        except consent.Stale as error:
            change.refresh_from_db()
            body = wire.error_body(str(error)) | {"change": _describe_change(request, change)}
            return Response(body, status=409)
        return Response(_describe_change(request, change))


class SchemaView(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema("schema", responses=dict)
    def get(self, request: Request) -> Response:
        """This document."""
        return Response(openapi.document())


class NoSuchRouteView(APIView):
    schema = None
    authentication_classes = []
    permission_classes = []

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise exceptions.NotFound("There is no such route.")
