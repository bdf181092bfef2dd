"""One event at a time. Every contender runs in each round, so noise falls on all alike.

In a round, a new session's events go to the empty view and to the hook on one connection, and then
each process runs twice. The peers' lowest median is the mark for this part and for `load`.

By a profile of one event in process, the judge and the three statements take about a fifth each,
Django and DRF a quarter, and loading and saving the state a tenth.
"""

from collections import defaultdict
from itertools import islice
from statistics import median

from benchmarks.speed import commands, story
from benchmarks.speed.report import Run, percentile, table
from benchmarks.speed.server import serving

ROUNDS = 20
TURNS_PER_SESSION = 8
PROCESSES_PER_ROUND = 2
HOOK = "HTTP hook"
ROUTES = {"Empty view": "/empty", HOOK: "/hooks/claude"}


def measure(run: Run) -> None:
    times: dict[str, list[float]] = defaultdict(list)
    with serving() as server, server.connect() as connection:
        first = connection.post(next(story.events("first")))
        peers = commands.peers(server.folder / "peers") if run.has_peers else {}
        processes = commands.forwarders(server) | peers
        for command in processes.values():
            command.time()  # The first run may fill a cache.
        for number in range(run.scaled(ROUNDS)):
            session = f"session-{number}"
            bodies = list(islice(story.events(session), TURNS_PER_SESSION * story.EVENTS_PER_TURN))
            for name, route in ROUTES.items():
                times[name] += [connection.post(body, route) for body in bodies]
            for name, command in [*processes.items()] * PROCESSES_PER_ROUND:
                times[name].append(command.time())
        server.check(session)
    table(
        ("One event", "Runs", "Median, ms", "99th percentile, ms"),
        *((name, len(each), median(each), percentile(each, 99)) for name, each in times.items()),
        ("HTTP hook, a new server's first event", 1, first, ""),
    )
    if peers:
        run.peer = min(median(times[name]) for name in peers)
        run.at_least(f"{HOOK}: times below the faster peer", run.peer / median(times[HOOK]), 25)
    for name in (name for name in times if name.startswith("Forwarder")):
        ratio = median(times[name]) / median(times[commands.BARE_START])
        run.at_most(f"{name}: times a bare start of Python", ratio, 1.5)
    spread = percentile(times[HOOK], 99) / median(times[HOOK])
    run.at_most(f"{HOOK}: 99th percentile over median", spread, 3)
