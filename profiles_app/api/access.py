"""Who is asking, and what they may do. A caller is `request.auth`; an operator, `request.user`."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from rest_framework import authentication, exceptions, permissions
from rest_framework.request import Request

from profiles_app.access import credentials
from profiles_app.access.sign_in_limit import TooManyFailures
from profiles_app.api import rate_limit, wire
from profiles_app.models import Caller


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class CallerAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Caller] | None:
        if (token := bearer_token(request)) is None:
            return None
        caller = credentials.caller_with(token)
        if caller is None:
            raise exceptions.AuthenticationFailed(
                "The token is unknown or revoked. Make one with: condensate token create NAME"
            )
        try:
            rate_limit.spend(caller)
        except rate_limit.TooManyRequests:
            wire.discard_body(request)
            raise
        return AnonymousUser(), caller

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class PasswordAuthentication(authentication.BasicAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        try:
            return super().authenticate(request)
        except TooManyFailures as error:
            raise exceptions.Throttled(detail=error.message) from None


class CookieAuthentication(authentication.SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        # Django's own request: DRF's would look for a parser, and we use none.
        super().enforce_csrf(request._request)  # type: ignore[arg-type]


def caller_of(request: Request) -> Caller:
    """For views behind `IsCaller`."""
    assert isinstance(request.auth, Caller)
    return request.auth


def require_right(request: Request, right: str) -> None:
    if isinstance(request.auth, Caller):
        raise exceptions.PermissionDenied("Only an operator may do this; a caller's token may not.")
    if not request.user.is_authenticated:
        raise exceptions.NotAuthenticated
    if not (request.user.is_staff and request.user.has_perm(right)):
        raise exceptions.PermissionDenied(f"This needs an operator with the permission {right}.")


class IsCaller(permissions.BasePermission):
    message = "This route needs a caller's token."

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Caller)


class HasRight(permissions.BasePermission):
    """Callers may read, and the view shows them only their own. Operators need `view.right`."""

    def has_permission(self, request: Request, view: Any) -> bool:
        reads = request.method in permissions.SAFE_METHODS
        if not (reads and isinstance(request.auth, Caller)):
            require_right(request, view.right)
        return True
