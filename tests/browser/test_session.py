"""Reading a session as it runs, and changing its profile."""

from playwright.sync_api import expect

from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop


def send(server, *events):
    return [server.call("/hooks/condensate", e | {"session_id": "cart"})[1] for e in events][-1]


def test_a_running_session_is_read_and_steered(server, operator, serious_faults):
    page = operator
    send(server, prompt("profile: bugfix"), RED, EDIT)
    page.goto(f"{server.url}/admin/profiles_app/session/")
    page.get_by_label("Proof").select_option("unproven")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("missing verified")).to_be_visible()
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
