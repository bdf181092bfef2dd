"""Many sessions at once. The loop is open: a late answer does not put the next event off.

Each session has a connection of its own. An event is lost if its request fails, if the server logs
an error, or if its answer comes after the second that the forwarder would wait.
"""

import random
from collections.abc import Iterator
from itertools import islice
from statistics import median

from benchmarks.speed import story
from benchmarks.speed.client import Invalid, play
from benchmarks.speed.report import Run, percentile, table
from benchmarks.speed.server import Server, databases, serving

SESSIONS = 500
SECONDS = 10
_PATIENCE_MS = 1000


def measure(run: Run) -> None:
    rows = [(database, *_on(run, new_url())) for database, new_url in databases(run)]
    times = ("Median, ms", "99th percentile, ms", "CPU per event, ms")
    table((f"{run.scaled(SESSIONS)} sessions", "Events", "Lost", *times, "Memory, MB"), *rows)


def _on(run: Run, url: str) -> tuple[object, ...]:
    keys, seconds = [f"load-{n}" for n in range(run.scaled(SESSIONS))], run.scaled(SECONDS)
    with serving(url) as server:
        with server.connect() as connection:
            for body in islice(story.events("probe"), story.EVENTS_PER_TURN):
                connection.post(body)
        server.check("probe")
        scripts = begin(server, keys, seconds)
        cpu = server.cpu_seconds()
        times = each_second(server, scripts)
        cpu = (server.cpu_seconds() - cpu) * 1000 / len(times)
        lost = len(keys) * seconds - in_time(times) + len(server.faults())
        memory = server.megabytes()
    return len(keys) * seconds, lost, median(times), percentile(times, 99), cpu, memory


def begin(server: Server, keys: list[str], seconds: int) -> list[Iterator[bytes]]:
    """Real sessions are not in step, so each is taken to its own place. Returns what follows."""
    chance, stories = random.Random(0), [story.events(key) for key in keys]
    with server.connect() as connection:
        for events in stories:
            for body in islice(events, 1 + chance.randrange(story.EVENTS_PER_TURN)):
                connection.post(body)
    return [iter([*islice(events, seconds)]) for events in stories]


def each_second(server: Server, scripts: list[Iterator[bytes]]) -> list[float]:
    chance = random.Random(0)
    with server.connections(len(scripts)) as connections:
        times = play(connections, scripts, [0.5 + chance.random() for _ in scripts])
    if not times:
        raise Invalid("Every request failed.")
    return times


def in_time(times: list[float]) -> int:
    return sum(each < _PATIENCE_MS for each in times)
