from playwright.sync_api import expect

from tests.profiles.api.events import prompt, shell, stop

TEXT = "Use <b>a lease</b>."


def hook(server, event):
    return server.call("/hooks/condensate", event | {"session_id": "s"})[1]


def type_across(page, *values):
    for value in values:
        page.keyboard.type(value)
        page.keyboard.press("Tab")


def test_a_copy_is_edited_tried_and_saved_and_guides_the_next_event(
    operator, server, serious_faults
):
    page = operator
    page.get_by_role("link", name="Profiles").first.click()
    faults = serious_faults(page)
    page.get_by_role("link", name="bugfix", exact=True).first.click()
    faults += serious_faults(page)
    page.get_by_role("link", name="Copy", exact=True).click()
    page.get_by_label("Profile id").fill("Review")
    page.get_by_role("group", name="Item 1").get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Add an item").press("Enter")
    type_across(page, "changelog", "", "what users will notice")
    page.get_by_role("button", name="Add a note").press("Enter")
    type_across(page, "force", "", "push.*--force", TEXT)

    page.get_by_role("textbox", name="Command", exact=True).fill("git push --force")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#trial-result")).to_contain_text(TEXT)
    assert len(server.call("/api/profiles")[1]["results"]) == 5
    faults += serious_faults(page)

    page.get_by_role("button", name="Save").click()
    expect(page.locator("#id-error")).to_contain_text("reserved")
    faults += serious_faults(page)
    page.get_by_label("Profile id").fill("hotfix")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text('The profile "hotfix" was saved.')).to_be_visible()

    hook(server, prompt("profile: hotfix"))
    assert (
        TEXT in hook(server, shell("git push --force"))["hookSpecificOutput"]["additionalContext"]
    )
    assert "changelog: what users will notice" in hook(server, stop())["reason"]
    assert server.call("/api/sessions/s")[1]["missing"] == ["verified", "changelog"]
    assert "--force" not in server.log.read_text()
    assert faults == []


def test_try_it_stays_in_full_view_as_the_form_scrolls(operator, server):
    operator.goto(f"{server.url}/admin/profiles_app/profile/add/")
    operator.get_by_label("Extra check commands").scroll_into_view_if_needed()
    header, trial = (operator.locator(part).bounding_box() for part in ("header", "#trial"))
    assert operator.evaluate("scrollY") > 0
    assert trial["y"] >= header["y"] + header["height"]


def test_steps_are_rearranged_and_played_and_enter_saves_nothing(operator, server):
    page, result = operator, operator.locator("#trial-result")
    page.goto(f"{server.url}/admin/profiles_app/profile/add/?copy=bugfix")
    page.evaluate("window.saves = 0; profile.addEventListener('submit', () => saves++)")
    page.get_by_role("button", name="Add a note").click()
    page.get_by_label("Pattern").press("Enter")
    page.get_by_role("group", name="Note 1").get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Play an example").click()
    expect(result).to_contain_text("Verdict Proven")
    page.get_by_role("button", name="Add edit").click()
    page.get_by_role("group", name="Step 7").get_by_role("button", name="Move up").click()
    page.get_by_label("Exit code").first.press("Enter")
    expect(result).to_contain_text("6. Edit")
    expect(result).to_contain_text("Verdict Unproven")
    assert page.evaluate("saves") == 0


def test_a_chosen_file_is_imported_with_no_script_error(operator, server):
    errors = []
    operator.on("pageerror", lambda error: errors.append(str(error)))
    operator.goto(f"{server.url}/admin/profiles_app/profile/import/")
    file = {"name": "team.json", "mimeType": "application/json", "buffer": b'{"id": "team"}'}
    operator.get_by_label("Profile files").set_input_files(file)
    operator.get_by_role("button", name="Preview the import").click()
    operator.get_by_role("button", name="Import these changes").click()
    expect(operator.get_by_text("Imported: team created.")).to_be_visible()
    assert errors == []
