"""One client, or one dead worker, costs the others nothing."""

import json
import os
import signal
import socket
import sqlite3
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from tests.profiles.api.events import EDIT, prompt, stop
from tests.site.faults.load import send, until

BUG = prompt("profile: bugfix\nFix it.")


def begin(server, route, length, start):
    client = socket.create_connection(("127.0.0.1", server.port), 60)
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    client.sendall(f"{head}Authorization: Bearer {server.token}\r\n\r\n".encode() + start)
    return client


def send_backs(server):
    rows = server.call("/api/sessions/s/interventions")[1]["results"]
    return [row["reason"] for row in rows if row["kind"] == "send-back"]


def test_paused_clients_hold_no_thread_and_only_so_much_memory(install):
    server = install("server", "").serve()
    send(server, BUG, "paused")
    with ExitStack() as stack:
        for route in ("/hooks/condensate", "/mcp", "/admin/login/") * 17:
            stack.enter_context(begin(server, route, 100, b"{"))
        start = b'{"session_id": "paused"'.ljust(30_000_000)
        first, *_ = (
            stack.enter_context(begin(server, "/hooks/condensate", 31_000_000, start))
            for _ in range(4)
        )
        assert first.recv(12) == b"HTTP/1.1 408"
        assert send(server, BUG)[1] != {}
        assert server.call("/healthz")[0] == 200
    named = {"X-Condensate-Session": "caf\xe9 1".encode()}
    server.call("/hooks/condensate", iter([json.dumps(BUG | {"session_id": "s"}).encode()]), named)
    assert server.call("/api/sessions/caf%C3%A9%201")[1]["profile"] == "bugfix"
    assert b"jQuery" in server.call("/static/admin/js/vendor/jquery/jquery.js")[1]
    send(server, EDIT, "paused")
    assert server.call("/api/sessions/paused")[1]["tasks"][-1]["gap"]


def test_a_send_back_whose_client_has_left_is_not_emitted(install):
    server = install("server", "").serve()
    send(server, BUG)
    send(server, EDIT)
    body = json.dumps(stop() | {"session_id": "s"}).encode()

    with closing(sqlite3.connect(server.home / "condensate.sqlite3")) as other:
        other.execute("BEGIN IMMEDIATE")
        with begin(server, "/hooks/condensate", len(body), body) as client:
            client.settimeout(0.15)
            with pytest.raises(TimeoutError):
                client.recv(1)
        server.call("/api/sessions/s")
    until(lambda: send_backs(server) or "not judged" in server.log.read_text())
    assert send_backs(server) == (
        [] if "not judged" in server.log.read_text() else ["undeliverable"]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the worker in /proc.")
def test_the_server_outlives_workers_that_die_in_a_row(install):
    server = install("server", "").serve()
    pid, dead = server.process.pid, set()

    def workers():
        return set(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()) - dead

    def answers():
        with suppress(OSError):
            return server.call("/healthz")[0] == 200

    for _ in range(3):
        until(workers)
        for worker in workers():
            dead.add(worker)
            os.kill(int(worker), signal.SIGKILL)
    until(answers)
    assert send(server, BUG)[1] != {}


def test_a_client_that_gave_up_on_a_stalled_server_is_not_counted_as_told(install):
    server = install("server", "")
    server.killable = True
    send(server.serve(), BUG)
    send(server, EDIT)
    body = json.dumps(stop() | {"session_id": "s"}).encode()
    os.killpg(server.process.pid, signal.SIGSTOP)
    try:
        begin(server, "/hooks/condensate", len(body), body).close()
    finally:
        os.killpg(server.process.pid, signal.SIGCONT)
    until(lambda: send_backs(server))
    assert send_backs(server) == ["undeliverable"]
