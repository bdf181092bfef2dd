"""Every answer that an agent got has its row, and no bound is exceeded, whatever dies."""

import random
import socket
import time

import pytest

from tests.faults.load import under_load, until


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


def test_one_server_is_killed_51_times(install):
    server, chance = install("only"), random.Random(0)
    server.killable = True
    with under_load(server.serve()) as load:
        for _ in range(51):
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
