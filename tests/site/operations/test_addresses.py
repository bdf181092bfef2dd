import pytest

from guidance_core import client
from guidance_core.lib import home
from guidance_site.config.database import SQLITE
from guidance_site.config.sharing import why_shared


@pytest.mark.parametrize(
    ("host", "is_own", "skips_proxy"),
    [
        pytest.param("127.0.0.2", True, True, id="ipv4"),
        pytest.param("[::1]", True, True, id="ipv6"),
        pytest.param("LocalHost", True, True, id="name"),
        pytest.param("team.localhost", False, True, id="name-that-a-resolver-decides"),
        pytest.param(".localhost", False, True, id="pattern"),
        pytest.param("localhost.invalid", False, False, id="look-alike"),
        pytest.param("0.0.0.0", False, False, id="every-address"),
    ],
)
def test_a_doubtful_host_is_shared_and_gets_no_proxy(host, is_own, skips_proxy):
    assert (why_shared(host, [], SQLITE) == "") is is_own
    assert (why_shared("127.0.0.1", [host], SQLITE) == "") is is_own
    assert client._skips_proxy(f"http://{host}:8765") is skips_proxy


@pytest.mark.parametrize(
    "url",
    [
        pytest.param("127.0.0.1:8765", id="no-scheme"),
        pytest.param("http://[::1", id="open-bracket"),
        pytest.param("http://localhost:0", id="port-zero"),
        pytest.param("http://localhost/a b", id="space"),
        pytest.param("http://localhost/é", id="not-ascii"),
        pytest.param("http://a..invalid", id="empty-label"),
    ],
)
def test_an_address_that_cannot_be_used_names_the_setting(url):
    with pytest.raises(client.ClientError, match="CONDENSATE_URL"):
        client.check_url(url)


def test_a_home_that_is_a_file_holds_no_address_and_no_token(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("CONDENSATE_URL", " ")
    assert (home.server_url(), home.saved_token()) == ("http://127.0.0.1:8765", "")
