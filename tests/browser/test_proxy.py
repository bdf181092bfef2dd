"""The console behind nginx, set up as docs/operations.md says."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import needs
from tests.browser.test_sign_in import PASSWORD, waiting_change
from tests.site.faults.load import until

MANUAL = Path(__file__).parents[2] / "docs/operations.md"
KEPT_IN_THE_FOLDER = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def front(installation, tmp_path):
    nginx, pem = needs.program("nginx"), tmp_path / "proxy.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=proxy"]
    subprocess.run([needs.program("openssl"), *request, "-keyout", pem, "-out", pem], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}"
    server = installation.serve(CONDENSATE_PUBLIC_URL=url)
    site = re.search(r"```nginx(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    site = site.replace(":8765", f":{server.port}").replace("443", f"127.0.0.1:{port}")
    site = re.sub(r"/etc/ssl/condensate\.\w+", str(pem), site)
    folders = "".join(f"{name}_temp_path {name};" for name in KEPT_IN_THE_FOLDER)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log access.log; {folders} {site} }}"
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None
            yield url
        finally:
            process.terminate()


def test_an_operator_signs_in_both_ways_and_posts_forms(front, installation, browser, tmp_path):
    page = browser.new_context(ignore_https_errors=True).new_page()
    link = re.search(r"https://\S+/login/(\S+)", installation.log.read_text())
    page.goto(link[0])
    expect(page).to_have_url(f"{front}/admin/")
    page.goto(f"{front}/admin/password_change/")
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("New password again").fill(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")

    page.context.clear_cookies()
    page.goto(change := waiting_change(installation))
    page.get_by_label("Name").fill("operator")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(change)
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    assert installation.call("/api/sessions/s")[1]["profile"] == "build"
    assert page.url.startswith(front)
    assert {cookie["secure"] for cookie in page.context.cookies()} == {True}
    logged = (tmp_path / "access.log").read_text()
    assert "POST /admin/login/" in logged
    assert link[1].strip("/") not in logged
