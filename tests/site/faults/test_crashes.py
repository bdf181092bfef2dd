"""Every answer that an agent got has its row, and no bound is exceeded, whatever dies."""

import os
import random
import socket
import time

import psycopg
import pytest

from tests import needs, postgres
from tests.profiles.api.events import EDIT, prompt, stop
from tests.site.faults.load import send, under_load, until

# `bin/soak` raises it.
KILLS = int(os.environ.get("CONDENSATE_TEST_KILLS", 3))


def kill_and_restart(server):
    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port))

    server.kill()
    until(is_closed)
    server.serve(server.port)


@pytest.fixture
def pair(install, cluster):
    """Two servers with homes of their own, behind one database."""
    url = cluster.new_database()
    first = install("first", url, CONDENSATE_SECRET_KEY="shared")
    second = install("second", url, CONDENSATE_SECRET_KEY="shared")
    first.killable = second.killable = True
    first.serve()
    second.home.mkdir()
    (second.home / "token").write_text(first.token)
    return first, second.serve()


def test_one_server_is_killed_again_and_again(install):
    server, chance = install("only"), random.Random(0)
    server.killable = True
    with under_load(server.serve()) as load:
        for _ in range(KILLS):
            time.sleep(chance.uniform(0, 0.05))
            kill_and_restart(server)
            load.wait_for_guidance()


def test_two_servers_share_each_session_and_are_killed_in_turn(pair):
    with under_load(*pair) as load:
        for server in pair * 2:
            kill_and_restart(server)
            load.wait_for_guidance()


def test_postgresql_restarts_and_crashes_under_two_servers(pair, cluster):
    with under_load(*pair) as load:
        for mode in ("fast", "immediate"):
            cluster.stop(mode)
            try:
                health = [server.call("/healthz") for server in pair]
            finally:
                cluster.start()
            assert {(status, body["database"]) for status, body in health} == {(503, "unreachable")}
            load.wait_for_guidance()


def test_only_an_event_that_writes_a_row_waits_for_the_disk(install, cluster):
    url = cluster.new_database()
    server = install("server", url).serve()
    with psycopg.connect(url, autocommit=True) as other:
        other.execute("""
            CREATE TABLE commits (id xid8 PRIMARY KEY, waits text);
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO commits
                VALUES (pg_current_xact_id(), current_setting('synchronous_commit'))
                ON CONFLICT DO NOTHING;
                RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER note AFTER UPDATE ON profiles_app_session
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()
        """)
        for event in (prompt("profile: bugfix\nFix it."), *[EDIT] * 8, stop()):
            send(server, event)
        waits = [row[0] for row in other.execute("SELECT waits FROM commits ORDER BY id")]
    # The prompt makes the session, and then has a row for its assignment and one for its note.
    assert waits == ["on", "on", "on", *["off"] * 8, "on"]


def test_a_send_back_and_all_before_it_outlive_a_crash_of_postgresql(install, tmp_path):
    needs.postgresql()
    # With the log's own writer held back, nothing reaches the disk by luck.
    with postgres.cluster(tmp_path, wal_writer_delay="10s") as sleepy:
        server = install("server", sleepy.new_database()).serve()
        send(server, prompt("profile: bugfix\nFix it."))
        send(server, EDIT)
        reason = send(server, stop())[1]["reason"]
        before = server.call("/api/sessions/s")
        sleepy.restart("immediate")
        assert server.call("/api/sessions/s") == before
        assert server.call("/api/sessions/s/interventions")[1]["results"][-1]["text"] == reason
        assert send(server, stop()) == (200, {})
