import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from ledger_app.models import FollowThrough, Intervention, WrongMark
from profiles_app.models import Assignment, PendingChange, Session
from profiles_app.services import retention
from tests.profiles.api.events import prompt, shell


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setattr(retention, "PAUSE_SECONDS", 0)


def test_old_rows_and_sessions_go_with_what_lives_beside_them(agent, define, wait):
    define("quiet", tier="observe")
    for key in "abcde":
        agent.send(shell("pytest | tail -1"), key=key)
        agent.set_mode("quiet", key)
        agent.set_mode("build", key)
    WrongMark.objects.create(row=Intervention.objects.first(), marked_by="admin")
    beside = (FollowThrough, WrongMark, Assignment, PendingChange)
    assert all(model.objects.exists() for model in beside)
    wait(days=29)
    assert retention.prune(30) == (0, 0)
    wait(days=3)
    assert retention.prune(30) == (10, 5)
    assert not any(model.objects.exists() for model in (Intervention, Session, *beside))


@pytest.mark.parametrize(
    "sign_of_life",
    [
        pytest.param(lambda agent: agent.send(prompt()), id="an-event"),
        pytest.param(lambda agent: agent.set_mode("quiet"), id="an-assignment"),
        pytest.param(lambda agent: agent.set_mode("build"), id="a-waiting-change"),
        pytest.param(
            lambda agent: agent.post("/api/sessions/s/outcome", {"success": True}), id="an-outcome"
        ),
    ],
)
@pytest.mark.parametrize("after_it_was_chosen", [False, True], ids=["before", "meanwhile"])
def test_a_session_in_use_stays(
    agent, define, wait, monkeypatch, sign_of_life, after_it_was_chosen
):
    define("quiet", tier="observe")
    for key in ("s", "idle"):
        agent.set_mode("quiet", key)
    Intervention.objects.all().delete()
    wait(days=40)
    if after_it_was_chosen:
        monkeypatch.setattr(retention.time, "sleep", lambda _: sign_of_life(agent))
    else:
        sign_of_life(agent)
    assert retention.prune(1) == (0, 1)
    assert Session.objects.get().key == "s"


def test_servers_that_prune_at_once_delete_each_row_once(at_once, agent, wait):
    for number in range(20):
        agent.set_mode("review", f"s{number}")
    wait(days=3)
    rows, sessions = zip(*at_once(3, lambda _: retention.prune(1)), strict=True)
    assert (sum(rows), sum(sessions)) == (20, 20)


def test_the_server_prunes_only_when_told_to(install):
    server = install("on-sqlite").serve()
    server.call("/api/set_mode", {"session": "s", "profile": "review"})
    server.stop()
    with closing(sqlite3.connect(server.home / "condensate.sqlite3")) as database, database:
        long_ago = (timezone.now() - timedelta(days=9)).strftime("%F %T")
        database.execute("UPDATE ledger_app_intervention SET time = ?", [long_ago])
    server.serve()
    assert len(server.call("/api/sessions/s/interventions")[1]["results"]) == 1
    server.stop()
    server.serve(CONDENSATE_RETENTION_DAYS="7")
    for _ in range(600):
        if "Retention deleted 1 ledger rows and 0 sessions." in server.log.read_text():
            break
        time.sleep(0.05)
    assert server.call("/api/sessions/s/interventions")[1]["results"] == []
