import re
from datetime import UTC, datetime, timedelta
from html import unescape
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ledger_app import writing
from ledger_app.models import DailyCount, Intervention
from profiles_app.admin.display import overview_chart
from profiles_app.models import PendingChange
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop
from tests.profiles.console.test_session_list import add
from tests.profiles.console.test_sessions import listed

pytestmark = pytest.mark.django_db
NOON = datetime(2030, 3, 14, 12, tzinfo=UTC)


def session(key="s", ago=timedelta(0), **fields):
    return add(key, profile_id="bugfix", last_heard_at=timezone.now() - ago, **fields)[0]


def change(key="s", left=timedelta(hours=1), **fields):
    now = timezone.now()
    return PendingChange.objects.create(
        session=session(key), profile_id="build", requested_at=now, expires_at=now + left, **fields
    )


def row(time=NOON, kind="note", outcome="emitted", **fields):
    writing.append([Intervention(time=time, kind=kind, outcome=outcome, **fields)])


def sign_in(client, *rights):
    user = User.objects.create_user("ada", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=rights))
    client.force_login(user)


def test_it_says_how_to_start_until_an_agent_is_heard(admin_client):
    empty = admin_client.get("/admin/").text
    assert "condensate connect claude" in empty
    assert "condensate demo" in empty
    session()
    assert "condensate demo" not in admin_client.get("/admin/").text


def test_it_links_to_what_waits_and_not_to_what_expired(admin_client):
    waiting, expired = change("a"), change("b", left=-timedelta(seconds=1))
    page = admin_client.get("/admin/").text
    assert waiting.get_absolute_url() in page
    assert expired.get_absolute_url() not in page


def test_an_agents_words_stay_text(admin_client):
    change("<b>key</b>", reason="<b>reason</b>")
    page = admin_client.get("/admin/").text
    assert "&lt;b&gt;reason" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("proof", "minutes", "badge", "figures"),
    [
        pytest.param("unproven", 1, 'bad">Unproven', (1, 0, 0), id="live-unproven"),
        pytest.param("unproven", 31, 'bad">Unproven', (0, 0, 1), id="gone-quiet"),
        pytest.param("proven", 6, 'good">Proven', (0, 1, 0), id="proven"),
        pytest.param("proven", 8 * 24 * 60, 'good">Proven', (0, 0, 0), id="over-a-week-ago"),
        pytest.param("none", 1, '">No checklist', (1, 0, 0), id="no-checklist"),
    ],
)
def test_a_session_shows_its_proof(admin_client, proof, minutes, badge, figures):
    session(proof=proof, ago=timedelta(minutes=minutes))
    page = admin_client.get("/admin/")
    counted = page.context["sessions"]
    assert badge in page.text
    assert (counted["live"], counted["proven"], counted["ended"]) == figures


BUGFIX = prompt("profile: bugfix")
GIVES_UP = [BUGFIX, RED, EDIT, stop(), stop()]
FIXES = [BUGFIX, RED, EDIT, GREEN, stop()]
CLEAR = {"hook_event_name": "SessionStart", "source": "clear", "condensate_introduction": {}}
LATEST, EARLIER = "Its latest task, under bugfix.", "An earlier task, under bugfix."


@pytest.mark.parametrize(
    ("events", "minutes", "said"),
    [
        pytest.param(GIVES_UP, 0, {LATEST}, id="stopped"),
        pytest.param([BUGFIX, RED, EDIT], 20, set(), id="in-a-long-run"),
        pytest.param([BUGFIX, RED, EDIT], 31, {LATEST}, id="killed"),
        pytest.param([BUGFIX, RED, EDIT, stop()], 0, set(), id="sent-back"),
        pytest.param([*GIVES_UP, prompt("Go on.")], 0, set(), id="told-to-go-on"),
        pytest.param([*GIVES_UP, prompt("Go on."), GREEN, stop()], 60, set(), id="proven-later"),
        pytest.param([*GIVES_UP, *FIXES], 0, {EARLIER}, id="went-on-to-another-fix"),
        pytest.param([*GIVES_UP, CLEAR], 60, {EARLIER}, id="cleared"),
        pytest.param([*GIVES_UP, *GIVES_UP], 0, {LATEST, EARLIER}, id="twice"),
        pytest.param([*FIXES, CLEAR], 60, set(), id="next-task-not-begun"),
        pytest.param([prompt(), EDIT, stop()], 60, set(), id="no-checklist"),
        pytest.param(GIVES_UP, 8 * 24 * 60, set(), id="long-ago"),
    ],
)
def test_which_work_ended_without_proof(viewer, agent, wait, events, minutes, said):
    agent.send(*events)
    wait(minutes=minutes)
    viewer.force_login(viewer.user)
    page = viewer.get("/admin/")
    assert {words for words in (LATEST, EARLIER) if f"{words} Missing: " in page.text} == said
    assert page.context["sessions"]["ended"] == bool(said)
    assert listed(viewer, proof="ended", active="week") == (["s"] if said else [])


def test_each_projects_count_links_to_those_sessions(viewer):
    for key, project in enumerate(["a&b=c", "", "a&b=c"]):
        session(str(key), timedelta(hours=1), project=project, proof="unproven")
    session("fine", project="a&b=c", proof="proven")
    links = re.findall(r'href="([^"]*project=[^"]*)".*?<strong>(\d+)', viewer.get("/admin/").text)
    found = [
        (count, [one.key for one in viewer.get(unescape(link)).context["sessions"]])
        for link, count in links
    ]
    assert found == [("2", ["2", "0"]), ("1", ["1"])]


def test_a_session_keeps_the_profile_that_it_worked_under(admin_client, agent, wait):
    agent.send(BUGFIX, EDIT)
    wait(hours=7)
    assert "bugfix · " in admin_client.get("/admin/").text


@pytest.mark.parametrize(
    ("right", "shown"),
    [
        pytest.param("view_pendingchange", {"Waiting for a decision"}, id="changes"),
        pytest.param("view_session", {"recent sessions"}, id="sessions"),
        pytest.param("view_intervention", {"Guidance, last"}, id="ledger"),
        pytest.param("", {"no rights yet"}, id="nothing"),
    ],
)
def test_each_part_needs_its_right(client, right, shown):
    change()
    sign_in(client, right)
    page = client.get("/admin/").text
    parts = ("Waiting for a decision", "recent sessions", "Guidance, last", "no rights yet")
    assert {part for part in parts if part in page} == shown


def test_the_menu_has_only_what_the_operator_may_open(client):
    sign_in(client, "view_session", "view_caller")
    sections = client.get("/admin/").context["frame"]["sections"]
    assert [section.title for section in sections] == ["Sessions", "Callers"]


@pytest.mark.parametrize(("right", "count"), [("view_pendingchange", 1), ("view_session", None)])
def test_the_count_needs_its_right(client, right, count):
    change()
    assert client.get("/admin/status").status_code == 401
    sign_in(client, right)
    assert client.get("/admin/status").json() == {"pending": count}


def test_more_data_costs_no_more_queries(admin_client):
    counts = []
    for keys in ("a", "bcdefghijklm"):
        for key in keys:
            change(key)
            row(timezone.now())
        with CaptureQueriesContext(connection) as queries:
            admin_client.get("/admin/")
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("fields", "bars"),
    [
        pytest.param({}, {13: (1, 0)}, id="note"),
        pytest.param({"kind": "send-back"}, {13: (0, 1)}, id="send-back"),
        pytest.param({"kind": "record"}, {}, id="record"),
        pytest.param({"outcome": "suppressed", "reason": "tier"}, {}, id="suppressed"),
        pytest.param({"time": NOON.replace(day=1, hour=0)}, {0: (1, 0)}, id="first-moment"),
        pytest.param({"time": NOON - timedelta(days=13, hours=13)}, {}, id="too-old"),
    ],
)
def test_the_chart_counts_what_reached_an_agent(fields, bars):
    row(**fields)
    days = [(bar.count.notes, bar.count.send_backs) for bar in overview_chart.chart(NOON).bars]
    assert days == [bars.get(index, (0, 0)) for index in range(14)]


def test_a_days_counts_add_up_and_outlive_its_rows():
    for kind in ("note", "send-back", "note"):
        row(kind=kind)
    Intervention.objects.all().delete()
    chart = overview_chart.chart(NOON)
    assert (chart.notes, chart.send_backs) == (2, 1)


def test_an_upgrade_counts_the_days_that_the_ledger_already_holds():
    row(kind="send-back")
    row(NOON - timedelta(days=1))
    row(outcome="suppressed", reason="tier")
    DailyCount.objects.all().delete()
    migration = import_module("ledger_app.migrations.0004_daily_counts")
    migration.count_past_days(apps, connection.schema_editor())
    days = [(bar.count.notes, bar.count.send_backs) for bar in overview_chart.chart(NOON).bars]
    assert days[-2:] == [(1, 0), (0, 1)]


def test_the_chart_counts_a_real_send_back(viewer, agent):
    agent.send(prompt("profile: bugfix"), EDIT, stop("Done."))
    sent = Intervention.objects.filter(kind="send-back", outcome="emitted").count()
    assert viewer.get("/admin/").context["chart"].send_backs == sent > 0


def test_a_poll_leaves_a_message_for_the_next_page(admin_client):
    admin_client.post(f"/admin/profiles_app/caller/{session().caller_id}/revoke/")
    admin_client.get("/admin/", headers={"X-Console-Poll": "1"})
    assert "is revoked" in admin_client.get("/admin/").text
