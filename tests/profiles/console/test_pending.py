import html
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from ledger_app.models import Intervention
from profiles_app.access import credentials
from profiles_app.admin import pending
from profiles_app.models import PendingChange, Profile, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, prompt

LIST = reverse("admin:profiles_app_pendingchange_changelist")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def url(agent):
    agent.send(prompt("profile: bugfix"), EDIT)
    return agent.set_mode("build", reason="It is one line.")["url"]


def form(client, url, decision="confirm", **more):
    return {
        "decision": decision,
        "fingerprint": client.get(url).context["difference"].fingerprint,
    } | more


def confirmations():
    return Intervention.objects.filter(mode_change__trigger="operator-confirmed").count()


def test_the_page_explains_leaving_a_checklist(viewer, url):
    page = viewer.get(url)
    assert "It is one line." in page.text
    assert "has not yet covered: reproduced, verified." in page.text
    assert [row.name for row in page.context["rows"]] == ["Checklist", "Fix proof"]


def test_the_page_explains_a_higher_tier_and_each_setting(viewer, agent, define):
    note = {"id": "db", "on": "command", "pattern": "drop", "text": "Careful."}
    define("quiet", tier="observe")
    define("loud", tier="advise", notes=[note], check_commands=["./ci"], bash_output_lines=9)
    agent.set_mode("quiet")
    page = viewer.get(agent.set_mode("loud")["url"])
    assert "after the change it may add notes." in page.text
    assert {row.name: row.new for row in page.context["rows"]} == {
        "Tier": ["advise: add notes"],
        "Long-output limit": ["9 lines"],
        "Extra checks": ["./ci"],
        "Own notes": ["db: when the command matches drop, say “Careful.”"],
    }


@pytest.mark.parametrize(
    ("decision", "status", "profile"),
    [("confirm", "Confirmed", "build"), ("reject", "Rejected", "bugfix")],
)
def test_a_decision_keeps_who_and_why(confirmer, agent, url, decision, status, profile):
    page = confirmer.post(url, form(confirmer, url, decision, reason="We spoke."), follow=True)
    assert agent.session()["profile"] == profile
    assert f"{status} by confirmer" in page.text
    assert "We spoke." in confirmer.get(LIST).text


@pytest.mark.parametrize("decision", ["confirm", "reject"])
def test_a_viewer_cannot_decide(viewer, url, decision):
    assert 'name="decision"' not in viewer.get(url).text
    assert viewer.post(url, form(viewer, url, decision)).status_code == 403
    assert PendingChange.objects.waiting().count() == 1


def test_a_callers_token_cannot_confirm(viewer, agent, url):
    answer = Client().post(url, form(viewer, url), headers={"Authorization": agent.authorization})
    assert "login" in answer.url
    assert confirmations() == 0


def test_an_operator_with_no_rights_sees_nothing(signed_in, url):
    client = signed_in("new")
    assert [client.get(page).status_code for page in (LIST, url)] == [403, 403]


def test_a_stale_page_shows_the_new_difference(confirmer, agent, define):
    define("quiet", tier="observe")
    define("loud", tier="advise")
    agent.set_mode("quiet")
    url = agent.set_mode("loud")["url"]
    seen = form(confirmer, url, reason="Notes are fine.")
    define("loud", tier="autonomous")
    page = confirmer.post(url, seen)
    for words in ("changed meanwhile", "send the agent back", "Notes are fine."):
        assert words in page.text
    assert agent.session()["tier"] == "observe"
    confirmer.post(url, form(confirmer, url))
    assert agent.session()["tier"] == "autonomous"


def test_a_profile_deleted_meanwhile_is_not_applied(confirmer, agent, define):
    define("quiet", tier="observe")
    define("loud")
    agent.set_mode("quiet")
    url = agent.set_mode("loud")["url"]
    Profile.objects.filter(id="loud").update(deleted_at=timezone.now())
    assert "Unknown profile" in confirmer.post(url, form(confirmer, url)).text
    assert confirmations() == 0


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        pytest.param({"fingerprint": ""}, "which difference you saw", id="no-fingerprint"),
        pytest.param({"reason": "x" * 501}, "at most 500", id="long-reason"),
    ],
)
def test_a_bad_form_decides_nothing(confirmer, url, fault, words):
    assert words in confirmer.post(url, form(confirmer, url) | fault).text
    assert confirmations() == 0


def test_a_double_click_reads_as_one(confirmer, url):
    click = form(confirmer, url)
    confirmer.post(url, click)
    page = confirmer.post(url, click, follow=True)
    assert "Confirmed by confirmer" in page.text
    assert "changed nothing" not in page.text
    assert confirmations() == 1


def test_a_second_operator_is_told_who_was_first(confirmer, signed_in, url):
    click = form(confirmer, url)
    confirmer.post(url, click | {"decision": "reject"})
    page = signed_in("late", "Confirmers").post(url, click, follow=True)
    assert "it is rejected by confirmer. Your answer changed nothing." in page.text


def test_an_expired_change_cannot_be_confirmed(confirmer, url, wait):
    click = form(confirmer, url)
    wait(hours=25)
    assert "it is expired" in confirmer.post(url, click, follow=True).text
    assert "Nobody answered in time" in confirmer.get(LIST).text
    assert confirmations() == 0


def test_two_simultaneous_confirmations_write_one_row(at_once, admin_user, agent):
    clients = [Client(), Client()]
    for client in clients:
        client.force_login(admin_user)
    agent.send(prompt("profile: bugfix"), EDIT)
    url = agent.set_mode("build")["url"]
    click = form(clients[0], url)
    assert at_once(2, lambda number: clients[number].post(url, click).status_code) == [302, 302]
    assert confirmations() == 1


def words(page):
    return " ".join(html.unescape(strip_tags(page.text)).split())


def test_a_session_is_named_by_project_and_branch(confirmer, url):
    Session.objects.update(project="billing", branch="fix-vat")
    pages = [confirmer.get(LIST), confirmer.get(url)]
    confirmer.post(url, form(confirmer, url))
    for page in [*pages, confirmer.get(LIST), confirmer.get(url)]:
        assert "billing · fix-vat" in words(page)


def test_a_repeat_shows_its_own_sessions_earlier_rejections(confirmer, agent, url):
    agent.send(prompt("profile: bugfix"), EDIT, key="other")
    other = agent.set_mode("build", key="other")["url"]
    confirmer.post(url, form(confirmer, url, "reject", reason="Write the test."))
    second = agent.set_mode("explore")["url"]
    confirmer.post(second, form(confirmer, second, "reject"))
    third = agent.set_mode("build")["url"]
    for page in (
        words(confirmer.get(LIST)).split("Past decisions")[0],
        words(confirmer.get(third)),
    ):
        assert page.count("confirmer rejected the same request") == 1
        assert "“Write the test.”" in page
        assert "confirmer rejected a request for explore" in page
    for earlier in (url, other):
        assert "confirmer rejected" not in words(confirmer.get(earlier))


def test_a_decision_says_whether_the_agent_was_told(confirmer, agent, url):
    assert "not been told" in confirmer.post(url, form(confirmer, url, "reject"), follow=True).text
    agent.send(EDIT)
    assert "not been told" not in confirmer.get(url).text


@pytest.mark.parametrize(
    ("tier", "asked"),
    [
        pytest.param("advise", "raise the tier from observe to advise, under mine", id="raised"),
        pytest.param("observe", "stay under mine", id="lowered-again-meanwhile"),
    ],
)
def test_a_change_within_one_profile_says_what_differs(viewer, agent, define, tier, asked):
    define("mine", tier="observe")
    agent.set_mode("mine")
    define("mine", tier="advise")
    url = agent.set_mode("mine")["url"]
    define("mine", tier=tier)
    assert f"Asks to {asked}" in viewer.get(LIST).text
    assert f"{asked.capitalize()}?" in viewer.get(url).text


@pytest.mark.parametrize(
    ("close", "who", "why"),
    [
        pytest.param(
            lambda: consent.assign(Session.objects.get(), "build", "ops"),
            "Closed by ops",
            "The profile was set to build by hand.",
            id="set-by-hand",
        ),
        pytest.param(
            lambda: credentials.revoke_token("team"),
            "Closed",
            "Its caller was revoked.",
            id="revoked-at-the-shell",
        ),
    ],
)
def test_a_closed_change_says_why(confirmer, url, close, who, why):
    close()
    for page in (words(confirmer.get(LIST)), words(confirmer.get(url))):
        assert who in page and f" {why}" in page
        assert "Nobody answered" not in page


def test_past_decisions_are_in_the_order_that_they_ended(viewer, agent, wait, monkeypatch):
    monkeypatch.setattr(pending, "PAGE_SIZE", 2)
    for key in "abcde":
        agent.send(prompt("profile: bugfix"), EDIT, key=key)
        agent.set_mode("build", key=key)
    changes = {change.session.key: change for change in PendingChange.objects.all()}
    wait(hours=1)
    for key in "bde":
        consent.reject(changes[key], "ops")
    wait(hours=1)
    consent.reject(changes["a"], "ops")
    wait(hours=24)

    def page(before):
        found = viewer.get(LIST, {"before": before}).context
        return "".join(change.session.key for change in found["past"]), found["older"]

    assert page("") == ("ca", changes["a"].pk)
    assert page(changes["a"].pk) == ("ed", changes["d"].pk)
    assert page(changes["d"].pk) == ("b", None)


def test_markup_stays_text(confirmer, agent):
    agent.send(prompt("profile: bugfix"), EDIT, key=MARKUP)
    Session.objects.update(project=MARKUP, branch=MARKUP)
    first = agent.set_mode("build", key=MARKUP)["url"]
    confirmer.post(first, form(confirmer, first, "reject", reason=MARKUP))
    url = agent.set_mode("build", key=MARKUP, reason=MARKUP)["url"]
    pages = [confirmer.get(LIST), confirmer.get(url)]
    confirmer.post(url, form(confirmer, url, reason=MARKUP))
    for page in [*pages, confirmer.get(LIST), confirmer.get(url)]:
        assert MARKUP not in page.text
        assert "&lt;img src=x" in page.text


def test_the_list_makes_the_same_queries_for_10_rows_and_1000(viewer, url):
    now, caller = timezone.now(), Session.objects.get().caller

    def queries_with(numbers):
        sessions = Session.objects.bulk_create(
            Session(caller=caller, key=f"s{n}", profile_id="bugfix", tier="advise") for n in numbers
        )
        PendingChange.objects.bulk_create(
            PendingChange(
                session=session,
                profile_id="build",
                requested_at=now,
                expires_at=now + timedelta(hours=1 if session.pk % 2 else -1),
            )
            for session in sessions
        )
        with CaptureQueriesContext(connection) as queries:
            assert viewer.get(LIST).status_code == 200
        return len(queries)

    assert queries_with(range(9)) == queries_with(range(9, 999))
