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
    expect(operator.locator("#unsent")).to_be_focused()
    assert serious_faults(operator) == []
    operator.context.new_page().goto(server.run("login").stdout.split()[-1])
    save.click()
    expect(operator.get_by_text('The profile "typed" was saved.')).to_be_visible()
    assert asked == ["beforeunload"]


def test_an_error_is_in_view_and_has_the_focus(operator, server):
    operator.set_viewport_size({"width": 390, "height": 300})
    operator.goto(f"{server.url}/admin/auth/user/password/")
    operator.get_by_label("New password", exact=True).fill("a long phrase")
    again = operator.get_by_label("New password again")
    again.fill("another phrase")
    again.press("Enter")
    expect(operator.get_by_text("The two passwords differ.")).to_be_in_viewport(ratio=1)
    expect(again).to_be_focused()

    # An error that belongs to no field takes the focus itself.
    operator.on("dialog", lambda dialog: dialog.accept())
    operator.goto(f"{server.url}/admin/profiles_app/caller/1/change/")
    operator.locator("[name=seen]").evaluate("field => field.value = 'an earlier version'")
    operator.get_by_label("Default profile").select_option("review")
    operator.get_by_role("button", name="Save").click()
    conflict = operator.get_by_role("alert").filter(has_text="Somebody saved")
    expect(conflict).to_be_in_viewport()
    expect(conflict).to_be_focused()
