"""Finding a session among many that are named by UUIDs."""

import uuid
from datetime import UTC, datetime, timedelta, timezone

from playwright.sync_api import expect

from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop

PROJECTS = ("billing", "storefront", "Überweisung")


def play(server, number):
    told = {"project": PROJECTS[number % 3], "branch": f"fix/{number // 6}"}
    start = {"hook_event_name": "SessionStart", "condensate_introduction": told}
    work = {0: [RED, EDIT, stop(), stop()], 1: [RED, EDIT, GREEN, stop()], 2: [RED, EDIT]}
    key = str(uuid.uuid4())
    for event in [start, *([prompt("profile: bugfix"), *work[number]] if number in work else [])]:
        server.call("/hooks/condensate", event | {"session_id": key})
    return f"{told['project']} · {told['branch']} {key[:8]}"


def test_thirty_sessions_from_three_repositories(server, operator, browser, serious_faults):
    names = [play(server, number) for number in range(30)]
    # A zone in which today's date is not UTC's.
    hours = 14 if datetime.now(UTC).hour >= 12 else -12
    page = browser.new_context(
        storage_state=operator.context.storage_state(), timezone_id=f"Etc/GMT{-hours:+}"
    ).new_page()
    rows = page.get_by_role("table").get_by_role("link")

    page.goto(f"{server.url}/admin/")
    ended = page.get_by_role("region", name="Work that ended without proof")
    expect(ended.get_by_role("listitem")).to_contain_text([names[0]])
    expect(ended.get_by_role("navigation")).to_have_text("billing 1 session")
    assert serious_faults(page) == []
    ended.get_by_role("link", name="billing 1 session").click()
    expect(rows).to_have_text(names[:1])

    page.get_by_role("link", name="Clear").click()
    expect(rows).to_have_text(names[::-1])
    assert serious_faults(page) == []
    for typed, first in (("billing", 0), ("überweisung", 2)):
        page.get_by_label("Search", exact=True).fill(typed)
        page.get_by_role("button", name="Filter").click()
        expect(rows).to_have_text(names[first::3][::-1])

    heard = datetime.fromisoformat(page.locator("td time").first.get_attribute("datetime"))
    day = heard.astimezone(timezone(timedelta(hours=hours))).date().isoformat()
    page.get_by_label("Branch").fill("fix/4")
    page.get_by_label("From", exact=True).fill(day)
    page.get_by_label("To", exact=True).fill(day)
    page.get_by_role("button", name="Filter").click()
    expect(rows).to_have_text([names[29], names[26]])
