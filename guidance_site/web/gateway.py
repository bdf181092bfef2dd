"""Hands Django whole requests, so that a slow client holds no thread.

Granian's WSGI mode reads a body in the thread that answers it, and has no timeout for that.
"""

import asyncio
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from granian.rsgi import ProtocolClosed, ProtocolError

from profiles_app.api import wire

PAUSE_SECONDS = 10
# Of all bodies together. Past it, the one that has been silent longest is given up.
MOST_HELD_BYTES = 96 * 2**20
_WATCH_AFTER_SECONDS = 0.02
_MOST_FORM_BYTES = 4 * 2**20
_JSON_ROUTES = ("/hooks/", "/api/", "/mcp")
_SMALL_BYTES = 16 * 1024
_PIECE_BYTES = 64 * 1024


class _Body:
    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.size = 0
        self.is_whole = self.is_given_up = False


class _Departure:
    """Watches for a client that hangs up. Most are answered before that is worth its cost."""

    def __init__(self, protocol: Any) -> None:
        self.protocol = protocol
        self.watch: asyncio.Future[None] | None = None

    def __enter__(self) -> "_Departure":
        self.timer = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, self._start)
        return self

    def __exit__(self, *error: object) -> None:
        self.timer.cancel()
        if self.watch:
            self.watch.cancel()

    def _start(self) -> None:
        self.watch = asyncio.ensure_future(self._wait())

    async def _wait(self) -> None:
        await self.protocol.client_disconnect()

    def has_happened(self) -> bool:
        return self.watch is not None and self.watch.done()


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self.application = application
        # Each kind of request queues only behind its own kind. More threads would only fight
        # over the interpreter, and lengthen the slowest answers.
        self.small_hooks = ThreadPoolExecutor(4)
        self.other_hooks = ThreadPoolExecutor(2)
        self.pages = ThreadPoolExecutor(3)
        self.large = ThreadPoolExecutor(1)
        self.held = 0
        # The one that has been silent longest is first.
        self.arriving: dict[_Body, asyncio.Timeout] = {}

    async def __rsgi__(self, scope: Any, protocol: Any) -> None:
        environ, body = _environ(scope), _Body()
        is_hook = scope.path.startswith("/hooks/")
        is_json = scope.path.startswith(_JSON_ROUTES)
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE if is_json else _MOST_FORM_BYTES
        declared = int(environ.get("CONTENT_LENGTH") or 0)
        try:
            # Of a body that will be refused, the start may still name its session.
            await self._receive(
                protocol, body, declared, wire.HEAD_BYTES if declared > limit else limit
            )
            length = max(declared, body.size)
            if not is_json and length > limit:
                return _refuse(protocol, 413, f"The body is over {limit // 2**20} MB.")
            if not body.is_whole and length <= limit:
                if not is_json:
                    return _refuse(protocol, 408, wire.Incomplete.default_detail)
                environ[wire.INCOMPLETE], length = True, body.size
            environ["CONTENT_LENGTH"] = str(length)
            if body.size > wire.LARGE_BYTES:
                lane = self.large
            elif is_hook:
                lane = self.small_hooks if body.size <= _SMALL_BYTES else self.other_hooks
            else:
                lane = self.pages
            loop = asyncio.get_running_loop()
            with _Departure(protocol) as departure:
                environ[wire.IS_ABANDONED] = departure.has_happened
                stream = await loop.run_in_executor(lane, self._answer, environ, body, protocol)
        finally:
            self.held -= body.size
        if stream:
            await self._stream(protocol, *stream)
        return None

    async def _receive(self, protocol: Any, body: _Body, declared: int, most: int) -> None:
        clock = asyncio.get_running_loop().time
        with suppress(TimeoutError, ProtocolClosed, ProtocolError):
            try:
                async with asyncio.timeout(PAUSE_SECONDS) as pause:
                    async for piece in protocol:
                        body.pieces.append(piece)
                        body.size += len(piece)
                        self.held += len(piece)
                        if body.size > most or body.is_given_up or pause.expired():
                            return
                        if declared and body.size == declared:
                            break
                        pause.reschedule(clock() + PAUSE_SECONDS)
                        if body.size > _PIECE_BYTES:
                            self.arriving.pop(body, None)
                            self.arriving[body] = pause
                            self._make_room()
                            if body.is_given_up:
                                return
                body.is_whole = body.size >= declared and not body.is_given_up
            finally:
                self.arriving.pop(body, None)

    def _make_room(self) -> None:
        while self.held > MOST_HELD_BYTES and self.arriving:
            body = next(iter(self.arriving))
            pause = self.arriving.pop(body)
            if not pause.expired():
                pause.reschedule(0)
            head = body.pieces[0][: wire.HEAD_BYTES]
            self.held -= body.size - len(head)
            body.pieces, body.size, body.is_given_up = [head], len(head), True

    def _answer(self, environ: WSGIEnvironment, body: _Body, protocol: Any) -> Any:
        """In a lane's thread. Returns the arguments of `_stream`, unless it has answered."""
        environ["wsgi.input"] = BytesIO(b"".join(body.pieces))
        body.pieces.clear()
        head: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            head[:] = int(status[:3]), headers

        response: Any = self.application(environ, start_response)
        if response.streaming:
            return *head, response
        try:
            protocol.response_bytes(*head, response.content)
        finally:
            response.close()
            # A request is part of cycles, and would keep its body until the next collection.
            environ.pop("wsgi.input").close()
        return None

    async def _stream(self, protocol: Any, status: int, headers: Any, response: Any) -> None:
        run, pieces = asyncio.get_running_loop().run_in_executor, iter(response)
        try:
            with suppress(ProtocolClosed, ProtocolError):
                transport = protocol.response_stream(status, headers)
                while piece := await run(self.pages, _next_piece, pieces):
                    await transport.send_bytes(piece)
        finally:
            await run(self.pages, response.close)


def _next_piece(pieces: Iterator[bytes]) -> bytes:
    joined = bytearray()
    for piece in pieces:
        joined += piece
        if len(joined) >= _PIECE_BYTES:
            break
    return bytes(joined)


def _refuse(protocol: Any, status: int, cause: str) -> None:
    protocol.response_str(status, [("content-type", "text/plain"), ("connection", "close")], cause)


def _environ(scope: Any) -> WSGIEnvironment:
    name, _, port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string,
        "SERVER_NAME": name,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    if scope.authority:
        environ["HTTP_HOST"] = scope.authority
    for header, value in scope.headers.items():
        # With an underscore, a client's header could pass for one that the proxy sets.
        if "_" in header or header == "transfer-encoding":
            continue
        key = header.upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        is_repeat = key in environ and key not in ("CONTENT_LENGTH", "HTTP_HOST")
        joiner = "; " if header == "cookie" else ","
        environ[key] = environ[key] + joiner + value if is_repeat else value
    return environ
