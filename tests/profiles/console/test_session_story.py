"""The session's page: one timeline, and a checklist that agrees with the stored proof."""

import html
import re

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from ledger_app.models import Intervention
from profiles_app.admin.display import session_story
from profiles_app.models import Caller, PendingChange, Profile, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop
from tests.profiles.console.test_sessions import BUGFIX, LIST, count_queries, page_of
from tests.profiles.effect.test_verification import UNPROVEN, URL

FIX = (RED, EDIT, GREEN, stop())
API = [{"id": "api", "label": "stays stable"}, {"id": "docs", "label": "are current"}]


def titles(page):
    return [[one.title for one in part.entries] for part in page.context["timeline"].chapters]


def words(page):
    return " ".join(html.unescape(strip_tags(page.text)).split())


def checklist(client):
    page = client.get(page_of())
    found = page.context["checklist"]
    assert [one.item.id for one in found if not one.covered] == Session.objects.get().task.missing
    return [(one.item.label, one.covered) for one in found]


def link(page, text):
    found = re.search(rf'href="[^"?]*(\??[^"#]*)#session-timeline">{text}<', page.text)
    return found and page_of() + html.unescape(found[1])


def test_what_the_agent_did_follows_what_it_was_told(viewer, agent):
    agent.send(BUGFIX, RED, EDIT, shell("pytest | head -1", "..."), EDIT, stop(), EDIT, GREEN)
    agent.send(stop(), prompt("profile: build"), EDIT, headers={"X-Condensate-Missed": "1"})
    first, second = titles(viewer.get(page_of()))
    assert first[1:11] == [
        *("Note to the agent", "Test run", "1 source edit", "Test run", "Note to the agent"),
        *("1 source edit", "Agent sent back", "1 source edit", "Test run", "The record has a gap"),
    ]
    assert first[-1] == "The task's last stop"
    assert (second[0], second[-1]) == ("Profile changed from bugfix to build", "1 source edit")


def test_requests_and_decisions_are_on_the_timeline(viewer, agent, wait):
    def ask(profile):
        return PendingChange.objects.get(pk=agent.set_mode(profile, reason="No bug.")["id"])

    agent.send(BUGFIX, EDIT)
    consent.reject(ask("build"), "ana", reason="Prove it.")
    agent.send(EDIT)
    ask("build"), ask("explore")
    consent.assign(Session.objects.get(), "bugfix", "bo")
    consent.confirm(ask("review"), "cy")
    agent.send(EDIT)
    ask("build")
    assert "still waiting" in viewer.get(page_of()).text
    wait(days=2)
    viewer.force_login(viewer.user)
    page = viewer.get(page_of())
    first, second = titles(page)
    told = first.index("ana rejected the change to build")
    assert first[told + 1 : told + 3] == ["1 source edit", "Note to the agent"]
    assert "A later request replaced the one for build" in first
    assert "bo closed the request for explore" in first
    assert second[:2] == [
        "cy confirmed the change to review",
        "Profile changed from bugfix to review",
    ]
    assert second[-1] == "The request for build expired with no decision"
    assert "“Prove it.”" in words(page)


def test_steps_that_an_assignment_takes_along_are_in_its_task(viewer, agent):
    agent.send(prompt(), EDIT, GREEN, stop(), prompt(), RED)
    agent.set_mode("bugfix")
    assert titles(viewer.get(page_of()))[1][0] == "Test run"


@pytest.mark.parametrize(
    ("output", "status", "badges"),
    [
        ("5 passed in 1s", 0, [("5 passed", "good")]),
        ("5 passed, 1200 skipped in 1s", 0, [("1,200 skipped", "wait"), ("5 passed", "")]),
        ("2 failed, 5 passed in 1s", 1, [("2 failed", "bad"), ("5 passed", "")]),
        ("122 skipped in 1s", 0, [("proves nothing", ""), ("122 skipped", "wait")]),
        ("5 passed in 1s", 1, [("failed", "bad"), ("5 passed", "")]),
    ],
)
def test_only_a_clean_run_is_green(viewer, agent, output, status, badges):
    agent.send(prompt(), shell("pytest", output, status))
    [run] = viewer.get(page_of()).context["timeline"].chapters[0].entries
    assert list(run.badges) == badges


def test_a_finished_task_keeps_its_items_and_reasons(viewer, agent, define, wait):
    define("strict", checklist=API)
    agent.send(prompt("profile: strict\nLook."), stop("api: fine"), stop("No docs."))
    before = agent.session()["tasks"], checklist(viewer)
    assert before[1] == [("stays stable", True), ("are current", False)]
    define("strict", checklist=[item | {"label": "reworded"} for item in API])
    agent.send(prompt("Thanks."), stop())
    define("strict", checklist=[{"id": "other", "label": "more"}])
    assert (agent.session()["tasks"], checklist(viewer)) == before
    wait(hours=7)
    Profile.objects.filter(id="strict").update(deleted_at=timezone.now())
    agent.send(prompt("Go on."), EDIT, stop())
    assert checklist(viewer) == before[1]
    assert agent.session()["tasks"][0]["items"] == [
        {
            "id": "api",
            "label": "stays stable",
            "covered": True,
            "why": "A reply has a line for it.",
        },
        {
            "id": "docs",
            "label": "are current",
            "covered": False,
            "why": "No reply has a line “docs: …”.",
        },
    ]


def test_what_is_asked_for_after_the_proof_is_its_own_task(viewer, agent):
    agent.send(BUGFIX, *FIX, prompt("Rename it too."), EDIT)
    assert [task["proof"] for task in agent.session()["tasks"]] == ["proven", "none"]
    text = words(viewer.get(page_of()))
    assert "1 test passed after" in text
    assert "Nothing ran after the last edit" not in text


def test_a_changed_default_leaves_the_checklist(viewer, agent):
    Caller.objects.update(default_profile="bugfix")
    agent.send(prompt(), *FIX)
    before = checklist(viewer)
    Caller.objects.update(default_profile="review")
    assert checklist(viewer) == before != []
    assert "At its next event review" in words(viewer.get(page_of()))


def test_the_judge_and_verify_are_told_apart(viewer, agent):
    agent.send(BUGFIX, *FIX)
    agent.post(URL, UNPROVEN)
    text = words(viewer.get(page_of()))
    assert "Verified Unproven" in text
    assert "What condensate verify ran Unproven 2 tests silenced" in text
    agent.send(EDIT)
    assert "The agent has edited the code since." in words(viewer.get(page_of()))


@pytest.mark.parametrize("sizes", [(3, 10, 50), (100, 2, 50), (100, 10, 2), (4, 2, 3)])
def test_paging_loses_nothing_and_every_row_can_be_linked_to(viewer, agent, monkeypatch, sizes):
    for _ in range(3):
        agent.send(BUGFIX, RED, EDIT, stop())
        for profile in ("build", "explore"):
            agent.set_mode(profile)
        agent.send(GREEN, stop(), prompt("It crashes on save."), *FIX)

    def shown(page):
        parts = page.context["timeline"].chapters
        return [(part.number, one.time, one.title) for part in parts for one in part.entries]

    whole = shown(viewer.get(page_of()))
    for name, size in zip(("ROWS", "TASKS", "CHANGES"), sizes, strict=True):
        monkeypatch.setattr(session_story, f"{name}_PER_PAGE", size)
    pages = [viewer.get(page_of())]
    while url := link(pages[0], "Earlier"):
        pages.insert(0, viewer.get(url))
    assert len(pages) > 2
    assert [one for page in pages for one in shown(page)] == whole
    forward = pages[:1]
    while url := link(forward[-1], "Later"):
        forward.append(viewer.get(url))
    assert {one for page in forward for one in shown(page)} == set(whole)
    for row in Intervention.objects.all():
        assert f'id="row-{row.pk}"' in viewer.get(f"{LIST}of-row/{row.pk}/", follow=True).text


def test_many_tasks_cost_no_more_queries(viewer, agent):
    agent.send(BUGFIX, *FIX, BUGFIX)
    few = count_queries(viewer, page_of())
    agent.send(*[BUGFIX, RED] * 15)
    assert count_queries(viewer, page_of()) == few
    assert [part.number for part in viewer.get(page_of()).context["timeline"].chapters] == [
        *range(7, 17)
    ]


@pytest.mark.parametrize(
    "query", ["until=x", "until=0", f"until={'9' * 17}", f"until={'9' * 30}", "before=0", "until=5"]
)
def test_any_cursor_gives_a_page(viewer, agent, query):
    agent.send(BUGFIX, *FIX)
    assert viewer.get(f"{page_of()}?{query}").status_code == 200


def test_the_form_warns_of_what_a_change_would_do(admin_client, agent, define, wait):
    def shown():
        return words(admin_client.get(page_of()))

    agent.send(BUGFIX, RED, EDIT)
    assert "Missing: verified. Any profile but bugfix releases it" in shown()
    assert "will close" not in shown()
    agent.set_mode("build")
    assert "The waiting change to build will close." in shown()
    agent.send(GREEN)
    assert "releases it" not in shown()
    agent.send(EDIT)
    wait(hours=1)
    assert "releases it" not in shown()


def test_the_title_names_the_project_and_the_key_stays_whole(viewer, agent):
    key = "0b1e6c52-7f0a-4c59-9d55-3a1f6f0c2b77"
    agent.send(prompt(), key=key)
    Session.objects.update(project="billing", branch="<script>")
    page = viewer.get(page_of(key))
    assert re.search(r"<title>\s*billing · &lt;script&gt;", page.text)
    assert re.search(f"billing · <script> ?Live Session {key}", words(page))
