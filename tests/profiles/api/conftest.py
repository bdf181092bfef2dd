import base64
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from urllib.parse import quote

import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client
from django.utils import timezone

from guidance_core import documents
from profiles_app.access import credentials
from profiles_app.services import catalog


class Api:
    def __init__(self, authorization):
        self.authorization = authorization

    def get(self, path):
        return Client().get(path, headers={"Authorization": self.authorization})

    def post(self, path, body="", headers=()):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {"Authorization": self.authorization, **dict(headers)}
        return Client().post(path, body, "application/json", headers=headers)

    def send(self, *events, key="s", headers=()):
        """Send events in order, and return the last one's answer."""
        for event in events:
            answer = self.post("/hooks/condensate", event | {"session_id": key}, headers)
            assert answer.status_code == 200, answer.content
        return answer.json()

    def set_mode(self, profile, key="s", **more):
        return self.post("/api/set_mode", {"session": key, "profile": profile, **more}).json()

    def session(self, key="s"):
        return self.get(f"/api/sessions/{quote(key)}").json()

    def rows(self, key="s"):
        return self.get(f"/api/sessions/{quote(key)}/interventions").json()["results"]


@pytest.fixture
def make_caller(db):
    return lambda name: Api(f"Bearer {credentials.create_token(name)}")


@pytest.fixture
def agent(make_caller):
    return make_caller("team")


@pytest.fixture
def make_operator(db):
    def make(name, *rights):
        user = User.objects.create_user(name, password="secret", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=rights))
        return Api("Basic " + base64.b64encode(f"{name}:secret".encode()).decode())

    return make


@pytest.fixture
def operator(make_operator):
    return make_operator("admin", *Permission.objects.values_list("codename", flat=True))


@pytest.fixture
def define(db):
    return lambda id, **fields: catalog.save(documents.parse({"id": id, **fields}))


@pytest.fixture
def wait(monkeypatch):
    def wait(**span):
        later = timezone.now() + timedelta(**span)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return wait


@pytest.fixture
def at_once(transactional_db):
    def at_once(count, action):
        barrier = Barrier(count)

        def run(number):
            barrier.wait()
            try:
                return action(number)
            finally:
                connection.close()

        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(run, range(count)))

    return at_once
