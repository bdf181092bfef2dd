"""MCP over streamable HTTP, with no session and no stream: each POST gets one JSON answer."""

import json
from importlib.metadata import version
from typing import Any, Literal

import pydantic
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder
from rest_framework.views import APIView

from guidance_core.engines.base import own_call
from guidance_core.engines.fields import table, text
from guidance_core.lib.errors import Refused
from profiles_app.api import openapi, wire
from profiles_app.api.access import CallerAuthentication, caller_of
from profiles_app.api.tools import TOOLS
from profiles_app.services import own_calls

# A client of this revision has no handshake, and names the revision in each request.
PER_REQUEST_VERSION = "2026-07-28"
# Newest first.
HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
PROTOCOL_VERSIONS = (PER_REQUEST_VERSION, *HANDSHAKE_VERSIONS)
# Later revisions have no batches. These have no version header, though a client may send one.
_BATCH_VERSIONS = (None, "2025-03-26", "2024-11-05")
# A batch counts once against the rate limit.
_MOST_IN_A_BATCH = 50

_VERSION_HEADER = "MCP-Protocol-Version"
_META = "io.modelcontextprotocol/"
_CAPABILITIES: dict[str, Any] = {"tools": {}}
# An upgrade may change the tools at any time.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    def __init__(self, code: int, message: str, status: int = 200, **data: object) -> None:
        super().__init__(message)
        self.code, self.status, self.data = code, status, data


# These only describe the route, since each fault in a message has a code of its own.
class RpcRequest(pydantic.BaseModel):
    jsonrpc: Literal["2.0"] = "2.0"
    id: str | int = pydantic.Field(0, description="A notification has none.")
    method: str = pydantic.Field(examples=["initialize", "tools/list", "tools/call"])
    params: dict[str, object] = {}


class RpcAnswer(pydantic.BaseModel, extra="forbid"):
    jsonrpc: Literal["2.0"]
    id: str | int | None
    result: dict[str, object] = {}
    error: dict[Literal["code", "message", "data"], object] = {}


class RpcAnswers(pydantic.RootModel[RpcAnswer | list[RpcAnswer]]):
    """A batch of requests gets a list."""


class McpView(APIView):
    authentication_classes = [CallerAuthentication]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        ours = (f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS)
        if request.headers.get("Origin", ours[0]).lower() not in map(str.lower, ours):
            raise exceptions.PermissionDenied("The Origin header names another site.")
        super().initial(request, *args, **kwargs)

    @extend_schema(
        "mcp",
        [openapi.SESSION_HEADER, openapi.CAN_VERIFY_HEADER],
        RpcRequest,
        {200: RpcAnswers, 202: None, 400: dict, 403: dict, 404: RpcAnswer},
    )
    def post(self, request: Request) -> Response:
        """MCP over streamable HTTP, stateless. A notification gets 202."""
        try:
            message = wire.read_json(request)
        except exceptions.ParseError as error:
            return Response(_failure(None, PARSE_ERROR, str(error.detail)), status=400)
        if isinstance(message, list) and message:
            return _answer_batch(request, message)
        return _answer(request, message)


def _answer_batch(request: Request, messages: list[object]) -> Response:
    if request.headers.get(_VERSION_HEADER) not in _BATCH_VERSIONS:
        cause = "This revision has no batches. Send one JSON-RPC object."
    elif len(messages) > _MOST_IN_A_BATCH:
        cause = f"The batch has {len(messages)} messages; the most is {_MOST_IN_A_BATCH}."
    else:
        answers = [answer for one in messages if (answer := _answer(request, one).data)]
        return Response(answers) if answers else Response(status=202)
    return Response(_failure(None, INVALID_REQUEST, cause), status=400)


def _answer(request: Request, message: object) -> Response:
    if not isinstance(message, dict) or not isinstance(message.get("method"), str):
        cause = 'Send one JSON-RPC object with a "method".'
        return Response(_failure(None, INVALID_REQUEST, cause), status=400)
    if "id" in message and type(message["id"]) not in (str, int):
        cause = '"id" must be text or a whole number.'
        return Response(_failure(None, INVALID_REQUEST, cause), status=400)
    header = request.headers.get(_VERSION_HEADER)
    try:
        if header is not None:
            _check_version(header)
        if "id" not in message:
            return Response(status=202)
        method, params = message["method"], _object(message, "params")
        if header == PER_REQUEST_VERSION or f"{_META}protocolVersion" in table(params, "_meta"):
            result = _answer_per_request(request, method, params)
        else:
            result = _answer_after_handshake(request, method, params)
    except RpcError as error:
        # The stdio bridge sends no MCP header, and passes on only an answer of 200.
        status = 200 if header is None else error.status
        failure = _failure(message.get("id"), error.code, str(error), error.data)
        return Response(failure, status=status)
    return Response({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _failure(message_id: object, code: int, cause: str, data: object = None) -> dict[str, Any]:
    error = {"code": code, "message": cause} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": message_id, "error": error}


def _check_version(asked: str) -> None:
    if asked not in PROTOCOL_VERSIONS:
        cause = f"Unsupported protocol version. Use one of: {', '.join(PROTOCOL_VERSIONS)}."
        raise RpcError(
            UNSUPPORTED_VERSION, cause, 400, supported=PROTOCOL_VERSIONS, requested=asked[:100]
        )


def _object(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    if value is not None and not isinstance(value, dict):
        raise RpcError(INVALID_PARAMS, f'"{name}" must be an object.')
    return value or {}


def _server_info() -> dict[str, str]:
    return {"name": "condensate", "version": version("condensate-guidance")}


def _listing() -> dict[str, Any]:
    return {"tools": [tool.listing() for tool in TOOLS.values()]}


def _answer_after_handshake(
    request: Request, method: str, params: dict[str, Any]
) -> dict[str, Any]:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0],
                "capabilities": _CAPABILITIES,
                "serverInfo": _server_info(),
            }
        case "ping":
            return {}
        case "tools/list":
            return _listing()
        case "tools/call":
            return _call_tool(request, params)
    raise RpcError(METHOD_NOT_FOUND, "Method not found.")


def _answer_per_request(request: Request, method: str, params: dict[str, Any]) -> dict[str, Any]:
    _check_envelope(request, method, params)
    result: dict[str, Any]
    match method:
        case "server/discover":
            result = {"supportedVersions": PROTOCOL_VERSIONS, "capabilities": _CAPABILITIES}
            result |= _UNCACHED
        case "tools/list":
            result = _listing() | _UNCACHED
        case "tools/call":
            result = _call_tool(request, params)
        case _:
            raise RpcError(METHOD_NOT_FOUND, "Method not found.", 404)
    return result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": _server_info()}}


def _check_envelope(request: Request, method: str, params: dict[str, Any]) -> None:
    meta = table(params, "_meta")
    asked = meta.get(f"{_META}protocolVersion")
    if not isinstance(asked, str) or f"{_META}clientCapabilities" not in meta:
        cause = f'"_meta" needs "{_META}protocolVersion" and "{_META}clientCapabilities".'
        raise RpcError(INVALID_PARAMS, cause, 400)
    if _VERSION_HEADER in request.headers:
        repeated = {_VERSION_HEADER: asked, "Mcp-Method": method}
        # Another name may come encoded, and is refused as an unknown tool.
        if method == "tools/call" and text(params, "name") in TOOLS:
            repeated["Mcp-Name"] = params["name"]
        for name, value in repeated.items():
            if request.headers.get(name) != value:
                raise RpcError(HEADER_MISMATCH, f"The {name} header must match the body.", 400)
    _check_version(asked)


def _arguments(request: Request, tool: str, params: dict[str, Any]) -> dict[str, Any]:
    """With the agent's own session, if the call needs one and nothing names it."""
    arguments, meta = _object(params, "arguments"), table(params, "_meta")
    # Where Claude Code and Codex repeat the id that their hooks have.
    call = own_call(tool, arguments, text(meta, "claudecode/toolUseId") or text(meta, "callId"))
    if call is None or wire.session_header(request):
        return arguments
    key = own_calls.session_of(caller_of(request), call)
    return arguments | {"session": key} if key else arguments


def _call_tool(request: Request, params: dict[str, Any]) -> dict[str, Any]:
    tool = TOOLS.get(str(params.get("name")))
    if tool is None:
        raise RpcError(INVALID_PARAMS, f"Unknown tool. Known tools: {', '.join(TOOLS)}.")
    try:
        answer, failed = tool.call(request, _arguments(request, tool.name, params)), False
    except (Refused, exceptions.APIException) as error:
        answer, failed = wire.error_body(str(error)), True
    return {
        "content": [{"type": "text", "text": json.dumps(answer, cls=JSONEncoder)}],
        "structuredContent": answer,
        "isError": failed,
    }
