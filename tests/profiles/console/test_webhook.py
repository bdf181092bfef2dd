import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from profiles_app.db.storage import write_transaction
from profiles_app.models import Caller, Session
from profiles_app.services import consent, webhook
from tests.profiles.api.events import EDIT, prompt

pytestmark = pytest.mark.django_db(transaction=True)


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.may_answer.wait(10)
        self.server.bodies.append(json.loads(body))
        if self.server.retry_afters:
            self.send_response(429)
            self.send_header("Retry-After", self.server.retry_afters.pop(0))
        else:
            self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def chat(settings, monkeypatch, agent):
    server = HTTPServer(("127.0.0.1", 0), Chat)
    server.bodies, server.status, server.may_answer = [], 200, threading.Event()
    server.may_answer.set()
    server.retry_afters = []
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    settings.CONDENSATE_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/secret-path"
    monkeypatch.setenv("CONDENSATE_URL", "https://condensate.example")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    agent.send(prompt("profile: bugfix"), EDIT)
    yield server
    server.shutdown()
    server.server_close()


def delivered(chat):
    for thread in threading.enumerate():
        if thread.name == "webhook":
            thread.join()
    return chat.bodies


def test_each_new_change_is_announced_once(chat, agent):
    change = agent.set_mode("build", reason="One line.")
    agent.set_mode("build")
    (body,) = delivered(chat)
    names = {"session": "s", "project": "", "branch": ""}
    assert body == {"text": body["text"], "content": body["text"], **names}
    assert body["text"].splitlines()[1:] == [
        "Reason given: `One line.`",
        change["url"].replace("http://testserver", "https://condensate.example"),
    ]
    agent.set_mode("explore")
    assert len(delivered(chat)) == 2


def test_a_session_is_named_by_project_and_branch(chat, agent):
    Session.objects.update(project="billing", branch="`@here")
    agent.set_mode("build")
    (body,) = delivered(chat)
    assert (body["project"], body["branch"]) == ("billing", "`@here")
    assert body["text"].splitlines()[0] == (
        "Condensate: `billing · '\N{FULLWIDTH COMMERCIAL AT}here` (session `s` of `team`) "
        "waits for an operator to confirm a change from `bugfix` to `build`."
    )


def test_a_higher_tier_alone_is_called_that(chat, agent):
    Session.objects.update(tier="observe")
    agent.set_mode("bugfix")
    assert "to confirm a higher tier under `bugfix`." in delivered(chat)[0]["text"]


def test_the_answer_does_not_wait_for_the_chat(chat, agent):
    chat.may_answer.clear()
    assert agent.set_mode("build")["status"] == "pending"
    assert chat.bodies == []
    chat.may_answer.set()
    assert len(delivered(chat)) == 1


def test_a_change_that_is_rolled_back_is_not_announced(chat):
    def ask_and_fail():
        with write_transaction():
            assert consent.set_mode(Caller.objects.get(name="team"), "s", "build")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        ask_and_fail()
    assert delivered(chat) == []


@pytest.mark.parametrize(
    ("reason", "sent"),
    [
        pytest.param("<!channel>", "‹!channel›", id="slack-ping"),  # noqa: RUF001
        pytest.param("@everyone", "\N{FULLWIDTH COMMERCIAL AT}everyone", id="discord-ping"),
        pytest.param("` **bold**\n# title", "' **bold** # title", id="leaving-the-code-span"),
        pytest.param("https://a.example", "https: //a.example", id="link"),
    ],
)
def test_an_agents_words_stay_text(chat, agent, reason, sent):
    agent.set_mode("build", reason=reason)
    assert delivered(chat)[0]["text"].splitlines()[1] == f"Reason given: `{sent}`"


def test_a_failure_is_logged_without_the_url(chat, agent, caplog):
    chat.status = 404
    assert agent.set_mode("build")["status"] == "pending"
    delivered(chat)
    assert "HTTP 404" in caplog.text
    assert "secret-path" not in caplog.text


@pytest.mark.parametrize(
    ("retry_afters", "waits", "lost"),
    [
        pytest.param(["30", "0.5"], [30, 0.5], False, id="as-asked"),
        pytest.param(["", "nan", "Mon, 01 Jan 2001 00:00:00 GMT"], [1, 2, 4], False, id="unusable"),
        pytest.param(["Fri, 01 Jan 2100 00:00:00 GMT"], [], True, id="too-long"),
        pytest.param(["1"] * 9, [1] * 7, True, id="too-often"),
    ],
)
def test_a_429_is_tried_again(chat, agent, monkeypatch, caplog, retry_afters, waits, lost):
    chat.retry_afters, waited = list(retry_afters), []
    monkeypatch.setattr(webhook, "sleep", waited.append)
    agent.set_mode("build")
    assert len(delivered(chat)) == len(waits) + 1
    assert (waited, "HTTP 429" in caplog.text) == (waits, lost)
