"""Ordinary sessions, beside clients that pause in mid-body and one that sends costly events.

The pausing clients stop after 1 MB, on five routes, and half of them have a token. The costly
events take their shapes in turn.
"""

import json
import select
import socket
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median

from benchmarks.speed import bodies, load, story
from benchmarks.speed.report import Run, percentile, table
from benchmarks.speed.server import Server, databases, serving

SESSIONS = 100
PAUSED = 50
SECONDS = 15
SIZE = 30_000_000
_ROUTES = ("/hooks/claude", "/mcp", "/api/set_mode", "/admin/login/", "/healthz")
_KEY = "costly"


def _edit(key: str, size: int) -> bytes:
    test = bodies.filled("def test_it():\n    assert total([1, 2]) == 3\n", size // 2)
    given = {"file_path": f"{story.PROJECT}/tests/test_all.py", "content": test.replace("3", "4")}
    call = {"tool_name": "Write", "tool_input": given, "tool_response": {"originalFile": test}}
    return story.event(key, "PostToolUse", **call)


def _empty_lists(key: str, size: int) -> bytes:
    start = story.event(key, "PostToolUse", tool_name="mcp__search")[:-1]
    return b'%s,"tool_response":[%s0]}' % (start, b"[]," * (size // 3))


def _wide_reply(key: str, size: int) -> bytes:
    """One character outside the basic plane makes Python take four bytes for each."""
    reply = "\N{ROCKET}" + bodies.filled("All tests pass, `a` **b** [c](d). ", size)
    return story.event(key, "Stop", last_assistant_message=reply)


SHAPES: dict[str, Callable[[str, int], bytes]] = bodies.SHAPES | {
    "Empty lists": _empty_lists,
    "Shell punctuation": lambda key, size: bodies.shell_end(key, bodies.filled("'`>%", size), ""),
    "Blank lines of output": lambda key, size: bodies.shell_end(
        key, "pytest", bodies.filled("\n", size)
    ),
    "A reply of wide characters": _wide_reply,
    "A rewritten test file": _edit,
    "A brief": lambda key, size: story.event(
        key, "UserPromptSubmit", prompt=bodies.filled("- Fix `a.py`, then test it.\n", size)
    ),
}


def measure(run: Run) -> None:
    costly = {name: shape(_KEY, run.scaled(SIZE)) for name, shape in SHAPES.items()}
    costs: dict[str, list[float]] = defaultdict(list)
    rows = [(name, *_on(run, new_url(), costly, costs)) for name, new_url in databases(run)]
    times = ("Median, ms", "99th percentile, ms", "Slowest, ms")
    table(("Isolation", "Events", "Lost", *times, "Large events", "Memory, MB"), *rows)
    table(("Large event", "Slowest, ms"), *((name, max(each)) for name, each in costs.items()))


def _on(
    run: Run, url: str, costly: dict[str, bytes], costs: dict[str, list[float]]
) -> tuple[object, ...]:
    seconds, done = run.scaled(SECONDS), threading.Event()
    keys = [f"ordinary-{number}" for number in range(run.scaled(SESSIONS))]
    with serving(url) as server, ThreadPoolExecutor(2) as pool:
        *scripts, _ = load.begin(server, [*keys, _KEY], seconds)
        with server.sampling_memory() as memory:
            pausing = pool.submit(_pause, server, run.scaled(SIZE) // 30, done)
            sending = pool.submit(_send_costly, server, costly, costs, done)
            try:
                times = load.each_second(server, scripts)
            finally:
                done.set()
            pausing.result()
            large = sending.result()
        # An event that the server did not judge still gets a 200, and leaves a gap.
        with server.connect() as connection:
            for key in keys:
                connection.post(story.event(key, "PermissionRequest"))
            tasks = [connection.get(f"/api/sessions/{key}")["tasks"] for key in keys]
        gaps = sum(any(task["gap"] for task in each) for each in tasks)
        lost = len(keys) * seconds - load.in_time(times) + gaps + len(server.faults())
    figures = (median(times), percentile(times, 99), max(times), large, max(memory))
    return len(keys) * seconds, lost, *figures


def _send_costly(
    server: Server, costly: dict[str, bytes], costs: dict[str, list[float]], done: threading.Event
) -> int:
    sent = 0
    with server.connect() as connection:
        for name, body in cycle(costly.items()):
            costs[name].append(connection.post(body))
            sent += 1
            if done.is_set():
                break
    return sent


def _pause(server: Server, size: int, done: threading.Event) -> None:
    """A client that the server gives up on comes back at once."""

    def begin(number: int) -> socket.socket:
        token = f"Authorization: Bearer {server.token}\r\n" if number % 2 else ""
        route = _ROUTES[number % len(_ROUTES)]
        head = f"POST {route} HTTP/1.1\r\nHost: 127.0.0.1\r\n{token}Content-Length: {2 * size}\r\n"
        start = json.dumps({"session_id": f"paused-{number}"})[:-1].ljust(size)
        client = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        client.sendall(f"{head}\r\n{start}".encode())
        return client

    clients = {begin(number): number for number in range(PAUSED)}
    while not done.is_set():
        for client in select.select(list(clients), [], [], 0.1)[0]:
            number = clients.pop(client)
            client.close()
            clients[begin(number)] = number
    for client in clients:
        client.close()
