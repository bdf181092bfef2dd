import pytest

from tests.server import Installation


@pytest.fixture
def installation(tmp_path):
    """The real command, with a home of its own. Servers that it started are stopped afterwards."""
    installation = Installation(tmp_path)
    yield installation
    installation.stop()
