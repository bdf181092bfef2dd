"""Real servers know when none of them was listening, and the forwarder when it was not heard."""

import json
import socket

from tests.core.wiring.test_forward import WHOLE, answering, run
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop
from tests.site.faults.load import send
from tests.site.faults.test_crashes import kill_and_restart

BUG = prompt("profile: bugfix\nFix it.")


def play(server, key, *events):
    return [send(server, event, key)[1] for event in events][-1]


def has_gap(server, key):
    return server.call(f"/api/sessions/{key}")[1]["tasks"][-1]["gap"]


def test_only_a_time_with_no_server_is_a_gap(install, database_url):
    first, second = (install(name, database_url, CONDENSATE_SECRET_KEY="one") for name in "ab")
    first.killable = second.killable = True
    first.serve()
    play(first, "shared", BUG, RED, EDIT)
    second.home.mkdir()
    (second.home / "token").write_text(first.token)
    second.serve()
    first.kill()
    assert play(second, "shared", stop())["decision"] == "block"
    assert not has_gap(second, "shared")

    play(second, "working", BUG, RED, EDIT)
    for key in ("idle", "unheard"):
        play(second, key, BUG, RED, EDIT, GREEN, stop())
    kill_and_restart(second)
    assert play(second, "working", stop("All tests pass.")) == {}
    assert play(second, "working", prompt("Go on."), stop())["decision"] == "block"
    assert play(second, "idle", BUG, EDIT, stop())["decision"] == "block"
    assert play(second, "unheard", EDIT, stop("All tests pass.")) == {}
    assert [has_gap(second, key) for key in ("working", "idle", "unheard")] == [True, False, True]


def test_the_forwarder_reports_an_undelivered_event_once_to_its_session(tmp_path):
    def forward(url, key):
        run(url, "codex", tmp_path, body=json.dumps({"session_id": key} | stop()).encode())

    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{port.getsockname()[1]}"
        forward(dead, "refused")
        port.listen()
        forward(dead, "late")
    with answering([WHOLE]) as (url, requests):
        for key in ("other", "refused", "late", "refused"):
            forward(url, key)
    assert [headers.get("X-Condensate-Missed") for _, headers, _ in requests] == [
        None,
        "1",
        "1",
        None,
    ]
