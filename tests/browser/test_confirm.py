"""Deciding a change, from the `url` of a pending answer to the next hook event."""

import json

from playwright.sync_api import expect

from tests import forks
from tests.profiles.api.events import EDIT, prompt, stop

PASSWORD = "correct horse battery"


def send(server, event):
    return server.call("/hooks/condensate", event | {"session_id": "s"})[1]


def add_operator(server):
    made = forks.run(
        "django",
        ["createsuperuser", "--noinput", "--username=ops", "--email="],
        env=server.env
        | {
            "DJANGO_SETTINGS_MODULE": "guidance_site.settings",
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        },
    )
    assert made.returncode == 0, made.stderr


def test_a_change_is_confirmed_on_a_phone(server, page, serious_faults):
    add_operator(server)
    send(server, prompt("profile: bugfix"))
    send(server, EDIT)
    asked = {"session": "s", "profile": "review", "reason": "It is really a review."}
    url = server.call("/api/set_mode", asked)[1]["url"]
    assert "reproduced" in send(server, stop())["reason"]

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url)
    page.locator("[name=username]").fill("ops")
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("It is really a review.")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert serious_faults(page) == []
    page.get_by_label("Your reason").fill("Agreed in chat.")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text("Confirmed by ops")).to_be_visible()
    assert "correctness" in send(server, stop())["reason"]

    page.get_by_role("link", name="All pending changes").click()
    expect(page.get_by_text("Agreed in chat.")).to_be_visible()
    assert serious_faults(page) == []


def test_a_rejection_reaches_the_agent_and_the_next_operator(
    server, operator, browser, serious_faults
):
    why = "Reproduce it first: <b>one</b> failing test."
    told = {"project": "billing", "branch": "fix-vat"}
    send(server, {"hook_event_name": "SessionStart", "condensate_introduction": told})
    send(server, prompt("profile: bugfix"))
    send(server, EDIT)
    asked = {"session": "s", "profile": "build", "reason": "It is one line."}
    operator.goto(server.call("/api/set_mode", asked)[1]["url"])
    expect(operator.get_by_role("link", name="billing · fix-vat")).to_be_visible()
    expect(operator.get_by_text("The agent hears your answer and this reason")).to_be_visible()
    operator.get_by_label("Your reason").fill(why)
    operator.get_by_role("button", name="Reject").click()
    expect(operator.get_by_text("Rejected by operator")).to_be_visible()

    first, *later = (json.dumps(send(server, event)) for event in (EDIT, EDIT, prompt(), stop()))
    assert "An operator rejected the change" in first and why in first
    assert not any("rejected" in answer or why in answer for answer in later)
    decision = {"profile": "build", "status": "rejected", "reason": why}
    assert server.call("/api/sessions/s")[1]["last_decision"] == decision
    get_mode = {"name": "harness__get_mode", "arguments": {"session": "s"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": get_mode}
    assert server.call("/mcp", call)[1]["result"]["structuredContent"]["last_decision"] == decision

    assert server.call("/api/set_mode", asked)[1]["status"] == "pending"
    add_operator(server)
    page = browser.new_page()
    page.goto(server.run("login", "ops").stdout.split()[-1])
    page.get_by_label("Console").get_by_role("link", name="Pending changes").click()
    rejection = page.locator(".p-earlier")

    def shows_the_rejection():
        expect(rejection).to_contain_text("operator rejected the same request")
        expect(rejection).to_contain_text(why)
        expect(rejection.locator("time")).to_be_visible()
        assert serious_faults(page) == []

    shows_the_rejection()
    page.get_by_role("link", name="Review the change of billing · fix-vat").click()
    expect(page.get_by_role("heading", name="Change from bugfix to build?")).to_be_visible()
    shows_the_rejection()
