import os

import pytest

from host_app.threads import Thread


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    """No test can reach a real model, or the developer's own server."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "CONDENSATE_")) and "_TEST_" not in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "home"))


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def serve():
    """Closes each server that it is given when the test ends."""
    servers = []
    yield lambda server: servers.append(server) or server
    for server in servers:
        server.close()


@pytest.fixture
def thread(tmp_path):
    (tmp_path / "project").mkdir()
    thread = Thread(agent="condensate", cwd=str(tmp_path / "project"), unattended=True, token="t")
    thread.write("brief.txt", "Do the task.")
    return thread
