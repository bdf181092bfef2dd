"""Many sessions at once. The loop is open: a late answer does not put the next event off.

Each session has a connection of its own. An error that the server logs counts as a failed request.
PostgreSQL has stock settings, with `fsync` on.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.speed import story
from benchmarks.speed.report import Run, percentile, table
from benchmarks.speed.server import Invalid, Server, serving

SESSIONS = 500
SECONDS = 10


def measure(run: Run) -> None:
    rows = [_on(run, "SQLite", "")]
    if run.postgres != "none":
        with postgres(run.postgres) as url:
            rows.append(_on(run, "PostgreSQL", url))
    title = f"{run.scaled(SESSIONS)} sessions"
    times = ("Median, ms", "99th percentile, ms", "CPU per event, ms")
    table((title, "Events", "Failed", *times, "Memory, MB"), *rows)


@contextmanager
def postgres(url: str) -> Iterator[str]:
    if url:
        yield url
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        import_module("tests.postgres").cluster(Path(folder)) as cluster,
    ):
        yield cluster.url


def _on(run: Run, database: str, url: str) -> tuple[object, ...]:
    chance = random.Random(0)
    stories = [story.events(f"load-{number}") for number in range(run.scaled(SESSIONS))]
    seconds = run.scaled(SECONDS)
    with serving(url) as server:
        with server.connect() as connection:
            for body in islice(story.events("probe"), story.EVENTS_PER_TURN):
                connection.post(body)
            server.check("probe")
            # Real sessions are not in step, so each starts at its own place in the turn.
            for events in stories:
                for body in islice(events, chance.randrange(story.EVENTS_PER_TURN)):
                    connection.post(body)
        scripts = [list(islice(events, seconds)) for events in stories]
        cpu_before, start = server.cpu_seconds(), time.perf_counter() + 1
        with ThreadPoolExecutor(len(scripts)) as pool:
            sent = [pool.submit(send, server, each, start + chance.random()) for each in scripts]
        times = [each for session in sent for each in session.result()]
        failed = len(scripts) * seconds - len(times) + len(server.errors())
        cpu = (server.cpu_seconds() - cpu_before) * 1000 / (len(scripts) * seconds)
        memory = server.peak_megabytes()
    if not times:
        raise Invalid(f"Every request failed on {database}.")
    slow = percentile(times, 99)
    run.at_most(f"Load on {database}: failed requests", failed, 0)
    if run.peer:
        run.at_most(f"Load on {database}: 99th percentile, ms", slow, run.peer)
    run.at_most(f"Load on {database}: server's memory, MB", memory, 250)
    return database, len(scripts) * seconds, failed, median(times), slow, cpu, memory


def send(server: Server, bodies: list[bytes], start: float) -> list[float]:
    """The milliseconds from when each event was due, for those that were answered."""
    times = []
    with server.connect() as connection:
        for second, body in enumerate(bodies):
            time.sleep(max(0, start + second - time.perf_counter()))
            try:
                connection.post(body)
            except (OSError, HTTPException, Invalid):
                connection.close()
            else:
                times.append((time.perf_counter() - start - second) * 1000)
    return times
