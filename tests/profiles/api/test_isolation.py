"""An event is judged with no lock held, and within bounds."""

import json

import pytest
from django.db import connection
from django.test import Client

from profiles_app.api import wire
from profiles_app.db import storage
from profiles_app.services import judging
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop

BUG = prompt("profile: bugfix\nFix it.")


def has_gap(agent):
    return agent.session()["tasks"][-1]["gap"]


def test_an_event_that_lands_during_anothers_judging_counts_too(
    transactional_db, agent, monkeypatch
):
    agent.send(BUG, RED, EDIT)
    judge, inner = judging.judge, []

    def interrupted(*arguments, **options):
        assert not (connection.in_atomic_block or storage._SQLITE_WRITER.locked())
        monkeypatch.setattr(judging, "judge", judge)
        inner.append(agent.send(shell("ls"), stop()))
        return judge(*arguments, **options)

    monkeypatch.setattr(judging, "judge", interrupted)
    assert agent.send(stop()) == {}
    assert inner[0]["decision"] == "block"
    assert agent.session()["tool_calls"] == 3
    send_backs = [row["outcome"] for row in agent.rows() if row["kind"] == "send-back"]
    assert send_backs.count("emitted") == 1


@pytest.mark.parametrize("size", [100_000, 2_000_000])
def test_long_events_are_judged_whole(agent, size):
    agent.send(prompt("profile: bugfix\nFix it." + " " * size), RED, EDIT)
    assert agent.send(stop(" " * size))["decision"] == "block"
    agent.send(shell("pytest", "." * size + "\n=== 3 passed in 0.1s ===\n"), stop())
    assert (agent.session()["proof"], has_gap(agent)) == ("proven", False)


def test_a_long_bad_body_is_refused_with_its_cause(agent):
    answer = agent.post("/hooks/condensate", '{"a": "' + "a" * 300_000)
    assert (answer.status_code, "not JSON" in answer.json()["error"]) == (400, True)


def test_commas_and_brackets_in_an_output_are_only_text(agent):
    table = '\\"a", [1], {2}\n' * 200_000
    agent.send(BUG, RED, EDIT, shell("pytest", f"{table}=== 3 passed in 0.1s ===\n"), stop())
    assert (agent.session()["proof"], has_gap(agent)) == ("proven", False)


def test_millions_of_small_values_are_not_held(agent):
    agent.send(BUG)
    body = json.dumps(GREEN | {"session_id": "s"})[:-1] + ', "a": [' + "[]," * 10**7 + "0]}"
    assert agent.post("/hooks/condensate", body).json() == {}
    assert "commas" in agent.post("/api/set_mode", body).json()["error"]
    agent.send(EDIT)
    assert has_gap(agent)


def test_what_nobody_waited_for_is_not_recorded_as_sent(agent):
    agent.send(BUG, RED, EDIT)
    client = Client(**{wire.IS_ABANDONED: lambda: True}, HTTP_AUTHORIZATION=agent.authorization)
    answer = client.post("/hooks/condensate", stop() | {"session_id": "s"}, "application/json")
    assert answer.json() == {}
    row = agent.rows()[-1]
    assert (row["kind"], row["reason"]) == ("send-back", "undeliverable")
    agent.send(EDIT)
    assert has_gap(agent)


def test_a_lock_on_one_row_hurries_only_its_session(monkeypatch):
    monkeypatch.setattr(storage, "_last_seen", dict.fromkeys(storage.Outage, float("-inf")))
    monkeypatch.setattr(storage, "_stuck", {})
    monkeypatch.setattr(storage, "_HURRY_SECONDS", 600)
    with storage.on_behalf_of("stuck"):
        storage._note_long_wait("postgresql", "UPDATE session")
        assert storage._is_hurried()
    with storage.on_behalf_of("other"):
        assert not storage._is_hurried()
        storage._note_long_wait("postgresql", "SELECT * FROM session")
    assert storage._is_hurried()
