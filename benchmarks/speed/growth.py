"""Whether an event costs more late in a session, or beside a large ledger."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from statistics import mean, median

from benchmarks.speed import story
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Server, serving

ROUNDS = 40
LATE_EVENT = 10_000
LEDGER_ROWS = 1_000_000
AROUND_THE_TENTH = slice(4, 15)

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
    young, old, beside = [], [], []
    with serving() as small, serving() as large, small.connect() as one, large.connect() as other:
        _fill_ledger(large, rows)
        long_session = story.events("long")
        for body in islice(long_session, turns_before * story.EVENTS_PER_TURN):
            one.post(body)
        for number in range(run.scaled(ROUNDS)):
            session = f"young-{number}"
            turn = list(islice(story.events(session), story.EVENTS_PER_TURN))
            young.append([one.post(body) for body in turn])
            old.append([one.post(body) for body in islice(long_session, len(turn))])
            beside.append([other.post(body) for body in turn])
        small.check("long")
        large.check(session)
    pairs = {
        f"Event {run.scaled(LATE_EVENT):,} against event 10": (
            _cost(young, AROUND_THE_TENTH),
            _cost(old, AROUND_THE_TENTH),
        ),
        f"Beside {rows:,} more ledger rows": (_cost(young), _cost(beside)),
    }
    table(("Growth", "Before, ms", "After, ms"), *((name, *pair) for name, pair in pairs.items()))
    for name, (before, after) in pairs.items():
        run.at_most(f"{name}: ratio", after / before, 1.2)


def _cost(turns: Sequence[Sequence[float]], places: slice = slice(None)) -> float:
    """The mean of each place's median, so that the few events that write rows count too."""
    return mean([median(place) for place in zip(*turns, strict=True)][places])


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
