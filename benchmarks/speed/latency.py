"""One event at a time. Every contender runs in each round, so noise falls on all alike.

In a round, a new session's events go to the empty view and to the hook on one connection, and then
each process runs twice.
"""

from collections import defaultdict
from contextlib import ExitStack
from itertools import islice, product
from statistics import median

from benchmarks.speed import commands, story
from benchmarks.speed.client import HOOK
from benchmarks.speed.report import Run, percentile, table
from benchmarks.speed.server import serving

ROUNDS = 20
TURNS_PER_SESSION = 8
PROCESSES_PER_ROUND = 2
ROUTES = {"Empty view": "/empty", "HTTP hook": HOOK}


def measure(run: Run) -> None:
    times: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(serving("", checkout))
            for name, checkout in run.checkouts.items()
        }
        ours = next(iter(servers.values()))
        peers = commands.peers(ours.folder / "peers") if run.has_peers else {}
        processes = commands.forwarders(ours) | peers
        for command in processes.values():
            command.time()  # The first run may fill a cache.
        for number in range(run.scaled(ROUNDS)):
            session = f"session-{number}"
            bodies = list(islice(story.events(session), TURNS_PER_SESSION * story.EVENTS_PER_TURN))
            for (view, route), (name, server) in product(ROUTES.items(), servers.items()):
                with server.connect() as connection:
                    times[f"{view}, {name}"] += [connection.post(body, route) for body in bodies]
            for name, command in [*processes.items()] * PROCESSES_PER_ROUND:
                times[name].append(command.time())
        for server in servers.values():
            server.check(session)
    hook = median(times["HTTP hook, this checkout"])
    rows = (
        (name, len(each), median(each), percentile(each, 99), median(each) / hook)
        for name, each in times.items()
    )
    table(("One event", "Runs", "Median, ms", "99th percentile, ms", "In HTTP hooks"), *rows)
