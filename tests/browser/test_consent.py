"""What the pages say of a decision, and of a tier that running sessions do not get back."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.profiles.api.events import EDIT, prompt, stop


def send(server, *events, key="s"):
    return [server.call("/hooks/condensate", one | {"session_id": key})[1] for one in events][-1]


def ask(server, profile, reason=""):
    return server.call("/api/set_mode", {"session": "s", "profile": profile, "reason": reason})[1]


def press(page, name):
    page.get_by_role("button", name=name).click()


def upload(page, server, **fields):
    page.goto(f"{server.url}/admin/profiles_app/profile/import/")
    text = json.dumps({"id": "grow", "checklist": [{"id": "risk", "label": "a risk"}], **fields})
    file = {"name": "grow.json", "mimeType": "application/json", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)
    page.locator("main form:has(input[type=file]) button").click()


@pytest.fixture
def grow(operator, server):
    """The address of a custom profile."""
    upload(operator, server)
    press(operator, "Import these changes")
    expect(operator.get_by_text("Imported: grow created.")).to_be_visible()
    return f"{server.url}/admin/profiles_app/profile/grow/"


def test_a_page_says_told_only_when_it_is_so(server, operator, serious_faults):
    page, long = operator, "\n".join(["x" * 99] * 5) + "x"
    send(server, prompt("profile: bugfix"), EDIT)
    ask(server, "explore", "The old reason.")
    first = ask(server, "explore", "The new reason.")["url"]
    page.goto(first)
    expect(page.get_by_text("The new reason.")).to_be_visible()
    page.get_by_label("Your reason").fill(long)
    press(page, "Reject")
    expect(page.get_by_text("Rejected by operator")).to_be_visible()
    assert server.call("/api/sessions/s")[1]["last_decision"]["reason"] == long

    second = ask(server, "review")["url"]
    send(server, prompt("profile: off"))
    page.goto(second)
    expect(page.get_by_text("an answer here does not resume it")).to_be_visible()
    assert serious_faults(page) == []
    press(page, "Confirm")
    expect(page.get_by_text("Confirmed by operator")).to_be_visible()
    assert ask(server, "explore")["status"] == "pending"

    def both_say(words):
        for url in (first, second):
            page.goto(url)
            expect(page.get_by_text(words)).to_be_visible()

    send(server, EDIT)
    both_say("The agent has not been told yet.")
    told = json.dumps(send(server, prompt("profile: review")))
    assert "operator rejected" in told and "operator confirmed" in told
    both_say("The agent has been told.")


@pytest.mark.parametrize("undo", ["restore", "import", "save"])
def test_lowering_warns_and_undoing_offers_to_raise(server, operator, grow, serious_faults, undo):
    page = operator
    for key in ("job-1", "job-2"):
        send(server, prompt("profile: grow"), EDIT, key=key)
    page.goto(f"{grow}change/")
    page.get_by_role("radio", name=re.compile("^observe")).check()
    press(page, "Save")
    expect(page.get_by_text("This lowers running sessions to observe")).to_be_visible()
    assert server.call("/api/sessions/job-1")[1]["tier"] == "autonomous"
    press(page, "Save anyway")
    expect(page.get_by_text('The profile "grow" was saved.')).to_be_visible()
    for key in ("job-1", "job-2"):
        send(server, EDIT, key=key)

    if undo == "restore":
        page.goto(f"{grow}history/1/restore/")
    elif undo == "import":
        upload(page, server)
    else:
        page.get_by_role("radio", name=re.compile("^autonomous")).check()
        press(page, "Save")
    expect(page.get_by_text("2 running sessions keep a lower tier")).to_be_visible()
    expect(page.get_by_text("job-1 stays at observe")).to_be_visible()
    faults = serious_faults(page)
    if undo != "save":
        press(page, "Restore version 1" if undo == "restore" else "Import these changes")
    offer = page.get_by_role("link", name="Raise to autonomous")
    expect(offer).to_be_visible()
    faults += serious_faults(page)
    offer.click()
    page.get_by_role("checkbox", name="job-2").uncheck()
    assert faults + serious_faults(page) == []
    press(page, "Raise to autonomous")
    expect(page.get_by_text("Raised 1 session to autonomous.")).to_be_visible()
    assert send(server, stop(), key="job-1")["decision"] == "block"
    assert "decision" not in send(server, stop(), key="job-2")


def test_a_trials_result_goes_when_the_profile_or_a_step_changes(operator, grow):
    page, result = operator, operator.locator("#trial-result")
    page.goto(f"{grow}change/")
    for change in (
        lambda: page.get_by_role("textbox", name="Command", exact=True).fill("make"),
        page.get_by_role("radio", name=re.compile("^advise")).check,
        page.get_by_role("group", name="Item 1").get_by_role("button", name="Remove").click,
    ):
        page.get_by_role("textbox", name="Command", exact=True).fill("ls")
        press(page, "Try it")
        expect(result).not_to_be_empty()
        change()
        expect(result).to_be_empty()


def test_a_deleted_profiles_history_is_a_link_away(operator, grow):
    operator.goto(f"{grow}delete/")
    press(operator, "Delete")
    expect(operator.get_by_text("Deleted, with their history")).to_be_visible()
    operator.get_by_role("link", name="grow", exact=True).click()
    expect(operator.get_by_role("link", name="Restore version 1")).to_be_visible()
