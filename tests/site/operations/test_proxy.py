import http.client
import json
import re
import ssl
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from django.core.exceptions import ImproperlyConfigured

from guidance_site.config import environment
from guidance_site.web import proxy
from tests import needs
from tests.profiles.api.events import RED, prompt

PUBLIC = "https://guide.invalid"


def plain(port, method, path, body=None, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, body, dict(headers))
    answer = connection.getresponse()
    content = answer.read()
    connection.close()
    return answer, content


@pytest.fixture
def front(installation, tmp_path):
    """A proxy that ends TLS and, as nginx does unless told, puts its upstream in Host."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            headers |= {"X-Forwarded-Proto": "https", "X-Forwarded-For": self.client_address[0]}
            answer, content = plain(installation.port, self.command, self.path, body, headers)
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = relay

    pem = tmp_path / "proxy.pem"
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [needs.program("openssl"), *request.split(), "-keyout", pem, "-out", pem],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}", ssl.create_default_context(cafile=pem)
        server.shutdown()


def test_an_operator_signs_in_and_confirms_through_a_tls_proxy(installation, front):
    url, trust = front
    server = installation.serve(CONDENSATE_PUBLIC_URL=url)
    for event in (prompt("profile: bugfix"), RED):
        assert server.call("/hooks/condensate", event | {"session_id": "s"})[0] == 200
    change = server.call("/api/set_mode", {"session": "s", "profile": "build"})[1]
    assert change["url"].startswith(f"{url}/admin/")

    cookies = urllib.request.HTTPCookieProcessor()
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust), cookies
    )
    with browser.open(re.search(r"https://\S+/login/\S+", server.log.read_text())[0]) as page:
        assert page.url == f"{url}/admin/"
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert {cookie.secure for cookie in cookies.cookiejar} == {True}
    with browser.open(f"{url}/api/profiles?{urlencode({'limit': 1})}") as page:
        assert json.load(page)["next"].startswith(f"{url}/api/profiles")
    csrf = next(cookie.value for cookie in cookies.cookiejar if cookie.name == "condensate_csrf")
    confirm = urllib.request.Request(
        f"{url}/api/pending/{change['id']}/confirm",
        b"{}",
        {"X-CSRFToken": csrf, "Origin": url, "Content-Type": "application/json"},
    )
    browser.open(confirm).close()
    assert server.call("/api/sessions/s")[1]["profile"] == "build"

    answer, _ = plain(server.port, "GET", "/admin/")
    assert (answer.status, answer.headers["Location"]) == (301, f"{url}/admin/")
    assert server.call("/healthz", headers={"Host": "pod.invalid"})[0] == 200
    assert server.call("/metrics")[0] == 200


def test_djangos_deployment_check_finds_nothing(installation):
    manage = Path(__file__).parents[3] / "manage.py"
    settings = {"CONDENSATE_PUBLIC_URL": PUBLIC, "DJANGO_SETTINGS_MODULE": "guidance_site.settings"}
    output = subprocess.check_output(
        [sys.executable, manage, "check", "--deploy"], env=installation.env | settings, text=True
    )
    assert "no issues (0 silenced)" in output


@pytest.mark.parametrize(
    ("header", "address"),
    [
        pytest.param("192.0.2.7", "192.0.2.7", id="one-hop"),
        pytest.param("192.0.2.1, 192.0.2.7", "192.0.2.7", id="client-wrote-the-first"),
        pytest.param("2001:db8::7", "2001:db8::7", id="ipv6"),
        pytest.param("unknown", "127.0.0.1", id="no-address"),
    ],
)
def test_the_clients_address_is_the_one_that_the_proxy_added(rf, settings, header, address):
    settings.CONDENSATE_PUBLIC_URL = PUBLIC
    see = proxy.forwarded(lambda request: request.META["REMOTE_ADDR"])
    assert see(rf.get("/admin/", headers={"X-Forwarded-For": header})) == address


def test_with_no_proxy_forwarded_headers_count_for_nothing(client, db):
    headers = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    request = client.get("/admin/login/", headers=headers).wsgi_request
    assert (request.META["REMOTE_ADDR"], request.is_secure()) == ("127.0.0.1", False)


@pytest.mark.parametrize(
    ("url", "host", "origin"),
    [
        pytest.param("https://Guide.invalid:443/", "guide.invalid", PUBLIC, id="as-browsers-say"),
        pytest.param(f"{PUBLIC}:8443", "guide.invalid", f"{PUBLIC}:8443", id="port"),
        pytest.param("https://[2001:db8::1]", "[2001:db8::1]", "https://[2001:db8::1]", id="ipv6"),
    ],
)
def test_the_public_url_is_allowed_and_trusted(monkeypatch, url, host, origin):
    monkeypatch.setenv("CONDENSATE_PUBLIC_URL", url)
    assert (environment.allowed_hosts()[-1], environment.https_origins()) == (host, [origin])


@pytest.mark.parametrize(
    "url",
    [
        pytest.param("http://guide.invalid", id="no-tls"),
        pytest.param(f"{PUBLIC}/condensate", id="path"),
        pytest.param(f"{PUBLIC}:99999", id="port"),
        pytest.param("https://me:hush@guide.invalid", id="password"),
    ],
)
def test_a_bad_public_url_is_refused(monkeypatch, url):
    monkeypatch.setenv("CONDENSATE_PUBLIC_URL", url)
    with pytest.raises(ImproperlyConfigured, match="CONDENSATE_PUBLIC_URL is not understood"):
        environment.public_url()
