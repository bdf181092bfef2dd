import gc
import signal

import pytest

from profiles_app.db import storage
from tests import needs, postgres
from tests.server import Installation

pytest_plugins = ["tests.lanes"]


def pytest_configure():
    # Under nohup or `&` these are ignored, and every child would inherit that. A handler is not.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_finish():
    # Else every full collection of garbage walks Django, SciPy and thousands of tests.
    gc.freeze()


@pytest.fixture
def installation(tmp_path):
    """The real command, with a home and a migrated database. Its servers are stopped afterwards."""
    installation = Installation(tmp_path)
    yield installation
    installation.stop()


@pytest.fixture
def install(tmp_path):
    """Makes installations by name, each on a database's URL or else on an empty SQLite."""
    made = []

    def install(name, database="", **env):
        made.append(Installation(tmp_path / name, database))
        made[-1].env |= env
        return made[-1]

    yield install
    for installation in made:
        installation.stop()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A PostgreSQL that a test may restart."""
    needs.postgresql()
    with postgres.cluster(tmp_path_factory.mktemp("postgres")) as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/named.sqlite3"
    return request.getfixturevalue("cluster").new_database()


@pytest.fixture(autouse=True)
def _patient_requests(monkeypatch):
    """In the tests' own process, a busy machine must not pass for a locked database."""
    monkeypatch.setattr(storage, "LOCK_WAIT_MS", 20_000)
