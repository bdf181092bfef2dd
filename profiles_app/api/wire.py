"""Bodies and headers in, errors out."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from typing import Any

from django.conf import settings
from django.http import RawPostDataException
from rest_framework import exceptions, negotiation, renderers
from rest_framework.request import Request
from rest_framework.response import Response

from guidance_core.hook.forward import means_yes
from guidance_core.lib.errors import Conflict, Refused

MAX_DEPTH = 200
_CHUNK = 1024 * 1024
_CONTAINERS = (dict, list)
_READ_SO_FAR = "condensate.chunked_body"
HEAD_BYTES = 64 * 1024
LARGE_BYTES = 1024 * 1024
# What `serve` adds to a request: a test of whether its client has hung up.
IS_ABANDONED = "waitress.client_disconnected"
# Outside a hook. Each value takes up to 30 times its bytes in memory.
_MOST_VALUES = 200_000
_SESSION_ID = re.compile(rb'"session_id"\s*:\s*("(?:[^"\\]|\\.){1,600}")')


class TooLarge(exceptions.APIException):
    status_code = 413

    def __init__(self) -> None:
        super().__init__(f"The body is over {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB.")


class Incomplete(exceptions.ParseError):
    status_code = 408
    default_detail = "The body stopped arriving, or the server had no room for it."


class AlwaysJson(negotiation.BaseContentNegotiation):
    """Engines and scripts are careless with Accept, and there is only one format."""

    def select_renderer(
        self,
        request: Request,
        renderers: Iterable[renderers.BaseRenderer],
        format_suffix: str | None = None,
    ) -> tuple[renderers.BaseRenderer, str]:
        return next(iter(renderers)), "application/json"


def read_object(request: Request, *, may_be_empty: bool = False) -> dict[str, Any]:
    raw = _read_few_values(request)
    return {} if may_be_empty and not raw else parse_object(raw)


def parse_object(raw: bytes) -> dict[str, Any]:
    data = _parse(raw)
    if not isinstance(data, dict):
        raise exceptions.ParseError("The body must be a JSON object.")
    return data


def read_json(request: Request) -> object:
    """The body, whatever its Content-Type says. No error quotes it."""
    return _parse(_read_few_values(request))


def _read_few_values(request: Request) -> bytes:
    raw = read_body(request)
    if sum(map(raw.count, b",[{")) > _MOST_VALUES:
        raise exceptions.ParseError(f"The body has over {_MOST_VALUES:,} commas and brackets.")
    return raw


def is_abandoned(request: Request) -> bool:
    return IS_ABANDONED in request.META and bool(request.META[IS_ABANDONED]())


def forget_body(request: Request) -> None:
    """A request is part of cycles, and would keep a large body until the next collection."""
    request.META.pop(_READ_SO_FAR, None)
    vars(request._request).update(_body=b"", _stream=BytesIO())


def discard_body(request: Request) -> None:
    """The server hangs up on a body that is left unread, and an engine reports that as an error."""
    with suppress(exceptions.APIException):
        read_body(request)


def session_of_unread(request: Request) -> str:
    """The session of an event that was not judged, from a body that may not parse. Else empty."""
    if name := session_header(request):
        return name
    if _READ_SO_FAR not in request.META:
        discard_body(request)
    with suppress(OSError, ValueError, RawPostDataException):
        if int(request.META.get("CONTENT_LENGTH") or 0) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            body = request._request.read(HEAD_BYTES)
        else:
            body = request.META.get(_READ_SO_FAR) or request._request.body
        if found := _SESSION_ID.search(body):
            return str(json.loads(found[1]))
    return ""


def read_body(request: Request) -> bytes:
    limit: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    try:
        if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
            # Another WSGI server may give no Content-Length, and Django reads no further.
            body = request.META[_READ_SO_FAR] = bytearray()
            while len(body) <= limit and (chunk := request.META["wsgi.input"].read(_CHUNK)):
                body += chunk
            if len(body) > limit:
                raise TooLarge
            return bytes(body)
        if (length := int(request.META.get("CONTENT_LENGTH") or 0)) > limit:
            raise TooLarge
        if len(request._request.body) < length:
            raise Incomplete
        return request._request.body
    except (OSError, ValueError, RawPostDataException):
        raise exceptions.ParseError("The body could not be read as JSON.") from None


def _parse(raw: bytes) -> object:
    too_deep = f"The body is nested deeper than {MAX_DEPTH}."
    try:
        data = json.loads(raw)
    except json.JSONDecodeError as error:
        raise exceptions.ParseError(f"The body is not JSON: {error}.") from None
    except UnicodeDecodeError as error:
        raise exceptions.ParseError(f"The body is not UTF-8 at byte {error.start}.") from None
    except ValueError:
        raise exceptions.ParseError("The body holds a number with too many digits.") from None
    except RecursionError:
        raise exceptions.ParseError(too_deep) from None
    could_be = len(raw) > LARGE_BYTES or raw.count(b"[") + raw.count(b"{") > MAX_DEPTH
    if could_be and _is_too_deep(data):
        raise exceptions.ParseError(too_deep)
    return data


def _is_too_deep(data: object) -> bool:
    level: list[Any] = [[data]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return False
    return True


def _header(request: Request, name: str) -> str:
    value: str = request.META.get(f"HTTP_X_CONDENSATE_{name}", "")
    # WSGI hands a header's bytes over as Latin-1, and clients send UTF-8.
    with suppress(UnicodeError):
        value = value.encode("latin-1").decode()
    value = value.strip()
    # An engine may leave the reference to an unset variable as it is. Taken for a name, that
    # would merge every unnamed session into one.
    return "" if value.startswith(("${CONDENSATE_", "$CONDENSATE_")) else value


def session_header(request: Request) -> str:
    return _header(request, "SESSION")


def flag_header(request: Request, name: str) -> bool:
    return means_yes(_header(request, name))


def error_body(cause: str) -> dict[str, Any]:
    return {"status": "error", "error": cause}


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refused):
        return Response(error_body(str(error)), status=409 if isinstance(error, Conflict) else 400)
    if not isinstance(error, exceptions.APIException):
        return None
    cause = str(error.detail)
    if isinstance(error, exceptions.NotAuthenticated):
        cause = "No token was sent. Send the header Authorization: Bearer TOKEN"
    response = Response(error_body(cause), status=error.status_code)
    if error.status_code == 401:
        response["WWW-Authenticate"] = "Bearer"
    if wait := getattr(error, "wait", None):
        response["Retry-After"] = str(wait)
    return response
