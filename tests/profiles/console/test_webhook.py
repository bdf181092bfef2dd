import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from profiles_app.db.storage import write_transaction
from profiles_app.models import Caller, OwedWebhook, Session
from profiles_app.services import consent, webhook
from tests.chat import HANG, HANG_UP, Chat
from tests.profiles.api.events import EDIT, prompt
from tests.site.faults.load import until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def chat(settings, monkeypatch, agent):
    monkeypatch.setenv("CONDENSATE_URL", "https://condensate.example")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    agent.send(prompt("profile: bugfix"), EDIT)
    with Chat() as chat, chat.listening():
        settings.CONDENSATE_WEBHOOK_URL = chat.url
        yield chat


def delivered(chat):
    webhook.send_due()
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


def test_a_message_that_one_worker_is_sending_is_left_to_it(chat, agent):
    def send():
        webhook.send_due()
        connection.close()

    chat.answers = [HANG]
    agent.set_mode("build")
    (first := threading.Thread(target=send)).start()
    until(lambda: chat.bodies)
    assert len(delivered(chat)) == 1
    chat.released.set()
    first.join()


def test_a_change_that_no_longer_waits_is_not_announced(chat, agent):
    agent.set_mode("build")
    agent.set_mode("explore")
    (body,) = delivered(chat)
    assert "to `explore`" in body["text"]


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
    chat.answers = [404]
    assert agent.set_mode("build")["status"] == "pending"
    delivered(chat)
    assert "HTTP 404" in caplog.text
    assert "secret-path" not in caplog.text


@pytest.mark.parametrize(
    ("answers", "waits", "lost"),
    [
        pytest.param([(429, "30"), (503, "7")], [30, 7], False, id="as-asked"),
        pytest.param([502, HANG_UP, 408], [1, 2, 4], False, id="failing"),
        pytest.param(
            [(429, "nan"), (429, "Mon, 01 Jan 2001 00:00:00 GMT")], [1, 2], False, id="unusable"
        ),
        pytest.param([(429, "Fri, 01 Jan 2100 00:00:00 GMT")], [], True, id="too-long"),
        pytest.param([(429, "9")] * 21, [9] * 19, True, id="too-often"),
        pytest.param([404], [], True, id="refused-for-good"),
    ],
)
def test_a_failure_is_tried_again(chat, agent, monkeypatch, caplog, answers, waits, lost):
    chat.answers, waited, clock = list(answers), [], [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    agent.set_mode("build")
    while (pause := webhook.send_due()) and OwedWebhook.objects.exists():
        waited.append(pause)
        clock[0] += timedelta(seconds=pause)
    assert len(chat.bodies) == len(waits) + 1
    assert (waited, "given up" in caplog.text) == (waits, lost)
    assert caplog.text.count("tried again") == len(waits)
