import pytest

from tests.profiles.api.conftest import (  # noqa: F401
    agent,
    at_once,
    define,
    make_caller,
    make_operator,
    operator,
    wait,
)
from tests.profiles.console.conftest import confirmer, editor, signed_in, viewer  # noqa: F401


@pytest.fixture(autouse=True)
def fixed_draws(settings):
    """The secret is the seed of every session's arm."""
    settings.SECRET_KEY = "the seed"
