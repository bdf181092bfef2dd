"""Real Chromium against a real server."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests import needs

# The default, 5 s, is less than a busy machine takes to check a password.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    # Not for the session: while Playwright's loop runs, Django refuses database calls.
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-sandbox"])
        yield browser
        browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    for context in chromium.contexts:
        context.close()


@pytest.fixture
def page(browser):
    return browser.new_context(viewport={"width": 1280, "height": 800}).new_page()


@pytest.fixture
def server(installation):
    return installation.serve()


@pytest.fixture
def operator(page, server):
    """A page that is signed in by the link that `serve` printed."""
    page.goto(re.search(r"\S+/login/\S+", server.log.read_text())[0])
    return page


@pytest.fixture
def serious_faults():
    """What axe-core finds on a page, as readable lines."""

    def find(page):
        return [
            f"{page.url}: {violation['id']} at {node['target']}"
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]

    return find
