import re
from urllib.parse import urlsplit

import pytest
from django.db import connection
from playwright.sync_api import expect

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
SECTIONS = [
    "Overview",
    "Pending changes",
    "Threads",
    "Sessions",
    "Ledger",
    "Effect",
    "Profiles",
    "Callers",
    "Operators",
]
PATIENCE = 30_000


def start_session(server, key):
    for event in (
        {"hook_event_name": "UserPromptSubmit", "prompt": "profile: bugfix"},
        {"hook_event_name": "PostToolUse", "tool_name": "edit", "tool_input": {"path": "app.py"}},
    ):
        server.call("/hooks/condensate", event | {"session_id": key})


def ask_for_a_change(server, key):
    start_session(server, key)
    assert server.call("/api/set_mode", {"session": key, "profile": "build"})[0] == 202


def wait_for_two_polls(page):
    """The second starts only when all that the first set off is done."""
    for _ in range(2):
        page.wait_for_event("request", lambda request: request.url.endswith("/admin/status"))


def is_closed(address):
    """On PostgreSQL the server counts as shared, and the Threads page only says so."""
    return connection.vendor == "postgresql" and address.endswith("/admin/host_app/thread/")


def one_page_of_each_kind(page, server):
    """Follows the console's own links, and yields with each page open."""
    queue, seen = ["/admin/"], {"/admin/"}
    for path in queue:
        if "text/html" not in page.request.get(server.url + path).headers["content-type"]:
            continue
        assert page.goto(server.url + path).status == (403 if is_closed(path) else 200), path
        for link in page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)"):
            kind = re.sub(r"/\d+/", "/1/", urlsplit(link).path)
            if link.startswith(f"{server.url}/admin/") and kind not in seen and "login" not in kind:
                seen.add(kind)
                queue.append(link.removeprefix(server.url))
        yield path


@pytest.mark.database
def test_every_page_is_sound_in_each_theme_and_width(operator, server, serious_faults):
    page, faults, names = operator, [], set()
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))

    def note_errors(line):
        if line.type == "error" and not is_closed(line.location["url"]):
            faults.append(f"{page.url}: {line}")

    page.on("console", note_errors)
    page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
    faults += serious_faults(page)
    assert server.run("demo").returncode == 0
    for path in one_page_of_each_kind(page, server):
        names.add(page.locator("header h1").inner_text())
        expect(page).to_have_title(re.compile(r"^\(1\) .+ Condensate$"))
        assert not re.search("(profiles|ledger)_app", page.inner_text("body"), re.IGNORECASE), path
        if connection.vendor == "postgresql" and not is_closed(path):
            continue  # It looks as it does on SQLite.
        # Contrast is measured at once, not halfway through a fade.
        page.add_style_tag(content="* { transition: none !important }")
        for theme in ("light", "dark"):
            page.evaluate("theme => Alpine.$data(document.body).switchTheme(theme)", theme)
            expect(page.locator("html")).to_have_class(theme)
            for size in (WIDE, PHONE):
                page.set_viewport_size(size)
                found = serious_faults(page)
                if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                    found.append(f"{path} scrolls sideways")
                faults += [f"{theme}, {size['width']}: {fault}" for fault in found]
    assert names >= set(SECTIONS)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("size", [WIDE, PHONE], ids=["wide", "phone"])
def test_the_count_arrives_without_a_reload(operator, server, size):
    operator.set_viewport_size(size)
    operator.goto(f"{server.url}/admin/profiles_app/caller/")
    count = operator.locator("[data-pending-count]:visible")
    expect(count).to_have_count(0)
    ask_for_a_change(server, "first")
    expect(count).to_have_text("1", timeout=PATIENCE)
    assert operator.title().startswith("(1) Callers")


def test_a_live_region_changes_only_when_it_must_and_may(operator, server):
    start_session(server, "first")
    link = operator.get_by_role("link", name="first")
    link.wait_for()
    held = link.element_handle()
    wait_for_two_polls(operator)
    assert held.evaluate("link => link.isConnected")

    for hold, key in (
        ("link => link.focus()", "second"),
        ("link => getSelection().selectAllChildren(link)", "third"),
    ):
        link.evaluate(hold)
        start_session(server, key)
        wait_for_two_polls(operator)
        expect(operator.get_by_role("link", name=key)).to_have_count(0)
        operator.evaluate("document.activeElement.blur(); getSelection().removeAllRanges()")
        operator.get_by_role("link", name=key).wait_for()


def test_a_hidden_tab_does_not_poll(operator):
    polls = []
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    operator.evaluate(hide, True)
    operator.on("request", lambda sent: sent.url.endswith("/status") and polls.append(sent))
    operator.wait_for_timeout(4500)
    assert polls == []
    with operator.expect_request("**/admin/status"):
        operator.evaluate(hide, False)


def test_a_page_says_when_it_can_no_longer_update(operator, server):
    away = operator.get_by_text("The server is not answering")
    server.stop()
    away.wait_for()
    server.serve(server.port)
    away.wait_for(state="hidden")
    operator.context.clear_cookies()
    operator.get_by_text("You are signed out").wait_for()


def test_a_time_added_later_is_shown_in_the_viewers_zone(browser, server):
    page = browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB")
    page.goto(server.run("login").stdout.split()[-1])
    time = '<time datetime="2020-01-01T20:30:00+00:00">UTC</time>'
    page.locator("main").evaluate("(main, time) => main.innerHTML = time", time)
    expect(page.locator("time")).to_have_text(re.compile(r"2 Jan 2020, 0?5:30:00"))


def test_the_keyboard_skips_to_the_content_and_works_the_phone_menu(operator):
    press = operator.keyboard.press
    press("Tab")
    expect(operator.get_by_role("link", name="Skip to content")).to_be_in_viewport()
    press("Enter")
    expect(operator.locator("#content")).to_be_focused()

    operator.set_viewport_size(PHONE)
    menu = operator.get_by_role("navigation", name="Console")
    expect(menu).to_be_hidden()
    operator.get_by_role("button", name="Menu", exact=True).press("Enter")
    press("Tab")
    expect(menu.get_by_role("link", name="Condensate")).to_be_focused()
    press("Escape")
    expect(menu).to_be_hidden()


def test_a_wrong_address_leads_back(operator, server, serious_faults):
    assert operator.goto(f"{server.url}/admin/nothing/").status == 404
    assert serious_faults(operator) == []
    operator.get_by_role("link", name="Go to the Overview").click()
    expect(operator).to_have_title(re.compile("^Overview"))


def test_signing_out_leaves_a_way_back_in(operator, serious_faults):
    operator.get_by_role("button", name="Sign out").click()
    expect(operator.get_by_role("button", name="Sign in")).to_be_visible()
    assert serious_faults(operator) == []
