from playwright.sync_api import expect


def test_a_double_click_shows_the_token(operator, server):
    operator.goto(f"{server.url}/admin/profiles_app/caller/add/")
    operator.get_by_label("Name", exact=True).fill("ci")
    operator.get_by_role("button", name="Add and show the token").dblclick(delay=10)
    expect(operator.locator("#token")).to_contain_text("cnd_")


def test_input_outlasts_a_stray_click_and_a_sign_in(operator, server, serious_faults):
    asked = []
    operator.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    operator.goto(f"{server.url}/admin/profiles_app/profile/add/")
    operator.get_by_label("Profile id").fill("typed")
    with operator.expect_event("dialog"):
        operator.get_by_role("link", name="Ledger").click(no_wait_after=True)

    operator.context.clear_cookies(name="condensate_session")
    save = operator.get_by_role("button", name="Save", exact=True)
    save.click()
    expect(operator.locator("#unsent")).to_contain_text("You are signed out")
    assert serious_faults(operator) == []
    operator.context.new_page().goto(server.run("login").stdout.split()[-1])
    save.click()
    expect(operator.get_by_text('The profile "typed" was saved.')).to_be_visible()
    assert asked == ["beforeunload"]
