"""Real servers, and a chat that refuses, fails and hangs."""

import pytest

from tests.chat import HANG, Chat
from tests.profiles.api.events import EDIT, prompt
from tests.site.faults.load import send, until


@pytest.fixture
def chat():
    with Chat() as chat:
        yield chat


def ask(server, key):
    for event in (prompt("profile: bugfix"), EDIT):
        send(server, event, key)
    assert (
        server.call("/api/set_mode", {"session": key, "profile": "build"})[1]["status"] == "pending"
    )


def settings(chat):
    return {
        "CONDENSATE_WEBHOOK_URL": chat.url,
        "no_proxy": "127.0.0.1",
        "CONDENSATE_SECRET_KEY": "one",
    }


def test_a_message_outlasts_a_refusal_a_restart_a_hang_and_a_502(install, chat):
    server = install("server", **settings(chat)).serve()
    ask(server, "s")
    until(lambda: "ConnectionRefusedError. It is tried again in 2 s" in server.log.read_text())
    server.stop()
    chat.answers = [(502, "1"), HANG]
    with chat.listening():
        server.serve()
        until(lambda: len(chat.bodies) == 3)
    log = server.log.read_text()
    assert "HTTP 502. It is tried again" in log
    assert "TimeoutError. It is tried again" in log
    assert "secret-path" not in log


def test_two_servers_send_each_message_once(install, database_url, chat):
    first, second = (install(name, database_url, **settings(chat)) for name in "ab")
    first.serve()
    second.home.mkdir()
    (second.home / "token").write_text(first.token)
    second.serve()
    chat.answers = [(429, "2")]
    keys = [f"s{number}" for number in range(8)]
    with chat.listening():
        for key, server in zip(keys, (first, second) * 4, strict=True):
            ask(server, key)
        until(lambda: any(body["session"] == keys[-1] for body in chat.bodies))
    assert [body["session"] for body in chat.bodies] == ["s0", *keys]
