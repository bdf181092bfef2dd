"""Fixtures for the host inside the server. Each test has its own home and tmux server."""

import contextlib

import pytest

from host_app.terminal import tmux
from profiles_app.access import credentials
from tests import needs
from tests.host import asker


@pytest.fixture
def host_home(installation, monkeypatch):
    needs.program("tmux")
    asker.configure(installation.home)
    monkeypatch.setenv("CONDENSATE_HOME", str(installation.home))
    monkeypatch.setenv("ROOST_CONFIG_DIR", str(installation.home))
    installation.env["ROOST_CONFIG_DIR"] = str(installation.home)
    yield installation.home
    with contextlib.suppress(tmux.Gone):
        tmux.run("kill-server")


@pytest.fixture
def own_server(host_home, db, settings):
    """The test client's server, as `condensate serve` would have set it up."""
    settings.CONDENSATE_SHARED = ""
    (host_home / "token").write_text(credentials.create_token("local"))
    # The stand-in sends nothing here; without the file it would mean the user's own server.
    (host_home / "url").write_text("http://testserver")
