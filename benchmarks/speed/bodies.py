"""Bodies that grow tenfold up to the limit, and the refusal of one that is past it.

The largest is just under the limit of 32 MiB. During a refusal the server's memory is capped, so
one that read the whole body would fail.
"""

import select
import socket
import time
from collections.abc import Callable
from itertools import count, islice
from statistics import median

from benchmarks.speed import story
from benchmarks.speed.client import Invalid
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Server, serving

SIZES = (33_000, 330_000, 3_300_000, 33_000_000)
ROUNDS = 3
OVERSIZE_MEGABYTES = 1000
SPARE_MEGABYTES = 128

_calls = count()


def filled(text: str, size: int) -> str:
    """The text repeated, to take this many bytes in JSON."""
    return text * (size // (len(text) + text.count("\n")))


def shell_end(session: str, command: str, output: str) -> bytes:
    tool, given, result = story.shell(command, output)
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"large-{next(_calls)}"}
    return story.event(session, "PostToolUse", **call, **result)


def _small_values(session: str, size: int) -> bytes:
    value = b'{"line":12,"tags":["a"]},'
    start = story.event(session, "PostToolUse", tool_name="mcp__search")[:-1]
    return b'%s,"tool_response":[%s0]}' % (start, value * (size // len(value)))


SHAPES: dict[str, Callable[[str, int], bytes]] = {
    "Test output": lambda session, size: shell_end(
        session, "pytest", filled(story.PROGRESS, size) + story.PASSED
    ),
    "A command": lambda session, size: shell_end(
        session, filled("cd shop && pytest -q | tail -5\n", size), story.PASSED
    ),
    "A reply": lambda session, size: story.event(
        session, "Stop", last_assistant_message=filled(f"{story.REPLY}\n\n", size)
    ),
    "Small JSON values": _small_values,
}


def measure(run: Run) -> None:
    sizes = [run.scaled(size) for size in SIZES]
    rows = []
    with serving() as server, server.connect() as connection, server.sampling_memory() as memory:
        for number, (shape, body_of) in enumerate(SHAPES.items()):
            times: dict[int, list[float]] = {size: [] for size in sizes}
            for attempt, size in enumerate(sizes * run.scaled(ROUNDS)):
                session = f"body-{number}-{attempt}"
                for body in islice(story.events(session), story.EVENTS_PER_TURN - 1):
                    connection.post(body)
                times[size].append(connection.post(body_of(session, size)))
            rows.append((shape, *map(median, times.values())))
        if errors := server.faults():
            raise Invalid(f"The server logged: {errors[0]}")
    table(("Body, ms", *(f"{size / 1e6:g} MB" for size in sizes)), *rows)
    print(f"The server's memory peaked at {max(memory):,.0f} MB over these bodies.\n")
    with serving() as server, server.connect() as connection:
        for body in islice(story.events("capped"), story.EVENTS_PER_TURN):
            connection.post(body)
        server.cap_memory(SPARE_MEGABYTES)
        for name, chunked in (("with its length", False), ("in chunks", True)):
            print(f"Refusing {OVERSIZE_MEGABYTES:,} MB {name}: {_refusal(server, chunked):.0f} ms")
        server.check("capped")


def _refusal(server: Server, chunked: bool) -> float:
    """Sends until the server answers, which must be with a 413."""
    piece = b" " * 1_000_000
    framing = f"Content-Length: {OVERSIZE_MEGABYTES * len(piece)}"
    if chunked:
        framing, piece = "Transfer-Encoding: chunked", b"%x\r\n%s\r\n" % (len(piece), piece)
    head = f"POST /hooks/claude HTTP/1.1\r\nHost: 127.0.0.1\r\n{framing}\r\n"
    start = time.perf_counter()
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(f"{head}Authorization: Bearer {server.token}\r\n\r\n".encode())
        sent = 0
        while sent < OVERSIZE_MEGABYTES * len(piece):
            if select.select([connection], [connection], [], 30)[0]:
                break
            try:
                sent += connection.send(piece[sent % len(piece) :])
            except ConnectionError:
                break
        status = connection.recv(12)
    if status != b"HTTP/1.1 413":
        raise Invalid(f"A body past the limit was answered with {status!r}.")
    return (time.perf_counter() - start) * 1000
