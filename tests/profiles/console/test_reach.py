"""A page that reads only the newest rows says so, and the rest is one link away."""

import pytest

from ledger_app import reach
from ledger_app.models import Intervention, WrongMark
from profiles_app.admin.display import session_story
from profiles_app.models import Session
from tests.profiles.api.events import EDIT, prompt, stop
from tests.profiles.console.test_ledger import LEDGER, add, download, shown
from tests.profiles.console.test_sessions import LIST, listed, page_of

OFFER = "Include the older"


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
    assert experiment.guided + experiment.held_out == count
    assert len(listed(viewer, active="live", **query)) == count
    for page in (overview, effect, viewer.get(LIST, query | {"active": "live"})):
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
