from playwright.sync_api import expect

from tests.profiles.api.events import EDIT, prompt

PASSWORD = "a long phrase"


def waiting_change(server):
    for event in (prompt("profile: bugfix"), EDIT):
        server.call("/hooks/condensate", event | {"session_id": "s"})
    return server.call("/api/set_mode", {"session": "s", "profile": "build"})[1]["url"]


def test_a_link_lands_on_the_change_that_was_opened(page, server, serious_faults):
    url = waiting_change(server)
    page.goto(url)
    expect(page.get_by_text("condensate login")).to_be_visible()
    assert serious_faults(page) == []
    page.goto(server.run("login").stdout.split()[-1])
    assert page.url == url


def test_a_new_operator_signs_in_by_password(operator, browser, server, serious_faults):
    operator.goto(f"{server.url}/admin/auth/user/")
    operator.get_by_role("link", name="Add an operator").click()
    operator.get_by_label("Name", exact=True).fill("night-shift")
    operator.get_by_label("Confirm", exact=True).check()
    assert serious_faults(operator) == []
    operator.get_by_role("button", name="Add operator").click()
    operator.locator("#content").get_by_role("link", name="Set a password").click()
    operator.get_by_label("New password", exact=True).fill(PASSWORD)
    operator.get_by_label("New password again").fill(PASSWORD)
    operator.get_by_role("button", name="Set password").click()
    expect(operator.get_by_text("A password is set.")).to_be_visible()

    url, page = waiting_change(server), browser.new_page()
    page.goto(url)
    page.get_by_label("Name").fill("night-shift")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(url)
    expect(page.get_by_role("button", name="Confirm")).to_be_visible()
