# Fixtures are imported by name.
# ruff: noqa: F811

import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from host_app.running import worktrees
from host_app.threads import Thread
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

    operator.get_by_label("Reply").fill("half a")
    operator.get_by_role("button", name="Stop").click()
    expect(operator.locator("#results")).to_contain_text("stopped")
    expect(operator.get_by_label("Reply")).to_have_value("half a")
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


def test_a_reply_that_may_not_have_arrived_is_not_shown_as_sent(start, operator, server):
    thread = start("Be deaf")
    operator.get_by_label("Reply").fill("the main one")
    operator.get_by_role("button", name="Send").click()
    expect(operator.locator("#results .wait")).to_contain_text("unsure", timeout=PATIENCE)
    expect(operator.locator("#thread-state")).to_contain_text("may not have arrived")
    operator.goto(server.url + LIST)
    expect(operator.locator("tbody tr")).to_contain_text("may not have arrived")
    assert "blocked: delivery" in server.run("threads", thread).stdout


def test_remove_asks_about_each_thread_and_names_a_kept_branch(
    host_home, operator, server, tmp_path
):
    git = "git -c user.name=T -c user.email=t@example.com"
    commit = f"{git} commit -q --allow-empty -m"
    subprocess.run(f"git init -q p && cd p && {commit} Start", shell=True, check=True, cwd=tmp_path)
    first, second, third = made = [
        Thread(agent="asker", cwd=str(tmp_path / "p"), created_at=time.time() - 60) for _ in "123"
    ]
    for thread in made:
        worktrees.create(thread)
        thread.save()
        subprocess.run(f"touch plan && {commit} Work", shell=True, check=True, cwd=thread.cwd)
    operator.goto(server.url + LIST)
    for thread in made:
        operator.get_by_label(f"Mark {thread.id}").check()
    operator.once("dialog", lambda dialog: dialog.accept())
    operator.get_by_role("button", name="Remove").click()

    def answer(thread, button, questions):
        expect(operator.locator("#results form")).to_have_count(questions)
        expect(operator.locator("#results")).not_to_contain_text("has changed")
        expect(operator.locator("#mark-count")).to_have_text(f"({questions})")
        form = operator.locator("#results form", has_text=f"Removing {thread.id}")
        form.get_by_role("button", name=button).click()

    answer(first, "Keep the thread", 3)
    answer(second, "Delete and remove", 2)
    answer(third, "Delete and remove", 1)
    expect(operator.get_by_text(f"its branch condensate/{third.id} is kept")).to_be_visible()
    assert [Path(thread.worktree).exists() for thread in made] == [True, False, False]
    operator.goto(server.url + LIST + "start/")
    expect(operator.get_by_text("without your uncommitted edits")).to_be_visible()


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
