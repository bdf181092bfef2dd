"""With a locked database or a full disk the agent goes on, and service resumes unaided."""

import os
import resource
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from profiles_app import credentials, storage
from tests import needs
from tests.api.events import EDIT, prompt, stop
from tests.faults.load import until


@contextmanager
def locked(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as other:
            other.execute("BEGIN IMMEDIATE")
            yield
    else:
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE profiles_app_caller, profiles_app_session")
            yield


def send(server, event, key="s"):
    return server.call("/hooks/condensate", event | {"session_id": key})


def start_task(server):
    send(server, prompt("profile: bugfix\nFix it."))
    send(server, EDIT)
    return server


def assert_out_of_order(server, fault):
    # The fault lasts until these return, so a server that waited it out would never answer.
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda _: send(server, stop()), range(200)))
    assert answers == [(200, {})] * 200
    until(lambda: server.call("/healthz")[0] == 503)
    assert server.call("/healthz")[1]["database"] == fault


def assert_resumed(server):
    until(lambda: server.call("/healthz")[0] == 200)
    rows = server.call("/api/sessions/s/interventions")[1]["results"]
    assert [row for row in rows if row["kind"] == "send-back"] == []
    assert send(server, stop())[1]["decision"] == "block"


def test_a_locked_database(install, database_url):
    server = start_task(install("server", database_url).serve())
    with locked(database_url):
        assert_out_of_order(server, "locked")
    assert_resumed(server)


def test_a_locked_session_holds_up_no_other(install, cluster):
    url = cluster.new_database()
    server = start_task(install("server", url).serve())
    with psycopg.connect(url) as other:
        other.execute("SELECT FROM profiles_app_session FOR UPDATE")
        assert send(server, stop()) == (200, {})
        assert send(server, prompt("profile: bugfix\nFix it."), "other")[1] != {}
    assert_resumed(server)


@pytest.fixture
def small_disk(tmp_path):
    """None where mounting is not allowed."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = [needs.program("mount"), "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    yield
    (disk / "filler").unlink()


@contextmanager
def files_cannot_grow(server):
    if not hasattr(resource, "prlimit"):
        needs.missing("neither mount nor prlimit can stand for a full disk here")
    pid = server.process.pid
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    for worker in workers:
        resource.prlimit(int(worker), resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    for worker in workers:
        resource.prlimit(int(worker), resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_a_full_disk(install, small_disk):
    server = install("server", f"sqlite:///{small_disk}/db" if small_disk else "")
    start_task(server.serve())
    with filled(small_disk) if small_disk else files_cannot_grow(server):
        assert_out_of_order(server, "full" if small_disk else "unwritable")
    assert_resumed(server)


@pytest.mark.parametrize(
    ("path", "accept", "content_type"),
    [
        pytest.param("/api/set_mode", "*/*", "application/json", id="API"),
        pytest.param("/admin/profiles_app/caller/add/", "text/html", "text/plain", id="console"),
    ],
)
def test_a_write_is_told_the_cause(
    transactional_db, admin_client, monkeypatch, path, accept, content_type
):
    headers = {"Authorization": f"Bearer {credentials.create_token('team')}", "Accept": accept}
    monkeypatch.setattr(storage, "LOCK_WAIT_MS", 50)
    monkeypatch.setattr(storage, "_last_seen", storage._last_seen.copy())
    url = os.environ.get("CONDENSATE_TEST_DATABASE_URL", "sqlite:///").rpartition("/")[0]
    with locked(f"{url}/{connection.settings_dict['NAME']}"):
        body = {"session": "s", "profile": "review"}
        answer = admin_client.post(path, body, "application/json", headers=headers)
    assert answer.status_code == 503
    assert answer["Content-Type"].startswith(content_type)
    assert "The database is locked" in answer.text
