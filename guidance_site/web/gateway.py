"""Hands Django whole requests, so that a slow client holds no thread.

Granian's WSGI mode reads a body in the thread that answers it, and has no timeout for that.
Django's ASGI handler would spool a body to disk, and connect to the database for each request.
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
from django.db import close_old_connections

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

    def __init__(self, receive: Any) -> None:
        self.receive = receive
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
        while (await self.receive())["type"] != "http.disconnect":
            pass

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

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        environ, body = _environ(scope), _Body()
        is_json = scope["path"].startswith(_JSON_ROUTES)
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE if is_json else _MOST_FORM_BYTES
        declared = int(environ.get("CONTENT_LENGTH") or 0)
        try:
            # Of a body that will be refused, the start may still name its session.
            await self._receive(receive, body, wire.HEAD_BYTES if declared > limit else limit)
            length = max(declared, body.size)
            if not is_json and length > limit:
                return await _refuse(send, 413, f"The body is over {limit // 2**20} MB.")
            if length <= limit and not (body.is_whole and length == body.size):
                if not is_json:
                    return await _refuse(send, 408, str(wire.Incomplete.default_detail))
                environ[wire.INCOMPLETE], length = True, body.size
            environ["CONTENT_LENGTH"] = str(length)
            lane = self._lane(scope["path"], body.size)
            with _Departure(receive) as departure:
                environ[wire.IS_ABANDONED] = departure.has_happened
                run = asyncio.get_running_loop().run_in_executor
                status, headers, response = await run(lane, self._answer, environ, body)
                # A client that is slow to read its answer holds no room either.
                self.held, body.size = self.held - body.size, 0
                await send({"type": "http.response.start", "status": status, "headers": headers})
                if response.streaming:
                    await self._stream(send, response, departure)
                else:
                    await send({"type": "http.response.body", "body": response.content})
        finally:
            self.held -= body.size
        return None

    def _lane(self, path: str, size: int) -> ThreadPoolExecutor:
        if size > wire.LARGE_BYTES:
            return self.large
        if path.startswith("/hooks/"):
            return self.small_hooks if size <= _SMALL_BYTES else self.other_hooks
        return self.pages

    async def _receive(self, receive: Any, body: _Body, most: int) -> None:
        clock = asyncio.get_running_loop().time
        with suppress(TimeoutError):
            try:
                async with asyncio.timeout(PAUSE_SECONDS) as pause:
                    while not body.is_given_up:
                        message = await receive()
                        if message["type"] != "http.request" or body.is_given_up:
                            return
                        body.pieces.append(piece := message.get("body", b""))
                        body.size += len(piece)
                        self.held += len(piece)
                        body.is_whole = not message.get("more_body")
                        if body.is_whole or body.size > most or pause.expired():
                            return
                        pause.reschedule(clock() + PAUSE_SECONDS)
                        if body.size > _PIECE_BYTES:
                            self.arriving.pop(body, None)
                            self.arriving[body] = pause
                            self._make_room()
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

    def _answer(self, environ: WSGIEnvironment, body: _Body) -> tuple[Any, ...]:
        """In a lane's thread. Returns the status, the headers and Django's response."""
        environ["wsgi.input"] = BytesIO(b"".join(body.pieces))
        body.pieces.clear()
        head: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> Any:
            lines = [(name.encode(), value.strip().encode("latin-1")) for name, value in headers]
            head[:] = int(status[:3]), lines

        response: Any = self.application(environ, start_response)
        # A request is part of cycles, and would keep its body until the next collection.
        environ["wsgi.input"].close()
        if response.streaming:
            # Its own end may come in another thread, and a connection belongs to this one.
            close_old_connections()
        else:
            response.close()
        return *head, response

    async def _stream(self, send: Any, response: Any, departure: _Departure) -> None:
        run, pieces = asyncio.get_running_loop().run_in_executor, iter(response)
        try:
            while not departure.has_happened():
                piece = await run(self.pages, _next_piece, pieces)
                await send({"type": "http.response.body", "body": piece, "more_body": bool(piece)})
                if not piece:
                    break
        finally:
            await run(self.pages, response.close)


def _next_piece(pieces: Iterator[bytes]) -> bytes:
    joined = bytearray()
    for piece in pieces:
        joined += piece
        if len(joined) >= _PIECE_BYTES:
            break
    return bytes(joined)


async def _refuse(send: Any, status: int, cause: str) -> None:
    headers = [(b"content-type", b"text/plain"), (b"connection", b"close")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": cause.encode()})


def _environ(scope: Any) -> WSGIEnvironment:
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }
    for name, raw in scope["headers"]:
        # With an underscore, a client's header could pass for one that the proxy sets.
        if b"_" in name or name == b"transfer-encoding":
            continue
        key, value = name.decode().upper().replace("-", "_"), raw.decode("latin-1")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        is_repeat = key in environ and key not in ("CONTENT_LENGTH", "HTTP_HOST")
        joiner = "; " if name == b"cookie" else ","
        environ[key] = environ[key] + joiner + value if is_repeat else value
    return environ
