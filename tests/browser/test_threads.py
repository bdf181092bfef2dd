# Fixtures are imported by name.
# ruff: noqa: F811

import pytest
from playwright.sync_api import expect

from tests.host.asker import QUESTION
from tests.host.served import host_home  # noqa: F401

PATIENCE = 30_000
LIST = "/admin/host_app/thread/"


@pytest.fixture
def start(host_home, operator, server, tmp_path):
    def start(brief, page=operator):
        page.goto(server.url + LIST)
        page.get_by_role("link", name="Start a thread").click()
        page.get_by_label("Brief").fill(brief)
        page.get_by_label("Type or kind").select_option("type:bug")
        page.get_by_label("Folder").fill(str(tmp_path))
        page.get_by_label("Agent or preset").select_option("quick")
        page.get_by_role("button", name="Start").click()
        page.get_by_text("Needs input").wait_for()
        return page.url.split("/")[-2]

    return start


def test_a_thread_is_started_waits_and_takes_a_reply(start, operator):
    start("Fix the <i>parser</i> and prove it")
    expect(operator.locator("#thread-state")).to_contain_text(QUESTION)
    expect(operator.locator("#thread-state")).to_contain_text("Proven")
    operator.get_by_label("Reply").fill("the main one")
    operator.get_by_role("button", name="Send").click()
    expect(operator.locator("#screen")).to_contain_text("Heard: the main one", timeout=PATIENCE)

    operator.get_by_role("button", name="Stop").click()
    operator.once("dialog", lambda dialog: dialog.accept())
    operator.get_by_role("button", name="Remove").click()
    expect(operator.get_by_text("No threads yet")).to_be_visible()
    expect(operator.get_by_text("A new thread runs quick")).to_be_visible()


def test_the_list_moves_on_and_keeps_marks_and_a_half_typed_reply(start, operator, server):
    asking, menu, other = start("Ask"), start("Show a menu"), start("Another")
    operator.goto(server.url + LIST)
    reply = operator.get_by_label("Reply to the marked")
    reply.fill("half a")
    for thread in (asking, menu):
        operator.get_by_label(f"Mark {thread}").check()
    assert server.run("stop", other).returncode == 0
    expect(operator.locator("tbody tr").last).to_contain_text("Stopped", timeout=PATIENCE)
    expect(operator.locator("[name=marked]:checked")).to_have_count(2)
    expect(reply).to_have_value("half a")

    reply.press("Control+Enter")
    expect(operator.locator("#results .good")).to_contain_text(f"{asking}: typed")
    expect(operator.locator("#results .bad")).to_contain_text("attach")
    expect(operator.locator("[name=marked]:checked")).to_have_value(menu)
    expect(reply).to_have_value("half a")
    assert operator.reload().request.method == "GET"


def test_full_pages_are_sound_in_each_theme_and_width(start, operator, server, serious_faults):
    menu, faults = start(f"Show a menu {'x' * 300}"), []
    for path in (LIST, f"{LIST}{menu}/"):
        operator.goto(server.url + path)
        expect(operator.get_by_text("A menu needs an attach")).to_be_visible()
        operator.add_style_tag(content="* { transition: none !important }")
        for theme in ("light", "dark"):
            operator.evaluate("theme => Alpine.$data(document.body).switchTheme(theme)", theme)
            expect(operator.locator("html")).to_have_class(theme)
            for width in (1280, 390):
                operator.set_viewport_size({"width": width, "height": 800})
                faults += serious_faults(operator)
                assert operator.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert faults == []
