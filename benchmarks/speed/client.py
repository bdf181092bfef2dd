"""A client of bare sockets, which leaves the cores that it shares to the server."""

import heapq
import json
import re
import selectors
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any

HOOK = "/hooks/claude"
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_PATIENCE_SECONDS = 60


class Invalid(Exception):
    """What was timed did not do its work, so there is no figure to report."""


class Connection:
    def __init__(self, port: int, token: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), _PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.headers = {
            "Host": "127.0.0.1",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
        }
        self.received = b""

    def post(self, body: bytes, route: str = HOOK) -> float:
        """The milliseconds until the whole answer is read."""
        start = time.perf_counter()
        self.send(f"POST {route}", body)
        self._wait()
        return (time.perf_counter() - start) * 1000

    def get(self, route: str) -> Any:
        self.send(f"GET {route}", b"")
        return json.loads(self._wait())

    def close(self) -> None:
        self.socket.close()

    def send(self, line: str, body: bytes) -> None:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        head = f"{line} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
        self.socket.sendall(head.encode() + body)

    def receive(self) -> bytes | None:
        """The answer's body, or None while more is to come."""
        if not (piece := self.socket.recv(65536)):
            raise ConnectionError("The server hung up.")
        self.received += piece
        head, end, body = self.received.partition(b"\r\n\r\n")
        if not end or ((length := _LENGTH.search(head)) and len(body) < int(length[1])):
            return None
        self.received = b""
        if (status := head.split()[1].decode()) != "200":
            raise Invalid(f"The server answered {status}: {body[:200]!r}")
        return body

    def _wait(self) -> bytes:
        while (body := self.receive()) is None:
            pass
        return body


def play(
    connections: Sequence[Connection],
    scripts: Sequence[Iterator[bytes]],
    starts: Sequence[float] = (),
) -> list[float]:
    """Each connection sends its script: at once, or else an event a second from its start.

    Returns the milliseconds from when each event was due. A connection ends at its first failure.
    """
    began, times = time.perf_counter(), []
    due = [began + start for start in starts or [0] * len(scripts)]
    waiting = sorted((when, number) for number, when in enumerate(due))
    with selectors.DefaultSelector() as answering:
        while waiting or answering.get_map():
            while waiting and waiting[0][0] <= time.perf_counter():
                number = heapq.heappop(waiting)[1]
                if body := next(scripts[number], None):
                    connections[number].send(f"POST {HOOK}", body)
                    answering.register(connections[number].socket, selectors.EVENT_READ, number)
            if not (waiting or answering.get_map()):
                break
            pause = waiting[0][0] - time.perf_counter() if waiting else _PATIENCE_SECONDS
            if not (ready := answering.select(pause)) and not waiting:
                raise Invalid("The server has stopped answering.")
            for key, _ in ready:
                try:
                    if connections[key.data].receive() is None:
                        continue
                except (OSError, Invalid):
                    answering.unregister(key.fileobj)
                    continue
                answering.unregister(key.fileobj)
                now = time.perf_counter()
                times.append((now - due[key.data]) * 1000)
                due[key.data] = due[key.data] + 1 if starts else now
                heapq.heappush(waiting, (due[key.data], key.data))
    return times
