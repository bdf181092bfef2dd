"""The OpenAPI document. Tests hold it to the routes, and the server's answers to it."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from guidance_core.engines import ADAPTERS
from profiles_app.api.schemas import (
    COMPONENTS,
    FLAG,
    KEY,
    NUMBER,
    OBJECT,
    TEXT,
    Schema,
    one_of,
    page,
    record,
    ref,
)

_CALLER: list[Schema] = [{"token": []}]
_OPERATOR: list[Schema] = [{"password": []}, {"cookie": []}]
_EITHER = _CALLER + _OPERATOR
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


def _content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _answer(description: str, schema: Schema) -> Schema:
    return {"description": description, **_content(schema)}


def _parameter(place: str, name: str, schema: Schema, description: str) -> Schema:
    return {
        "in": place,
        "name": name,
        "required": place == "path",
        "schema": schema,
        "description": description,
    }


def _operation(
    name: str,
    summary: str,
    security: list[Schema],
    answers: dict[int, Schema],
    *,
    parameters: Sequence[Schema] = (),
    body: Schema | None = None,
    errors: Sequence[int] = (),
) -> Schema:
    statuses = [400, *errors, *([401, 403, 429, 503] if security else []), *([413] if body else [])]
    responses = {status: _answer(_ERRORS[status], ref("Error")) for status in statuses} | answers
    if security:
        responses[429]["headers"] = {"Retry-After": {"schema": NUMBER}}
    return {
        "operationId": name,
        "summary": summary,
        "security": security,
        "parameters": list(parameters),
        "responses": {str(status): responses[status] for status in sorted(responses)},
    } | ({"requestBody": body} if body else {})


def _body(schema: Schema, *, required: bool = True) -> Schema:
    return {"required": required, **_content(schema)}


_SESSION_HEADER = _parameter("header", "X-Condensate-Session", TEXT, "The session's key.")
_SESSION = [
    _parameter("path", "key", KEY, "The session's name, else its id."),
    _parameter("query", "caller", TEXT, "For an operator, when several callers use this key."),
]
_PAGING = [
    _parameter("query", "limit", NUMBER | {"minimum": 1, "default": 100}, "Rows, up to 1,000."),
    _parameter("query", "cursor", TEXT, "As in the last page's `next`."),
]


def _listing(name: str, summary: str, item: str, parameters: Sequence[Schema] = ()) -> Schema:
    answers = {200: _answer("One page.", page(item))}
    return _operation(
        name, summary, _EITHER, answers, parameters=[*parameters, *_PAGING], errors=[404]
    )


def _decision(name: str, summary: str, fields: dict[str, Schema]) -> Schema:
    change_id = NUMBER | {"minimum": 1, "examples": [1]}
    return _operation(
        name,
        summary,
        _OPERATOR,
        {200: _answer("The decided change.", ref("Change"))},
        parameters=[_parameter("path", "id", change_id, "The change's id.")],
        body=_body(record(fields, closed=False), required=False),
        errors=[404, 409],
    )


_HOOK = _operation(
    "judge_event",
    "Judge one event, in the engine's own format.",
    _CALLER,
    {200: _answer("A note, a send-back, or {}.", ref("HookAnswer"))},
    parameters=[
        _parameter("path", "engine", one_of(*sorted(ADAPTERS)), "Whose format this is."),
        _SESSION_HEADER,
        _parameter("header", "X-Condensate-Never-Continue", TEXT, "1: never send the agent back."),
        _parameter("header", "X-Condensate-Off", TEXT, "1: answer {} and record nothing."),
    ],
    body=_body(ref("Event")),
    errors=[404],
)
_MCP = _operation(
    "mcp",
    "MCP over streamable HTTP, stateless.",
    _CALLER,
    {
        200: _answer("The JSON-RPC answer.", ref("RpcAnswer")),
        202: {"description": "A notification was received."},
        400: _answer(_ERRORS[400], {"anyOf": [ref("RpcAnswer"), ref("Error")]}),
    },
    parameters=[_SESSION_HEADER],
    body=_body(ref("RpcRequest")),
)
_SET_MODE = _operation(
    "set_mode",
    "Assign a profile to a session.",
    _CALLER,
    {
        200: _answer("Applied.", record({"status": one_of("applied")})),
        202: _answer(
            "It waits for an operator.",
            record({"status": one_of("pending"), "id": NUMBER, "url": TEXT}),
        ),
    },
    parameters=[_SESSION_HEADER],
    body=_body(ref("SetMode")),
)
_GET_SESSION = _operation(
    "get_session",
    "A session's profile and proof.",
    _EITHER,
    {200: _answer("The session.", ref("Session"))},
    parameters=_SESSION,
    errors=[404],
)
_OUTCOME = _operation(
    "post_outcome",
    "Record the task's real result.",
    _EITHER,
    {200: _answer("Recorded.", record({"status": one_of("recorded"), "success": FLAG}))},
    parameters=_SESSION,
    body=_body(record({"success": FLAG}, closed=False)),
    errors=[404],
)
_ENGINES = _operation(
    "list_engines",
    "When each engine was last heard.",
    _EITHER,
    {200: _answer("Every engine.", page("Engine"))},
)
_SAVE_PROFILE = _operation(
    "save_profile",
    "Create or replace a custom profile.",
    _OPERATOR,
    {200: _answer("Replaced.", ref("Profile")), 201: _answer("Created.", ref("Profile"))},
    body=_body(ref("Profile")),
)
_HEALTH = _operation(
    "health",
    "Whether the server can judge.",
    [],
    {200: _answer("It can.", record({"status": one_of("ok")}, closed=False))},
    errors=[503],
)
_METRICS = _operation(
    "metrics",
    "Figures for Prometheus.",
    _EITHER,
    {200: {"description": "The text format.", "content": {"text/plain": {"schema": TEXT}}}},
)

PATHS: dict[str, dict[str, Schema]] = {
    "/hooks/{engine}": {"post": _HOOK},
    "/mcp": {"post": _MCP},
    "/api/set_mode": {"post": _SET_MODE},
    "/api/sessions/{key}": {"get": _GET_SESSION},
    "/api/sessions/{key}/interventions": {
        "get": _listing("list_interventions", "A session's ledger rows.", "Intervention", _SESSION)
    },
    "/api/sessions/{key}/outcome": {"post": _OUTCOME},
    "/api/engines": {"get": _ENGINES},
    "/api/profiles": {
        "get": _listing("list_profiles", "The profiles.", "Profile"),
        "post": _SAVE_PROFILE,
    },
    "/api/pending": {"get": _listing("list_pending", "The changes that wait.", "Change")},
    "/api/pending/{id}/confirm": {
        "post": _decision("confirm", "Apply a change.", {"reason?": TEXT, "fingerprint?": TEXT})
    },
    "/api/pending/{id}/reject": {
        "post": _decision("reject", "Refuse a change.", {"reason?": TEXT})
    },
    "/api/schema": {
        "get": _operation("schema", "This document.", [], {200: _answer("OpenAPI 3.1.", OBJECT)})
    },
    "/healthz": {"get": _HEALTH},
    "/metrics": {"get": _METRICS},
}


def document(cookie_name: str) -> dict[str, Any]:
    cookie = {"type": "apiKey", "in": "cookie", "name": cookie_name}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Condensate", "version": version("condensate-guidance")},
        "paths": PATHS,
        "components": {
            "schemas": COMPONENTS,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "A caller."},
                "password": {"type": "http", "scheme": "basic", "description": "An operator."},
                "cookie": cookie | {"description": "An operator. A POST needs X-CSRFToken too."},
            },
        },
    }
