"""The kept sums equal a count of everything, whatever happens to an old session."""

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from profiles_app.effect import comparison, counting, subtotals
from profiles_app.models import Enrolment, Session, Subtotals
from profiles_app.services import retention
from tests.profiles.api.events import EDIT, GREEN, prompt, stop
from tests.profiles.effect.test_verification import PROVEN, REVIEW

TRIAL = prompt("profile: trial")


@pytest.fixture(autouse=True)
def ten_sessions(agent, define, monkeypatch, wait):
    monkeypatch.setattr(counting, "BLOCK", 2)
    define("trial", hold_out_percent=50)
    for number in range(10):
        agent.send(TRIAL, EDIT, key=str(number))
    wait(hours=1)


def afresh():
    return sorted(counting.count(Enrolment.objects.all()))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda agent: agent.send(GREEN, stop(), key="1"), id="work"),
        pytest.param(lambda agent: agent.send(prompt("profile: off"), key="1"), id="pause"),
        pytest.param(
            lambda agent: agent.post("/api/sessions/1/outcome", {"success": True}), id="outcome"
        ),
        pytest.param(lambda agent: agent.post("/api/sessions/1/verification", PROVEN), id="verify"),
        pytest.param(lambda agent: Session.objects.filter(key="1").delete(), id="one-deleted"),
        pytest.param(lambda agent: Session.objects.filter(key__gt="2").delete(), id="newest-gone"),
        pytest.param(lambda agent: [agent.send(TRIAL, key=key) for key in "abcde"], id="more"),
    ],
)
def test_a_change_shows_at_once(agent, change):
    before = sorted(subtotals.everything())
    change(agent)
    for _ in range(2):
        assert sorted(subtotals.everything()) == afresh() != before


def test_an_outcome_that_a_need_for_review_withdraws_is_counted_no_more(agent, wait):
    before = sorted(subtotals.everything())
    agent.post("/api/sessions/1/verification", PROVEN)
    wait(hours=1)
    assert sorted(subtotals.everything()) != before
    wait(hours=1)
    agent.post("/api/sessions/1/verification", REVIEW)
    assert sorted(subtotals.everything()) == before


def test_retention_empties_it(wait):
    subtotals.everything()
    wait(days=3)
    retention.prune(1)
    assert subtotals.everything() == []


def test_a_session_is_read_again_only_once_it_is_heard_from():
    before = sorted(subtotals.everything())
    Enrolment.objects.filter(session__key="1").update(stopped=True)
    assert sorted(subtotals.everything()) == before
    Session.objects.filter(key="1").update(last_heard_at=timezone.now())
    assert sorted(subtotals.everything()) == afresh() != before


def test_the_sums_are_given_even_if_they_cannot_be_kept(monkeypatch):
    def locked(*args, **kwargs):
        raise OperationalError("database is locked")

    monkeypatch.setattr(Subtotals, "save", locked)
    [experiment] = comparison.experiments()
    assert experiment.guided + experiment.held_out == 10


def test_counting_reads_only_each_sessions_own_ledger_rows():
    with CaptureQueriesContext(connection) as queries:
        afresh()
    [query] = queries
    # PostgreSQL plans by a table's size, which a test does not have.
    if connection.vendor == "sqlite":
        plan = connection.cursor().execute(f"EXPLAIN QUERY PLAN {query['sql']}").fetchall()
        assert "ledger_by_session" in str(plan)
