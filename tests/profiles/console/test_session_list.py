from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ledger_app import reach
from profiles_app.admin import finding
from profiles_app.models import Caller, Session, Task
from tests.profiles.api.events import EDIT, GREEN, RED, prompt
from tests.profiles.console.test_sessions import BUGFIX, LIST, MARKUP, count_queries, listed

OFFER = "Include the older"


def add(*keys, proof="none", **fields):
    caller, _ = Caller.objects.get_or_create(name="team")
    usual = {"profile_id": "build", "tier": "advise", "last_heard_at": timezone.now()}
    made = [Session.objects.create(caller=caller, key=str(key), **usual | fields) for key in keys]
    Task.objects.filter(session__in=made).update(proof=proof)
    return made


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        pytest.param({}, ["chat", "fixed", "old"], id="all-newest-first"),
        pytest.param({"q": "FIX"}, ["fixed"], id="search"),
        pytest.param({"proof": "unproven"}, ["old"], id="proof-outlives-its-assignment"),
        pytest.param({"profile": "bugfix"}, ["fixed", "old"], id="so-does-its-profile"),
        pytest.param({"profile": "deploy-default"}, ["chat"], id="callers-old-default"),
        pytest.param({"profile": "explore"}, [], id="callers-new-default"),
        pytest.param({"caller": "other"}, ["chat"], id="caller"),
        pytest.param({"engine": "claude"}, [], id="engine"),
        pytest.param({"active": "live"}, ["chat", "fixed"], id="live"),
        pytest.param({"proof": "maybe"}, [], id="unknown-choice"),
        pytest.param({"before": "9" * 30}, ["chat", "fixed", "old"], id="bad-cursor"),
        pytest.param({"before": f"{'9' * 17}-1"}, ["chat", "fixed", "old"], id="far-cursor"),
    ],
)
def test_the_list_is_filtered(viewer, agent, make_caller, wait, query, keys):
    agent.send(BUGFIX, EDIT, key="old")
    wait(hours=7)
    agent.send(BUGFIX, RED, EDIT, GREEN, key="fixed")
    make_caller("other").send(prompt(), key="chat")
    Caller.objects.filter(name="other").update(default_profile="explore")
    assert listed(viewer, **query) == keys


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({"project": "billing"}, "ba"),
        ({"project": "bill"}, ""),
        ({"project": "(none)"}, "e"),
        ({"branch": "Main"}, "ca"),
        ({"branch": "ΟΔΟΣ"}, "d"),
        ({"branch": "οδ"}, "d"),
        ({"branch": "AI"}, "ca"),
        ({"branch": "billing"}, ""),
        ({"project": "billing", "branch": "main"}, "a"),
        ({"q": " BILLING  main "}, "a"),
        ({"q": "billing · main"}, "a"),
        ({"q": "4F2C9"}, "b"),
        ({"q": "ÜBER"}, "b"),
        ({"q": "größe"}, "b"),
        ({"q": "CAFÉ"}, "c"),
        ({"q": "cafe\u0301"}, "c"),
        ({"q": "платежи οδος"}, "d"),
        ({"q": "é.*"}, ""),
        ({"q": "é[(\\"}, ""),
        ({"q": "%"}, ""),
        pytest.param({"q": " ".join(chr(0x4E00 + n) for n in range(40))}, "", id="most-words"),
        pytest.param({"q": "é" * 500}, "", id="longest-word"),
    ],
    ids=str,
)
def test_a_session_is_found_by_where_it_worked(viewer, query, keys):
    add("a", project="billing", branch="main")
    add("b", project="billing", branch="über-GRÖSSE", commit="4f2c9ab")
    add("c", project="cafe\u0301", branch="main")
    add("d", project="Платежи", branch="οδοσ")
    add("e")
    assert listed(viewer, **query) == list(keys)


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        pytest.param({"since": "2030-03-02", "until": "2030-03-02"}, "cb", id="one-whole-day"),
        pytest.param({"since": "2030-03-02"}, "dcb", id="from"),
        pytest.param({"until": "2030-03-01"}, "a", id="to"),
        pytest.param(
            {"since": "2030-03-02", "until": "2030-03-02", "since_offset": 60, "until_offset": 60},
            "ba",
            id="east-of-utc",
        ),
    ],
)
def test_a_range_holds_both_its_days(viewer, query, keys):
    day, tick = datetime(2030, 3, 2, tzinfo=UTC), timedelta(microseconds=1)
    times = (day - tick, day, day + timedelta(days=1) - tick, day + timedelta(days=1))
    for key, time in zip("abcd", times, strict=True):
        add(key, last_heard_at=time)
    assert listed(viewer, **query) == list(keys)


@pytest.mark.parametrize("page", [LIST, "/admin/ledger_app/intervention/"])
@pytest.mark.parametrize(
    ("query", "message"),
    [
        (
            {"since": "2030-03-02", "until": "2030-03-01"},
            "To: The range ends on 2030-03-01, before",
        ),
        ({"since": "2030-02-30"}, "From: This is not a date."),
        ({"until": "01/02/2030"}, "To: This is not a date."),
        ({"until": "9999-12-31", "until_offset": -600}, "To: Use a year from 1970"),
        ({"since": "2030-03-02", "since_offset": "9" * 20}, "Time zone: "),
        ({"project": "\0"}, "Project: "),
        ({"q": "x" * 501}, "Search: "),
        ({"q": " ".join(map(str, range(41)))}, "Search: This has 41 words; the most is 40."),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_filter_gets_a_message_and_no_result(viewer, page, query, message):
    text = viewer.get(page, query).text
    assert message in text
    assert "matches." not in text


def test_a_resumed_session_comes_to_the_top(viewer, agent):
    for key in "aba":
        agent.send(prompt(), key=key)
    agent.set_mode("bugfix", key="unheard")
    assert listed(viewer) == ["unheard", "a", "b"]
    assert listed(viewer, active="live") == ["a", "b"]


def test_an_index_gives_that_order(db):
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET LOCAL enable_sort = off")
    assert "sessions_by_heard" in finding.latest_first()[:51].explain()


def test_the_list_is_paged_with_the_same_queries_for_10_rows_and_1000(viewer):
    add(*range(10))
    few = count_queries(viewer, LIST)
    made = add(*range(10, 1000))
    assert count_queries(viewer, LIST) == few
    first, older = listed(viewer), viewer.get(LIST).context["older"]
    Session.objects.filter(key=first[-1]).update(last_heard_at=timezone.now())
    assert first + listed(viewer, before=older) == [str(n) for n in range(999, 899, -1)]
    assert listed(viewer, before=made[0].pk) == [str(n) for n in range(9, -1, -1)]


@pytest.mark.parametrize(
    ("query", "keys", "offers"),
    [
        pytest.param({"project": "old"}, "b", False, id="project"),
        pytest.param({"project": "old", "branch": "main"}, "b", False, id="small-project"),
        pytest.param({"project": "large"}, "zyx", False, id="large-project"),
        pytest.param({"project": "large", "branch": "main"}, "", True, id="part-of-it"),
        pytest.param({"project": "absent"}, "", False, id="unknown-project"),
        pytest.param({"q": "OLD"}, "cb", True, id="search"),
        pytest.param({"q": "old main"}, "b", True, id="search-with-branch"),
        pytest.param({"q": "larg"}, "zyx", True, id="search-for-a-large-one"),
        pytest.param({"q": "main"}, "", True, id="search-for-no-project"),
        pytest.param({"q": "main", "all": 1}, "bzyx", False, id="everything"),
    ],
)
def test_a_projects_sessions_are_found_however_old(viewer, monkeypatch, query, keys, offers):
    monkeypatch.setattr(reach, "ROWS", 2)
    add(*"xyz", project="large", branch="main")
    add("b", project="old", branch="main")
    add("c", project="new", branch="old-bug")
    add("d", project="new")
    assert listed(viewer, **query) == list(keys)
    assert (f"{OFFER} sessions</a>" in viewer.get(LIST, query).text) == offers


@pytest.mark.parametrize("page", [LIST, "/admin/ledger_app/intervention/"])
def test_the_form_keeps_the_older_rows_included(viewer, page):
    assert 'name="all" value="1" checked' in viewer.get(page, {"q": "x", "all": 1}).text
    assert 'name="all"' not in viewer.get(page, {"q": "x"}).text


def test_the_list_says_what_is_missing(viewer, agent):
    agent.send(BUGFIX, RED, EDIT)
    assert "Missing: verified" in viewer.get(LIST).text


@pytest.mark.parametrize("page", [LIST, "/admin/"])
def test_a_name_stays_text(viewer, page):
    long_ago = timezone.now() - timedelta(hours=1)
    add("s", project=f'">{MARKUP}', branch=f'">{MARKUP}', proof="unproven", last_heard_at=long_ago)
    text = viewer.get(page).text
    assert "&lt;img src=x" in text
    assert MARKUP not in text
