"""Signed-in clients with one role each, and the API's fixtures to fill the pages with."""

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from tests.profiles.api.conftest import agent, at_once, define, make_caller, wait  # noqa: F401


@pytest.fixture
def signed_in(db):
    """A client whose `user` is in the named groups, and has the password "secret"."""

    def sign_in(name, *groups):
        client = Client()
        client.user = User.objects.create_user(name, password="secret", is_staff=True)
        client.user.groups.set(Group.objects.get(name=group) for group in groups)
        client.force_login(client.user)
        return client

    return sign_in


@pytest.fixture
def viewer(signed_in):
    return signed_in("viewer", "Viewers")


@pytest.fixture
def confirmer(signed_in):
    return signed_in("confirmer", "Confirmers")


@pytest.fixture
def editor(signed_in):
    return signed_in("editor", "Editors")
