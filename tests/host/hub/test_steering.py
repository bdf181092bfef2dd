"""The assignment of a thread's profile, against a stand-in for the middleware."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Middleware(ThreadingHTTPServer):
    def __init__(self, host):
        super().__init__(("127.0.0.1", 0), Handler)
        self.started = host.project / "started.jsonl"
        self.answer = {"status": "applied"}
        self.calls = []
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["params"]
        server.calls.append({"path": self.path, "agent_started": server.started.exists()} | call)
        if server.answer == "silence":
            server.closing.wait()
            return
        self.send_response(200)
        self.end_headers()
        if server.answer == "trickle":
            while not server.closing.wait(0.2):
                self.wfile.write(b" ")
            return
        self.wfile.write(json.dumps({"result": {"structuredContent": server.answer}}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def middleware(host):
    with Middleware(host) as server:
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        host.env["CONDENSATE_URL"] = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        (["--type", "pull-request"], "review"),
        (["--type", "bug"], "bugfix"),
        (["--type", "feature"], "build"),
        (["--type", "question"], "explore"),
        (["--kind", "Ours"], "ours"),
    ],
)
def test_the_kind_is_asked_for_before_the_agent_starts(host, middleware, options, kind):
    thread = host.start(*options)
    [call] = middleware.calls
    assert (call["path"], call["name"], call["agent_started"]) == (
        "/mcp",
        "harness__set_mode",
        False,
    )
    assert (call["arguments"]["session"], call["arguments"]["profile"]) == (thread, kind)
    assert f"steer_profile key={thread} kind={kind} outcome=applied detail=-" in host.log


def test_a_thread_with_no_kind_is_not_assigned(host, middleware):
    host.start()
    assert middleware.calls == []


@pytest.mark.parametrize(
    ("answer", "outcome", "asks_again"),
    [
        pytest.param({"status": "applied"}, "applied", False, id="applied"),
        pytest.param({"status": "pending", "url": "/1"}, "pending detail=/1", False, id="pending"),
        pytest.param(
            {"status": "error", "error": "a\nb"}, "refused detail=a b", True, id="refused"
        ),
        pytest.param("silence", "timeout", True, id="slow"),
        pytest.param("trickle", "timeout", True, id="trickling"),
    ],
)
def test_it_asks_again_only_until_it_has_an_answer(host, middleware, answer, outcome, asks_again):
    middleware.answer = answer
    thread = host.start("--type", "bug")
    assert f"outcome={outcome}" in host.log
    middleware.answer = {"status": "applied"}
    host.until(thread, lambda row: row["state"] == "done")
    host.restart(thread)
    host.restart(thread)
    assert len(middleware.calls) == 1 + asks_again
    log = (host.home / "threads" / thread / "host.log").read_text()
    assert log.count("steer_profile") == 1 + asks_again


def test_with_the_server_down_the_agent_runs_and_is_not_called_proven(host):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host.env["CONDENSATE_URL"] = f"http://127.0.0.1:{probe.getsockname()[1]}"
    result = host.call("run", "--agent", "echo", "--type", "bug", "Work.")
    assert "outcome=error detail=No server answers" in result.stderr
    assert (host.project / "started.jsonl").read_text() == '["Work."]\n'
    assert result.returncode == 3


def test_a_kind_that_the_server_does_not_know_starts_nothing(served):
    result = served.call("run", "--agent", "echo", "--kind", "bugfx", "Work.")
    assert (result.returncode, "Known profiles" in result.stderr, served.rows()) == (1, True, [])


def test_a_profile_changed_later_is_kept_when_the_session_is_recreated(served, installation):
    thread = served.start("--type", "bug")
    assert served.rows(thread)[0]["profile"] == "bugfix"
    assert installation.call("/api/set_mode", {"session": thread, "profile": "explore"})[0] == 200
    served.restart(thread)
    assert served.rows(thread)[0]["profile"] == "explore"
