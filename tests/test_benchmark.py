import subprocess
import sys
from itertools import islice

import pytest

from benchmarks.speed import story
from benchmarks.speed.client import Invalid, play
from benchmarks.speed.report import percentile
from benchmarks.speed.server import ROOT, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The benchmark reads /proc.")


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


@pytest.mark.process
def test_a_tiny_run_reports_on_every_part():
    words = ["-m", "benchmarks.speed", "--scale=0.01", "--no-peers", "--no-postgres"]
    result = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    # The load and the isolation each send their events, and lose none.
    assert "| SQLite | 5 | 0 |" in result.stdout
    assert "| SQLite | 1 | 0 |" in result.stdout
    for row in ("Empty view", "Forwarder", "SQLite, this checkout", "Event 100 against", "A reply"):
        assert f"\n| {row}" in result.stdout


def test_events_that_earned_nothing_give_no_figure(server):
    with server.connect() as connection:
        connection.post(story.event("idle", "UserPromptSubmit", prompt="Hello."))
    with pytest.raises(Invalid, match="earned no note"):
        server.check("idle")


def test_a_switched_off_session_keeps_its_connection(server):
    with server.connect() as connection:
        connection.headers["X-Condensate-Off"] = "1"
        for body in islice(story.events("off"), 5):
            connection.post(body + b" " * 5_000_000)
        with pytest.raises(Invalid, match="404"):
            connection.get("/api/sessions/off")


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        pytest.param("Host", "other.example", "400", id="foreign-host"),
        pytest.param("Authorization", "Bearer stale", "401", id="stale-token"),
    ],
)
def test_the_short_dispatch_keeps_the_checks(server, header, value, status):
    with server.connect() as connection, pytest.raises(Invalid, match=f"answered {status}"):
        connection.headers[header] = value
        connection.post(b"")


@pytest.mark.parametrize(("percent", "value"), [(50, 100), (99, 198), (100, 200)])
def test_a_percentile_is_the_nearest_rank(percent, value):
    assert percentile(range(200, 0, -1), percent) == value


def test_a_failed_request_is_not_timed(server):
    with server.connections(2) as connections:
        scripts = [islice(story.events("good"), 3), iter([b"{", b"{"])]
        assert len(play(connections, scripts)) == 3
