"""Starting a hold-out as the Effect page says to, reading it, and marking a note as wrong."""

from playwright.sync_api import expect

from tests.profiles.api.events import GREEN, prompt, shell, stop


def test_a_hold_out_is_started_and_read(server, operator, serious_faults):
    page = operator
    page.get_by_role("link", name="Effect", exact=True).click()
    page.get_by_role("link", name="copy deploy-default").click()
    page.get_by_label("Profile id").fill("trial")
    page.get_by_label("Share held out").fill("50")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was saved")).to_be_visible()
    for number in range(90):
        for event in (prompt("profile: trial"), shell("pytest | tail -1"), GREEN, stop()):
            server.call("/hooks/condensate", event | {"session_id": f"task-{number}"})
        server.call(f"/api/sessions/task-{number}/outcome", {"success": number % 3 > 0})

    page.get_by_role("link", name="Ledger", exact=True).click()
    page.get_by_text("This was wrong").first.click()
    page.get_by_label("Why?").first.fill("The result was plain.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The result was plain.")).to_be_visible()

    page.get_by_role("link", name="Effect", exact=True).click()
    expect(page.get_by_role("img", name="Task succeeded, difference")).to_be_visible()
    page.add_style_tag(content="* { transition: none !important }")
    for theme, width in (("light", 1280), ("dark", 390)):
        page.evaluate("theme => Alpine.$data(document.body).switchTheme(theme)", theme)
        page.set_viewport_size({"width": width, "height": 800})
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="1 of 90").first.click()
    page.get_by_role("button", name="Remove the mark").click()
    expect(page.get_by_text("No row matches.")).to_be_visible()
