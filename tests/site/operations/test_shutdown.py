import http.client
import json
import signal
import socket
from contextlib import closing

import pytest

from tests.profiles.api.events import prompt
from tests.site.cli.test_serve import wait_until_closed


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_request_in_flight_is_answered(installation, stop):
    server = installation.serve(CONDENSATE_RETENTION_DAYS="30")
    body = json.dumps(prompt("profile: review") | {"session_id": "s"}).encode()
    idle = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    with closing(idle), socket.create_connection(("127.0.0.1", server.port), 60) as busy:
        idle.request("GET", "/healthz")
        idle.getresponse().read()
        busy.sendall(
            f"POST /hooks/condensate HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            f"Authorization: Bearer {server.token}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        )
        assert b"100 Continue" in busy.recv(100)
        server.process.send_signal(stop)
        # The server hangs up on an idle connection once it has begun to stop.
        assert idle.sock.recv(1) == b""
        busy.sendall(body)
        answer = http.client.HTTPResponse(busy)
        answer.begin()
        assert (answer.status, b"checklist" in answer.read()) == (200, True)
        assert server.process.wait(30) == 0
    wait_until_closed(server.port)
    assert "Traceback" not in server.log.read_text()
