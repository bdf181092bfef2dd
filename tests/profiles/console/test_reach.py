"""A page that reads only the newest rows says so, and the rest is one link away."""

from datetime import UTC, datetime

import pytest

from ledger_app import filters, reach
from ledger_app.models import Intervention, WrongMark
from profiles_app.admin.display import session_story
from profiles_app.models import Session
from tests.profiles.api.events import EDIT, prompt, stop
from tests.profiles.console.test_ledger import LEDGER, add, download, shown
from tests.profiles.console.test_session_list import add as add_session
from tests.profiles.console.test_sessions import LIST, listed, page_of

OFFER = "which takes longer"


@pytest.fixture(autouse=True)
def short_reach(monkeypatch):
    monkeypatch.setattr(reach, "ROWS", 2)


@pytest.mark.parametrize(
    ("query", "reaches"),
    [
        pytest.param({"engine": "codex"}, True, id="one-indexed-filter"),
        pytest.param({"marked": "wrong", "engine": "codex"}, True, id="marked"),
        pytest.param({"q": "rare"}, False, id="search"),
        pytest.param({"engine": "codex", "profile": "build"}, False, id="two-filters"),
    ],
)
def test_the_ledger_finds_an_old_row_or_offers_to(viewer, query, reaches):
    (old,) = add(engine="codex", text="rare")
    WrongMark.objects.create(row=old)
    add(2)
    page = viewer.get(LEDGER, query)
    assert (shown(page), OFFER in page.text) == (([old], False) if reaches else ([], True))
    assert shown(viewer.get(LEDGER, query | {"all": 1})) == [old]
    assert "rare" in download(viewer, "csv", query)


def test_the_reach_starts_at_the_end_of_a_range(viewer):
    (old,) = add(time=datetime(2020, 5, 1, tzinfo=UTC))
    add(3)
    page = viewer.get(LEDGER, {"q": "s", "until": "2020-05-01"})
    assert (shown(page), OFFER in page.text) == ([old], False)


@pytest.mark.parametrize("few", [1, 0], ids=["small", "large"])
def test_the_ledger_finds_a_projects_old_rows_or_offers_to(viewer, monkeypatch, few):
    monkeypatch.setattr(filters, "FEW_SESSIONS", few)
    add_session("old", project="billing")
    (old,) = add(session="old")
    add(2)
    page = viewer.get(LEDGER, {"project": "billing"})
    assert (shown(page), OFFER in page.text) == (([old], False) if few else ([], True))
    assert shown(viewer.get(LEDGER, {"project": "billing", "all": 1})) == [old]


def test_the_reach_starts_at_the_cursor(viewer):
    rows = add(4)
    page = viewer.get(LEDGER, {"q": "s", "before": rows[2].pk})
    assert shown(page) == [rows[1], rows[0]]
    assert OFFER not in page.text


@pytest.fixture
def three_sessions(agent, define):
    define("trial", hold_out_percent=50)
    for key in "abc":
        agent.send(prompt("profile: trial"), EDIT, stop("All tests pass."), key=key)


@pytest.mark.parametrize(("query", "count"), [({}, 2), ({"all": 1}, 3)], ids=["newest", "all"])
def test_a_page_of_sessions_says_when_it_left_some_out(viewer, three_sessions, query, count):
    overview = viewer.get("/admin/", query)
    effect = viewer.get("/admin/profiles_app/effect/", query)
    ((experiment, _),) = effect.context["experiments"]
    assert overview.context["sessions"]["live"] == count
    assert experiment.guided + experiment.held_out == 3
    assert len(listed(viewer, engine="condensate", **query)) == count
    for page in (overview, viewer.get(LIST, query | {"engine": "condensate"})):
        assert (OFFER in page.text) == (count == 2)


@pytest.mark.parametrize("later_rows", [0, 2, 3, 7])
def test_a_row_links_to_its_place_in_its_session(viewer, agent, monkeypatch, later_rows):
    monkeypatch.setattr(session_story, "ROWS_PER_PAGE", 3)
    agent.send(prompt())
    row, *_ = add(1 + later_rows)
    link = f"{LIST}of-row/{row.pk}/"
    assert link in viewer.get(LEDGER).text
    page = viewer.get(link, follow=True)
    assert page.request["PATH_INFO"] == page_of()
    assert f'id="row-{row.pk}"' in page.text


def test_a_row_that_outlived_its_session_says_so(viewer, agent):
    agent.send(prompt("profile: review"))
    Session.objects.all().delete()
    page = viewer.get(f"{LIST}of-row/{Intervention.objects.latest('pk').pk}/", follow=True)
    assert "no longer stored" in page.text
