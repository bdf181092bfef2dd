"""Reading what happened in a session, and finding it again."""

import re

from playwright.sync_api import expect

from tests.browser.test_effect import start_a_hold_out
from tests.browser.test_session import open_session, send
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop, verified_stop
from tests.profiles.console.test_one_verdict import BROKEN, PROVEN

BUG, MASKED = prompt("profile: bugfix"), shell("pytest | tail -1")


def test_closing_this_was_wrong_lets_the_timeline_go_on(server, operator):
    page = operator
    open_session(server, page, "cart", BUG)
    fold = page.get_by_text("This was wrong").first
    fold.click()
    page.get_by_label("Why?").first.fill("Half a thou")
    send(server, RED, EDIT)
    expect(page.get_by_text("Paused, 2 new")).to_be_visible()
    fold.click()
    expect(page.get_by_text("1 source edit")).to_be_visible()
    expect(page.get_by_text("Paused")).to_have_count(0)
    expect(fold).to_be_focused()


def test_a_folded_entry_is_marked_and_unmarked_whole(server, operator, serious_faults):
    page = operator
    open_session(server, page, "cart", prompt(), *[MASKED] * 5)
    entry = page.locator("li.suppressed", has_text="masked_exit")
    entry.get_by_text("This was wrong").click()
    entry.get_by_role("button", name="Mark all 3 as wrong").click()
    expect(entry).to_contain_text(re.compile("3 times.*Marked wrong", re.DOTALL))
    assert serious_faults(page) == []
    marked = f"{server.url}/admin/ledger_app/intervention/export.jsonl?marked=wrong"
    assert len(page.request.get(marked).text().splitlines()) == 3
    entry.get_by_role("button", name="Remove the mark").click()
    expect(entry.get_by_text("This was wrong")).to_be_visible()
    assert page.request.get(marked).text() == ""


def test_effect_shows_its_dates_in_the_viewers_zone(server, browser):
    page = browser.new_context(timezone_id="Pacific/Kiritimati", locale="en-GB").new_page()
    page.goto(server.run("login").stdout.split()[-1])
    start_a_hold_out(page)
    send(server, prompt("profile: trial"), EDIT, stop())
    page.get_by_role("link", name="Effect", exact=True).click()
    expect(page.locator(".e-facts time")).to_have_attribute("title", re.compile(r"GMT\+14"))
    expect(page.locator(".e-facts")).not_to_contain_text("UTC")


def test_the_chart_counts_the_note_of_a_decision(server, operator):
    page = operator
    send(server, BUG, EDIT)
    page.goto(server.call("/api/set_mode", {"session": "cart", "profile": "build"})[1]["url"])
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_role("button", name="Reject")).to_have_count(0)
    assert send(server, RED) != {}
    rows = server.call("/api/sessions/cart/interventions")[1]["results"]
    notes = [row["signal"] for row in rows if (row["kind"], row["outcome"]) == ("note", "emitted")]
    assert "decision" in notes
    page.goto(f"{server.url}/admin/")
    expect(page.locator(".o-legend .notes strong")).to_have_text(str(len(notes)))


def test_callers_and_a_dead_link_say_what_is_so(server, operator):
    page = operator
    page.get_by_role("link", name="Callers", exact=True).click()
    expect(page.get_by_role("row", name="local")).to_contain_text("else deploy-default")
    page.get_by_role("link", name="Add a caller").click()
    page.get_by_label("Name", exact=True).fill("LOCAL")
    page.get_by_role("button", name="Add and show").click()
    expect(page.get_by_text('from the caller "local" only in case')).to_be_visible()
    page.context.clear_cookies()
    page.goto(re.search(r"\S+/login/\S+", server.log.read_text())[0])
    expect(page.get_by_text("add your name")).to_be_visible()


def test_a_long_story_is_read_and_found_again(server, operator):
    page, told = operator, {"project": "shop", "branch": "fix/cart-total"}
    send(server, BUG | {"condensate_introduction": told}, *[RED, EDIT] * 15, stop())
    send(server, *[RED, EDIT] * 20, MASKED, GREEN, verified_stop(BROKEN), stop(), stop(), stop())
    send(server, prompt("profile: build"), EDIT, verified_stop(BROKEN), EDIT, verified_stop(PROVEN))

    page.get_by_role("link", name="Sessions", exact=True).click()
    page.get_by_label("Branch").fill("CART")
    page.get_by_label("Proof").select_option("ended")
    page.get_by_label("Profile", exact=True).select_option("bugfix")
    page.get_by_role("button", name="Filter").click()
    row = page.get_by_role("row", name="shop")
    expect(page).to_have_url(re.compile("branch=CART"))
    expect(row).to_contain_text(re.compile("Unproven.*bugfix", re.DOTALL))
    row.get_by_role("link").first.click()
    expect(page.locator("#task-2 .s-verification")).to_contain_text(
        ["1 test broken", "1 test fixed"]
    )
    kinds = page.locator("#task-1 .s-timeline > li").evaluate_all(
        "all => all.map(one => one.classList[0])"
    )
    sent_back = kinds.index("send-back")
    assert (kinds[sent_back - 1], kinds[sent_back + 1]) == ("edit", "run")
    assert "hole" in kinds[:sent_back]
    assert "hole" in kinds[sent_back:]

    page.get_by_role("link", name="Ledger", exact=True).click()
    badges = page.locator(".r-ledger td > .c-badge")
    page.get_by_label("Kind").select_option("send-back")
    page.get_by_role("button", name="Filter").click()
    expect(page).to_have_url(re.compile("kind=send-back"))
    assert {*badges.all_inner_texts()} == {"Sent back"}
    assert badges.count() == 3
    page.get_by_label("Kind").select_option("")
    page.get_by_role("searchbox").last.fill("Note sent")
    page.get_by_role("button", name="Filter").click()
    expect(page).to_have_url(re.compile("q=Note"))
    assert {*badges.all_inner_texts()} == {"Note sent"}
    page.get_by_role("searchbox").last.fill("Not followed")
    page.keyboard.press("Enter")
    expect(page.locator(".c-marks .c-badge")).to_have_text(["Not followed"])
