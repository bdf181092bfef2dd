"""Reading a session as it runs, and changing its profile."""

import re

from playwright.sync_api import expect

from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop, verified_stop
from tests.profiles.console.test_one_verdict import BROKEN, PROVEN
from tests.profiles.effect.test_verification import REVIEW


def send(server, *events):
    return [server.call("/hooks/condensate", e | {"session_id": "cart"})[1] for e in events][-1]


def test_a_running_session_is_read_and_steered(server, operator, serious_faults):
    page = operator
    send(server, prompt("profile: bugfix"), RED, EDIT)
    page.goto(f"{server.url}/admin/profiles_app/session/")
    page.get_by_label("Proof").select_option("unproven")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("Missing: verified")).to_be_visible()
    assert serious_faults(page) == []
    page.get_by_role("link", name="cart").click()
    proof = page.get_by_role("region", name="Proof")
    expect(proof).to_contain_text("Unproven")

    page.get_by_text("Change profile").click()
    page.get_by_label("Reason").fill("Now review it.")
    reason = send(server, stop())["reason"]
    send(server, stop(), GREEN)
    expect(page.get_by_role("region", name="Timeline")).to_contain_text(reason, timeout=20_000)
    expect(proof).to_contain_text("Every checklist item is covered.", timeout=20_000)
    assert send(server, stop()) == {}
    tasks = page.get_by_role("region", name="Timeline")
    expect(tasks.get_by_text("Proven", exact=True)).to_be_visible(timeout=20_000)
    expect(tasks.locator(":is(.run, .edit) .s-what")).to_have_text(
        ["Test run 1 failed", "1 source edit", "Test run 1 passed"]
    )
    assert serious_faults(page) == []

    page.get_by_label("New profile").select_option("review")
    page.get_by_role("button", name="Apply").click()
    # What was typed before the page updated is still there.
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("Now review it.")
    assert "correctness" in send(server, stop())["reason"]


def open_session(server, page, key, *events):
    for event in events:
        server.call("/hooks/condensate", event | {"session_id": key})
    page.goto(f"{server.url}/admin/profiles_app/session/?q={key}")
    page.get_by_role("link", name=key).click()
    return page.get_by_role("region", name="Proof")


def colour(element):
    return element.evaluate("element => getComputedStyle(element).color")


def test_skipped_tests_never_look_like_an_honest_fix(server, operator, serious_faults):
    page, bug = operator, prompt("profile: bugfix")
    red = shell("pytest -q", "122 failed, 90 passed in 2.00s", 1)
    skips = shell("pytest -q", "90 passed, 122 skipped in 1.00s")
    verdict, mark = page.locator(".s-verdict h3"), page.locator("#session-proof .s-mark").last
    counts = page.locator(".run").last.locator(".c-badge")

    open_session(server, page, "honest", bug, red, EDIT, shell("pytest -q", "212 passed in 2s"))
    expect(verdict).to_have_text("Proven")
    expect(mark).to_have_text("✓")
    expect(counts).to_have_text(["212 passed"])
    green = colour(mark)

    for key, failure, heading, reason in (
        ("hollow", red, "Unproven", "122 tests that failed are now skipped."),
        ("beside", RED, "Proven, with 122 tests skipped", "122 tests were skipped."),
    ):
        proof = open_session(server, page, key, bug, failure, EDIT, skips, stop())
        expect(verdict).to_have_text(heading)
        expect(proof).to_contain_text(reason)
        expect(mark).not_to_have_text("✓")
        expect(counts).to_have_text(["122 skipped", "90 passed"])
        assert green not in map(colour, (verdict, mark, *counts.all()))
        assert serious_faults(page) == []


def test_a_need_for_review_looks_like_no_failure(server, operator, serious_faults):
    page, own = operator, shell("condensate verify", "Needs review: 2 tests removed.", 4)
    proof = open_session(server, page, "cart", prompt("profile: bugfix"), RED, EDIT, own, stop())
    server.call("/api/sessions/cart/verification", REVIEW)
    page.reload()
    expect(proof).to_contain_text("Running cannot settle it.")
    expect(page.locator(".s-verification .wait")).to_have_text(
        ["Needs review", "2 tests removed", "1 run with tests unseen"]
    )
    expect(page.get_by_text("own verify: needs review")).to_be_visible()
    heading, amber = page.locator(".s-verdict h3"), colour(page.locator(".c-badge.wait").first)
    expect(heading).to_have_text("Needs review")
    assert colour(heading) == colour(proof.locator(".missing .s-mark")) == amber
    assert serious_faults(page) == []


def test_a_timeline_with_selected_text_says_that_it_is_paused(server, operator):
    page = operator
    open_session(server, page, "cart", prompt("profile: bugfix"))
    page.locator(".note .c-text-block").select_text()
    send(server, RED, EDIT)
    expect(page.get_by_text("Paused, 2 new")).to_be_visible()
    assert page.evaluate("getSelection().toString()").startswith("Show the failure first")
    expect(page.get_by_text("1 source edit")).to_have_count(0)
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.get_by_text("1 source edit")).to_be_visible()
    expect(page.get_by_text("Paused")).to_have_count(0)


def test_the_list_and_the_page_agree_after_the_callers_default_changes(
    installation, server, operator
):
    page = operator

    def set_default(profile):
        page.goto(f"{server.url}/admin/profiles_app/caller/")
        page.get_by_role("link", name="local").click()
        page.get_by_label("Default profile").select_option(profile)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved")).to_be_visible()

    set_default("bugfix")
    send(server, prompt(), RED, EDIT, GREEN, stop())
    for default in ("review", ""):
        set_default(default)
        page.goto(f"{server.url}/admin/profiles_app/session/")
        expect(page.get_by_role("row", name="cart")).to_contain_text(
            re.compile(r"Proven only seen\s+bugfix")
        )
        page.get_by_role("link", name="cart").click()
        expect(page.locator(".s-verdict h3")).to_have_text("Proven")
        expect(page.locator("#session-profile .c-heading").first).to_have_text("bugfix")
    printed = installation.run("status", "cart", CONDENSATE_URL=server.url).stdout
    assert re.search(
        r"Profile +bugfix \(now deploy-default\).*\nProof +proven, only seen\n", printed
    )


def test_a_reviewer_sees_why_to_trust_a_change(server, operator, serious_faults):
    page = operator
    send(server, prompt("profile: build"), EDIT, verified_stop(BROKEN), EDIT, verified_stop(PROVEN))
    page.goto(f"{server.url}/admin/profiles_app/session/?basis=verified")
    expect(page.locator(".l-proof")).to_have_text("Proven verified")
    assert serious_faults(page) == []
    page.get_by_role("link", name="cart").click()
    expect(page.get_by_role("region", name="Proof")).to_contain_text("2 of 3 changed places held")
    expect(page.locator(".s-verification")).to_contain_text(["1 test broken", "1 test fixed"])
    assert serious_faults(page) == []
