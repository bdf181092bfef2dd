"""The OpenAPI document, which drf-spectacular generates. Tests hold the server's answers to it."""

from functools import cache
from importlib.metadata import version
from typing import Any

from django.conf import settings
from drf_spectacular import openapi
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import OpenApiExample, OpenApiParameter

from profiles_app.api import serializers
from profiles_app.api.access import HasRight, IsCaller

_CALLER: list[Any] = [{"token": []}]
_OPERATOR: list[Any] = [{"password": []}, {"cookie": []}]
_ERRORS = {
    400: "The request is malformed.",
    401: "The credentials are missing, unknown or revoked.",
    403: "These credentials lack the right.",
    404: "There is no such thing, or it is another caller's.",
    409: "The change no longer waits, or is stale.",
    413: "The body is too large.",
    429: "Over the caller's rate limit, or too many wrong passwords.",
    503: "The database cannot be used.",
}
_ERROR = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
# The site's own routes, which this application cannot import.
_SITE_PATHS = {
    "/healthz": {
        "operationId": "health",
        "description": "Whether the server can judge.",
        "responses": {
            "200": {"description": "It can.", "content": {"application/json": {}}},
            "503": {"description": _ERRORS[503], "content": _ERROR},
        },
    },
    "/metrics": {
        "operationId": "metrics",
        "description": "Figures for Prometheus.",
        "security": _CALLER + _OPERATOR,
        "responses": {"200": {"description": "The text format.", "content": {"text/plain": {}}}},
    },
}


def header(name: str, description: str) -> OpenApiParameter:
    return OpenApiParameter(f"X-Condensate-{name}", str, "header", description=description)


def in_path(name: str, example: str | int, description: str) -> OpenApiParameter:
    examples = [OpenApiExample("example", example)]
    return OpenApiParameter(name, type(example), "path", description=description, examples=examples)


CAN_VERIFY_HEADER = header("Can-Verify", "1: the session's agent can run `condensate verify`.")
SESSION_HEADER = header("Session", "The session's key.")


class AutoSchema(openapi.AutoSchema):
    def map_parsers(self) -> list[str]:
        # `wire` reads bodies, so the views have no parser to ask.
        return ["application/json"]

    def get_auth(self) -> list[Any]:
        permissions = list(self.view.permission_classes)
        if permissions == [IsCaller]:
            return _CALLER
        if permissions == [HasRight] and self.method == "POST":
            return _OPERATOR
        return _CALLER + _OPERATOR if permissions else []

    def _is_list_view(self, serializer: Any = None) -> bool:
        return self.method == "GET" and hasattr(self.view, "pagination_class")

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        self.resolve_serializer(serializers.Error(), "response")
        return operation

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        # A body may have keys that are ignored. An answer has only what is listed.
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        return schema | {"additionalProperties": direction == "request"}


def without_optional_slash(endpoints: list[Any]) -> list[Any]:
    return [(path.removesuffix("/"), *rest) for path, *rest in endpoints]


def _add_errors(path: str, operation: dict[str, Any]) -> None:
    statuses = [400]
    if "security" in operation:
        statuses += [401, 403, 429, 503]
    if "requestBody" in operation:
        statuses.append(413)
    if "{" in path or operation["operationId"].startswith("list_"):
        statuses.append(404)
    if path.startswith("/api/pending/"):
        statuses.append(409)
    for status in statuses:
        answer: dict[str, Any] = {"description": _ERRORS[status], "content": _ERROR}
        if status == 429:
            answer["headers"] = {"Retry-After": {"schema": {"type": "integer"}}}
        operation["responses"].setdefault(str(status), answer)


@cache
def document() -> dict[str, Any]:
    generator: Any = SchemaGenerator(urlconf="profiles_app.api.urls")  # type: ignore[no-untyped-call]
    schema: dict[str, Any] = generator.get_schema(public=True)
    schema["info"]["version"] = version("condensate-guidance")
    schema["paths"] |= {path: {"get": operation} for path, operation in _SITE_PATHS.items()}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            _add_errors(path, operation)
    cookie = {"type": "apiKey", "in": "cookie", "name": settings.SESSION_COOKIE_NAME}
    schema["components"]["securitySchemes"] = {
        "token": {"type": "http", "scheme": "bearer", "description": "A caller."},
        "password": {"type": "http", "scheme": "basic", "description": "An operator."},
        "cookie": cookie | {"description": "An operator. A POST needs X-CSRFToken too."},
    }
    return schema


def __getattr__(name: str) -> Any:
    """`PATHS` is made on demand, since the views that it describes import this module."""
    if name == "PATHS":
        return document()["paths"]
    raise AttributeError(name)
