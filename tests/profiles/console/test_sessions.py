import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from guidance_core.judge.decisions import Suppressed
from ledger_app import words
from ledger_app.models import Intervention
from profiles_app.admin.display import session_story
from profiles_app.models import Profile, Session
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop

LIST = reverse("admin:profiles_app_session_changelist")
MARKUP = "<img src=x onerror=alert(1)>"
BUGFIX = prompt("profile: bugfix")


def page_of(key="s", caller="team"):
    session = Session.objects.get(key=key, caller__name=caller)
    return reverse("admin:profiles_app_session_change", args=[session.pk])


def listed(client, **query):
    return [session.key for session in client.get(LIST, query).context["sessions"]]


def count_queries(client, url):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return len(queries)


def add_rows(numbers):
    Intervention.objects.bulk_create(
        Intervention(caller="team", session="s", kind="note", outcome="emitted", text=str(n))
        for n in numbers
    )


def test_the_page_tells_the_story(viewer, agent):
    reason = agent.send(BUGFIX, RED, EDIT, stop())["reason"]
    agent.send(stop(), stop(), stop())
    page = viewer.get(page_of())
    entries = page.context["timeline"].entries
    assert [(entry.title, entry.count) for entry in entries] == [
        ("Profile changed from deploy-default to bugfix", 1),
        ("Note to the agent", 1),
        ("Agent sent back", 1),
        ("Send-back suppressed", 3),
    ]
    for text in (
        reason,
        "The agent stopped with checklist items not covered.",
        "The limit on repeats was reached",
        "Covered by a run that fails before the first edit",
        "Needs a run that passes after the last edit",
    ):
        assert text in page.text


def test_a_row_that_is_folded_into_another_can_still_be_linked_to(viewer, agent):
    agent.send(BUGFIX, RED, EDIT, stop(), stop(), stop(), stop())
    page = viewer.get(page_of())
    assert page.context["timeline"].entries[-1].count == 3
    for row in Intervention.objects.all():
        assert page.text.count(f'id="row-{row.pk}"') == 1


@pytest.mark.parametrize("reason", Suppressed)
def test_every_suppression_has_plain_words(reason):
    entry = session_story.Entry(Intervention(reason=reason.value), timezone.now())
    assert entry.withheld_because == f"{words.REASONS[reason]}."


def test_another_callers_rows_under_the_same_key_stay_apart(viewer, agent, make_caller):
    agent.send(prompt())
    make_caller("other").send(BUGFIX)
    assert viewer.get(page_of()).context["timeline"].entries == []


def test_an_assignment_that_ran_out_keeps_its_proof(viewer, agent, wait):
    agent.send(BUGFIX, RED, EDIT)
    wait(hours=7)
    agent.send(GREEN)
    page = viewer.get(page_of())
    assert page.context["profile"].id == "deploy-default"
    assert [check.covered for check in page.context["checklist"]] == [True, False]
    assert "when bugfix ran out" in page.text


def test_a_long_timeline_is_paged_both_ways_at_the_same_cost(viewer, agent):
    agent.send(prompt())
    add_rows(range(10))
    few = count_queries(viewer, page_of())
    add_rows(range(10, 1000))
    assert count_queries(viewer, page_of()) == few
    pages = [viewer.get(page_of()).context["timeline"]]
    while before := pages[0].earlier:
        pages.insert(0, viewer.get(page_of(), {"before": before}).context["timeline"])
    assert [int(entry.row.text) for page in pages for entry in page.entries] == list(range(1000))
    assert pages[0].later == pages[2].earlier


def test_an_operator_changes_the_profile(admin_client, agent):
    agent.send(BUGFIX, EDIT)
    page = admin_client.post(page_of(), {"profile": "build", "reason": "No bug."}, follow=True)
    assert agent.session()["profile"] == "build"
    assert "Set by admin in the console. “No bug.”" in page.text


def test_a_viewer_cannot_change_the_profile(viewer, agent):
    agent.send(BUGFIX)
    assert "Change profile" not in viewer.get(page_of()).text
    assert viewer.post(page_of(), {"profile": "build"}).status_code == 403
    assert agent.session()["profile"] == "bugfix"


def test_a_deleted_profile_is_no_choice(admin_client, agent, define):
    define("gone")
    Profile.objects.filter(id="gone").update(deleted_at=timezone.now())
    agent.send(BUGFIX)
    page = admin_client.post(page_of(), {"profile": "gone", "reason": "Kept."})
    assert "not one of the available choices" in page.text
    assert "Kept." in page.text


def test_an_operator_with_no_rights_sees_nothing(signed_in, agent):
    agent.send(prompt())
    client = signed_in("new")
    assert [client.get(url).status_code for url in (LIST, page_of())] == [403, 403]


def test_markup_stays_text(viewer, agent):
    agent.set_mode("review", key=MARKUP, reason=MARKUP)
    agent.send(prompt(f"```checklist\n- one: {MARKUP}\n```"), stop(), key=MARKUP)
    page = viewer.get(page_of(MARKUP))
    assert page.context["checklist"][0].item.label == MARKUP
    for text in (page.text, viewer.get(LIST, {"q": MARKUP}).text):
        assert MARKUP not in text
        assert "&lt;img src=x" in text


def test_the_page_says_when_nothing_shows_that_failures_are_old(viewer, agent):
    agent.send(prompt("Add discounts."), EDIT, RED, stop("Done."))
    assert "no run on the old code" not in viewer.get(page_of()).text
    agent.send(stop("The failure is pre-existing."))
    assert "no run on the old code" in viewer.get(page_of()).text
