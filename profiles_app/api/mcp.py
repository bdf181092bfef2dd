"""MCP over streamable HTTP, with no session and no stream: each POST gets one JSON answer."""

import json
from importlib.metadata import version
from typing import Any, Literal

import pydantic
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

# Newest first.
PROTOCOL_VERSIONS = ("2025-06-18", "2025-03-26")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


# These two only describe the route, since each fault in a message has a code of its own.
class RpcRequest(pydantic.BaseModel):
    jsonrpc: Literal["2.0"] = "2.0"
    id: str | int = pydantic.Field(0, description="A notification has none.")
    method: str = pydantic.Field(examples=["initialize", "tools/list", "tools/call"])
    params: dict[str, object] = {}


class RpcAnswer(pydantic.BaseModel, extra="forbid"):
    jsonrpc: Literal["2.0"]
    id: str | int | None
    result: dict[str, object] = {}
    error: dict[Literal["code", "message"], int | str] = {}


class McpView(APIView):
    authentication_classes = [CallerAuthentication]

    @extend_schema(
        "mcp",
        [openapi.SESSION_HEADER, openapi.CAN_VERIFY_HEADER],
        RpcRequest,
        {200: RpcAnswer, 202: None, 400: dict},
    )
    def post(self, request: Request) -> Response:
        """MCP over streamable HTTP, stateless. A notification gets 202."""
        try:
            message = wire.read_json(request)
        except exceptions.ParseError as error:
            return Response(_failure(None, PARSE_ERROR, str(error.detail)), status=400)
        if not isinstance(message, dict) or not isinstance(message.get("method"), str):
            cause = 'Send one JSON-RPC object with a "method".'
            return Response(_failure(None, INVALID_REQUEST, cause), status=400)
        if "id" not in message:
            return Response(status=202)
        if type(message["id"]) not in (str, int):
            cause = '"id" must be text or a whole number.'
            return Response(_failure(None, INVALID_REQUEST, cause), status=400)
        try:
            result = _answer(request, message["method"], _object(message, "params"))
        except RpcError as error:
            return Response(_failure(message["id"], error.code, str(error)))
        return Response({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _failure(message_id: object, code: int, cause: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": message_id, "error": {"code": code, "message": cause}}


def _object(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    if value is not None and not isinstance(value, dict):
        raise RpcError(INVALID_PARAMS, f'"{name}" must be an object.')
    return value or {}


def _answer(request: Request, method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "condensate", "version": version("condensate-guidance")},
            }
        case "ping":
            return {}
        case "tools/list":
            return {"tools": [tool.listing() for tool in TOOLS.values()]}
        case "tools/call":
            return _call_tool(request, params)
    # Newer clients open with `server/discover`, and fall back to `initialize` on this error.
    raise RpcError(METHOD_NOT_FOUND, "Method not found.")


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
