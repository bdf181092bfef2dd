"""Confirming a change, from the `url` of a pending answer to the next hook event."""

from playwright.sync_api import expect

from tests import forks
from tests.profiles.api.events import EDIT, prompt, stop

PASSWORD = "correct horse battery"


def send(server, event):
    return server.call("/hooks/condensate", event | {"session_id": "s"})[1]


def test_a_change_is_confirmed_on_a_phone(server, page, serious_faults):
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
