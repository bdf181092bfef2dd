"""One worker: Waitress, which gives a request a thread only once its whole body has arrived.

We add separate queues, bounds on the bodies that are still arriving, and a gentle stop.
"""

import socket
import sys
import threading
from typing import Any
from wsgiref.types import WSGIApplication

from django.conf import settings
from waitress import utilities, wasyncore
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from profiles_app.api import wire

PAUSE_SECONDS = 10
IDLE_SECONDS = 30
# Of all bodies together. Past it, the one that has been silent longest is given up.
MOST_HELD_BYTES = 96 * 2**20
_MOST_FORM_BYTES = 4 * 2**20
_JSON_ROUTES = ("/hooks/", "/api/", "/mcp")
_SMALL_BYTES = 16 * 1024
_SHORT_ANSWER_BYTES = 1024 * 1024
# Each kind of request queues only behind its own kind. A thread has a database connection, and
# more of them would only fight over the interpreter. A second works while one waits for PostgreSQL.
_IS_LOCAL = settings.DATABASES["default"]["ENGINE"].endswith("sqlite3")
_THREADS = {"small hook": 1 if _IS_LOCAL else 2, "other hook": 1, "page": 3, "large": 1}


class _Paused(utilities.BadRequest):
    code, reason = 408, "Request Timeout"


class _Channel(HTTPChannel):
    """A client's connection. `request` is the one that is arriving, and `requests` have arrived."""

    request: Any
    requests: list[Any]
    server: "Worker"
    socket: socket.socket

    def is_in_mid_body(self) -> bool:
        return bool(self.request and self.request.headers_finished and not self.requests)

    def writable(self) -> Any:
        """A thread sends its own short answer. Waitress would spin on its lock meanwhile."""
        if self.requests and self.total_outbufs_len < _SHORT_ANSWER_BYTES:
            return False
        return self.total_outbufs_len or self.will_close or self.close_when_flushed

    def check_client_disconnected(self) -> Any:
        """Waitress's own way to tell would also skip, unseen, an event whose client has left."""
        try:
            return not self.socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def handle_read(self) -> None:
        if self.is_in_mid_body() and self.check_client_disconnected():
            return self.give_up()
        super().handle_read()
        if not self.is_in_mid_body():
            return None
        size = _size(self.request)
        # Of a body that will be refused, the start may still name its session.
        if size > wire.HEAD_BYTES and _is_too_large(self.request):
            self.give_up()
        elif size > wire.HEAD_BYTES:
            self.server.make_room()
        return None

    def give_up(self) -> None:
        """Django gets the body's start, so that the session learns of its loss."""
        request, self.request = self.request, None
        request.content_length = max(request.content_length, _size(request) + 1)
        request.headers.update(CONTENT_LENGTH=str(request.content_length), CONNECTION="close")
        body = request.get_body_stream()
        body.truncate(wire.HEAD_BYTES)
        request.is_cut = True
        if not request.path.startswith(_JSON_ROUTES):
            request.error = _Paused(str(wire.Incomplete.default_detail))
        self.requests.append(request)
        self.server.add_task(self)


def _size(request: Any) -> int:
    is_held = request and request.body_rcv is not None and not hasattr(request, "is_cut")
    return len(request.body_rcv) if is_held else 0


def _is_too_large(request: Any) -> bool:
    is_json = request.path.startswith(_JSON_ROUTES)
    limit: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE if is_json else _MOST_FORM_BYTES
    return bool(max(request.content_length, _size(request)) > limit)


class Worker(TcpWSGIServer):
    channel_class = _Channel
    active_channels: Any

    def __init__(self, application: WSGIApplication, listener: socket.socket) -> None:
        self.sockets: dict[int, Any] = {}
        self.queues = {kind: ThreadedTaskDispatcher() for kind in _THREADS}
        for kind, queue in self.queues.items():
            queue.set_thread_count(_THREADS[kind])
        super().__init__(
            application,
            self.sockets,
            _sock=listener,
            bind_socket=False,
            dispatcher=self.queues["page"],
            # Past these sizes, Waitress would move a body to a file.
            inbuf_overflow=sys.maxsize,
            outbuf_overflow=sys.maxsize,
            # `_is_too_large` decides, and Django words the refusal.
            max_request_body_size=sys.maxsize,
            recv_bytes=64 * 1024,
            connection_limit=1000,
            channel_timeout=IDLE_SECONDS,
            cleanup_interval=1,
            # `proxy.forwarded` reads them, and the host refuses a request that has any.
            clear_untrusted_proxy_headers=False,
            log_socket_errors=False,
            ident="Condensate",
        )

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        # A request that could not be parsed has no path.
        path, size = getattr(request, "path", ""), _size(request)
        if path and not path.startswith(_JSON_ROUTES) and _is_too_large(request):
            cause = f"The body is over {_MOST_FORM_BYTES // 2**20} MB."
            request.error = utilities.RequestEntityTooLarge(cause)
        if size > wire.LARGE_BYTES:
            kind = "large"
        elif path.startswith("/hooks/"):
            kind = "small hook" if size <= _SMALL_BYTES else "other hook"
        else:
            kind = "page"
        self.queues[kind].add_task(task)

    def make_room(self) -> None:
        channels = list(self.active_channels.values())
        held = sum(_size(each) for one in channels for each in (one.request, *one.requests))
        if held > MOST_HELD_BYTES:
            arriving = [one for one in channels if one.is_in_mid_body()]
            large = (one for one in arriving if _size(one.request) > wire.HEAD_BYTES)
            min(large, key=lambda one: one.last_activity).give_up()

    def maintenance(self, now: float) -> None:
        for channel in list(self.active_channels.values()):
            silence = now - channel.last_activity
            if silence > PAUSE_SECONDS and channel.is_in_mid_body():
                channel.give_up()
            elif silence > IDLE_SECONDS and (channel.total_outbufs_len or not channel.requests):
                # A client that has stopped reading a long answer holds a thread.
                channel.handle_close()

    def serve_until(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._turn(0.2)
        wasyncore.dispatcher.close(self)
        while self.active_channels:
            self._turn(0.02)
            for channel in list(self.active_channels.values()):
                if not (channel.request or channel.requests or channel.total_outbufs_len):
                    channel.handle_close()

    def _turn(self, seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=self.sockets, count=1)
