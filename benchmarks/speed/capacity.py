"""The most events a second: 32 sessions, each sending its next event as soon as it is answered.

A round lasts 2 s on new connections, and the checkouts take turns, so noise falls on both alike.
"""

import time
from contextlib import ExitStack
from itertools import islice, takewhile
from statistics import median

from benchmarks.speed import story
from benchmarks.speed.client import Invalid, play
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Server, databases, serving

SESSIONS = 32
ROUNDS, SECONDS = 7, 2
_MOST_TURNS = 10


def measure(run: Run) -> None:
    rows = []
    for database, new_url in databases(run):
        with ExitStack() as stack:
            servers = {
                name: stack.enter_context(serving(new_url(), checkout))
                for name, checkout in run.checkouts.items()
            }
            # The first round opens the connections to the database.
            _, *rounds = (
                [_round(server, number, run) for server in servers.values()]
                for number in range(1 + run.scaled(ROUNDS))
            )
            for server in servers.values():
                server.check("0-0")
        for name, figures in zip(servers, zip(*rounds, strict=True), strict=True):
            rates, costs = zip(*figures, strict=True)
            spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
            rows.append((f"{database}, {name}", round(median(rates)), spread, median(costs)))
    table(("Capacity", "Events a second", "Range", "Server's CPU per event, ms"), *rows)


def _round(server: Server, number: int, run: Run) -> tuple[float, float]:
    sessions, length = run.scaled(SESSIONS), run.scaled(_MOST_TURNS) * story.EVENTS_PER_TURN
    events = [list(islice(story.events(f"{number}-{n}"), length)) for n in range(sessions)]
    with server.connections(sessions) as connections:
        cpu, start = server.cpu_seconds(), time.perf_counter()
        scripts = [
            takewhile(lambda _: time.perf_counter() < start + SECONDS, one) for one in events
        ]
        answered = len(play(connections, scripts))
        seconds, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu
    if any(next(script, None) for script in scripts) or server.faults():
        raise Invalid("A request failed at full speed.")
    return answered / seconds, cpu * 1000 / answered
