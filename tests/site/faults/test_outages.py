"""With a locked database or a full disk the agent goes on, and service resumes unaided."""

import itertools
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from profiles_app.access import credentials
from profiles_app.db import storage
from tests import needs, postgres
from tests.profiles.api.events import EDIT, prompt, stop
from tests.site.faults.load import send, until
from tests.site.faults.test_isolation import begin, send_backs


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
    assert send(server, stop()) == (200, {})
    send(server, prompt("Go on."))
    assert send(server, stop())[1]["decision"] == "block"


def test_a_locked_database(install, database_url):
    server = start_task(install("server", database_url).serve())
    with locked(database_url):
        assert_out_of_order(server, "locked")
    assert_resumed(server)


def test_a_frozen_postgresql(install, cluster):
    needs.program("ps")
    server = start_task(install("server", cluster.new_database()).serve())
    with cluster.frozen():
        assert_out_of_order(server, "unreachable")
        assert server.call("/api/sessions/s")[0] == 503
    assert "PostgreSQL does not answer" in server.log.read_text()
    assert_resumed(server)


def test_a_slow_query_is_not_taken_for_a_frozen_postgresql(install, cluster):
    url = cluster.new_database()
    server = start_task(install("server", url).serve())
    for event in (prompt("profile: bugfix"), EDIT):
        send(server, event, "patient")
    with psycopg.connect(url, autocommit=True) as other:
        other.execute("""
            CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_sleep(1.5); RETURN NULL; END';
            CREATE TRIGGER dawdle AFTER INSERT ON ledger_app_intervention EXECUTE FUNCTION dawdle()
        """)
    assert send(server, stop(), "patient")[1]["decision"] == "block"

    # And a client that leaves while its rows are being written is not counted as told.
    body = json.dumps(stop() | {"session_id": "s"}).encode()
    with (
        begin(server, "/hooks/condensate", len(body), body),
        psycopg.connect(url, autocommit=True) as other,
    ):
        until(
            lambda: other.execute(
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            ).fetchone()
        )
    until(lambda: send_backs(server))
    assert send_backs(server) == ["undeliverable"]


@pytest.mark.parametrize("lost", ["*", "", "-wal", "-shm"])
def test_deleted_sqlite_files(install, lost):
    server = start_task(install("server", "").serve())
    files = list(server.home.glob(f"condensate.sqlite3{lost}"))
    for file in files:
        file.unlink()
    assert server.call("/api/set_mode", {"session": "new", "profile": "review"})[0] == 503
    assert_out_of_order(server, "gone")
    status, answer = server.call("/api/sessions/s")
    assert (status, "start it again" in answer["error"]) == (503, True)
    assert server.log.read_text().count("Nothing is recorded until a restart") == 1
    assert not any(file.exists() for file in files)


def test_an_idle_server_notices_a_replaced_file_and_its_return(install):
    server = start_task(install("server", "").serve())
    file = server.home / "condensate.sqlite3"
    shutil.copy(aside := file.rename(server.home / "aside"), file)
    until(lambda: "deleted or replaced" in server.log.read_text())
    assert_out_of_order(server, "gone")
    aside.replace(file)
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
def small_disk():
    """None where mounting is not allowed. Outside tmp_path, which PostgreSQL cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        mount = [needs.program("mount"), "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
        if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        yield Path(folder)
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
        pytest.skip("neither mount nor prlimit can stand for a full disk here")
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


@contextmanager
def refusing_as_full(url):
    """PostgreSQL's own error for a full disk, where no small disk can be mounted."""
    with psycopg.connect(url, autocommit=True) as other:
        other.execute("""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER refuse BEFORE INSERT ON ledger_app_intervention EXECUTE FUNCTION refuse()
        """)
        yield
        other.execute("DROP FUNCTION refuse CASCADE")


def test_a_full_disk_under_postgresql(small_disk, tmp_path, install):
    needs.postgresql()
    with postgres.cluster(tmp_path) as cluster:
        url = cluster.new_database()
        if small_disk:
            shutil.chown(small_disk, cluster.user)
            with psycopg.connect(cluster.url, autocommit=True) as other:
                other.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
                other.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET TABLESPACE small")
        server = start_task(install("server", url).serve())
        keys = (f"new-{number}" for number in itertools.count())
        brief = prompt("profile: bugfix\nFix it.")
        with filled(small_disk) if small_disk else refusing_as_full(url):
            # Events are judged for as long as their rows fit in the pages that exist.
            until(lambda: send(server, brief, next(keys)) == (200, {}))
            status, health = server.call("/healthz")
            assert (status, health["database"]) == (503, "full")
        until(lambda: server.call("/healthz")[0] == 200)
        assert send(server, stop())[1]["decision"] == "block"


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_no_event_is_lost_to_a_connection_that_postgresql_has_ended(install, cluster, mode):
    server = install("server", cluster.new_database()).serve()

    def guided(key):
        return send(server, prompt("profile: bugfix\nFix it."), key)[1] != {}

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(guided, [f"before-{number}" for number in range(16)]))
        cluster.restart(mode)
        assert all(pool.map(guided, [f"after-{number}" for number in range(16)]))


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
    monkeypatch.setattr(storage, "_last_seen", {})
    url = os.environ.get("CONDENSATE_TEST_DATABASE_URL", "sqlite:///").rpartition("/")[0]
    with locked(f"{url}/{connection.settings_dict['NAME']}"):
        body = {"session": "s", "profile": "review"}
        if accept == "text/html":
            # PostgreSQL locks single tables, and only a form with a name gets as far as them.
            answer = admin_client.post(path, {"name": "another"}, headers=headers)
        else:
            answer = admin_client.post(path, body, "application/json", headers=headers)
    assert answer.status_code == 503
    assert answer["Content-Type"].startswith(content_type)
    assert "The database is locked" in answer.text
