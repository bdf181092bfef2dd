"""Whether an event costs more late in a session, or beside a large ledger.

Events 5 to 15 of new sessions are timed against the same events of an old session. Then the same
turns go to two servers, one of which has the large ledger.
"""

import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from statistics import mean, median

from benchmarks.speed import story
from benchmarks.speed.client import Connection
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Server, serving

ROUNDS = 40
LATE_EVENT = 10_000
LEDGER_ROWS = 1_000_000
AROUND_THE_TENTH = slice(4, 15)

_chance = random.Random(0)

_LEDGER = "ledger_app_intervention"
_FILL = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
    INSERT INTO {_LEDGER}
        (time, caller, session, engine, profile, hook_event, signal, kind, outcome, reason, text)
    SELECT datetime('now', -n || ' seconds'), 'local', 'past-' || (n / 20), 'claude', 'bugfix',
        'PostToolUse', 'masked_exit', 'note', 'emitted', '', 'The pipe hid the exit status.'
    FROM numbers
"""


def measure(run: Run) -> None:
    turns_before = run.scaled(LATE_EVENT // story.EVENTS_PER_TURN + 1)
    rows = run.scaled(LEDGER_ROWS)
    rounds = range(run.scaled(ROUNDS))
    with serving() as small, serving() as large:
        _fill_ledger(large, rows)
        with small.connect() as one, large.connect() as other:
            ledger = [
                _side_by_side((one, story.events(f"{n}")), (other, story.events(f"{n}")))
                for n in rounds
            ]
            late = story.events("late")
            for body in islice(late, turns_before * story.EVENTS_PER_TURN):
                one.post(body)
            age = [_side_by_side((one, story.events(f"young-{n}")), (one, late)) for n in rounds]
        large.check("0")
        small.check("late")
    pairs = {
        f"Event {run.scaled(LATE_EVENT):,} against event 10": _costs(age, AROUND_THE_TENTH),
        f"Beside {rows:,} more ledger rows": _costs(ledger, slice(None)),
    }
    table(("Growth", "Before, ms", "After, ms"), *((name, *pair) for name, pair in pairs.items()))


def _side_by_side(*sides: tuple[Connection, Iterator[bytes]]) -> list[list[float]]:
    """A turn of each side, event by event. Which goes first is left to chance."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(story.EVENTS_PER_TURN):
        for side in _chance.sample(range(len(sides)), len(sides)):
            connection, events = sides[side]
            times[side].append(connection.post(next(events)))
    return times


def _costs(rounds: list[list[list[float]]], places: slice) -> list[float]:
    """The mean of each place's median, so that the few events that write rows count too."""
    return [
        mean([median(place) for place in zip(*turns, strict=True)][places])
        for turns in zip(*rounds, strict=True)
    ]


def _fill_ledger(server: Server, rows: int) -> None:
    with closing(sqlite3.connect(server.folder / "home/condensate.sqlite3")) as database:
        database.execute("PRAGMA cache_size = -500000")
        with database:
            database.execute(_FILL, [rows])
            database.execute(
                "INSERT INTO ledger_app_followthrough (row_id, signal, profile, engine, sent) "
                f"SELECT id, signal, profile, engine, 1 FROM {_LEDGER}"
            )
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
