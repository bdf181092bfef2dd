import pytest

from tests import needs
from tests.e2e.rig import Agent, condensate_server

BUGGY = "def add(a, b):\n    return a - b\n"
ITS_TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with condensate_server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def stopped_server(tmp_path_factory):
    with condensate_server(tmp_path_factory.mktemp("stopped")) as server:
        pass
    # Hooks start no server in the place of one that others used.
    (server.home / "server.lock").write_text('{"is_shared": true}')
    return server


@pytest.fixture(scope="session", params=["claude", "codex", "copilot", "gemini"])
def engine(request):
    return request.param, needs.engine(request.param)


@pytest.fixture
def agent(engine, tmp_path):
    """An agent that is not yet connected, in a project with one bug and a test that shows it."""
    agent = Agent(*engine, tmp_path.resolve())
    (agent.project / "calc.py").write_text(BUGGY)
    (agent.project / "test_calc.py").write_text(ITS_TEST)
    return agent


@pytest.fixture
def key(request):
    """A session name that no other test on the shared server uses."""
    return "".join(letter if letter.isalnum() else "-" for letter in request.node.name)
