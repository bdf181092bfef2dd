"""Time the Effect page beside a million ledger rows. It runs only when pytest is given its path."""

import time
from statistics import median

from django.db import connection

from profiles_app.models import Caller

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
FILL = (
    NUMBERS.format(1_000_000)
    + """INSERT INTO ledger_app_intervention
    (time, caller, session, engine, profile, hook_event, signal, kind, outcome, reason, text)
    SELECT CURRENT_TIMESTAMP, 'team', 's' || i / 10, 'e' || i % 4, 'p' || i % 5, 'PostToolUse',
    CASE i % 11 WHEN 0 THEN 'masked_exit' ELSE 'n' || i % 11 END, 'note', 'emitted', '', 'A note.'
    FROM n""",
    """INSERT INTO ledger_app_followthrough (row_id, signal, profile, engine, sent, followed)
    SELECT id, signal, profile, engine, TRUE, id % 3 = 0 FROM ledger_app_intervention""",
    """INSERT INTO ledger_app_wrongmark (row_id, marked_by, marked_at, reason)
    SELECT id, 'operator', time, '' FROM ledger_app_intervention WHERE id % 1000 = 0""",
    NUMBERS.format(100_000)
    + """INSERT INTO profiles_app_session
    (caller_id, key, engine, profile_id, tier, proof, missing, state_json, started_at, success)
    SELECT {caller}, 's' || i, '', 'trial', 'advise', 'none', '[]', '{padding}', CURRENT_TIMESTAMP,
    i % 3 = 0 FROM n""",
    """INSERT INTO profiles_app_enrolment (session_id, profile_id, signal, percent, held_out,
    enrolled_at, stopped, proven, unbacked_claim, tool_calls)
    SELECT id, 'trial', '', 50, id % 2 = 0, started_at, TRUE, id % 5 = 0, id % 7 = 0, id % 90
    FROM profiles_app_session""",
)


def milliseconds(action):
    def once():
        start = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - start)

    return round(median(once() for _ in range(5)))


def test_beside_a_million_rows(agent, define, viewer):
    define("trial", hold_out_percent=50)
    with connection.cursor() as cursor:
        for statement in FILL:
            cursor.execute(statement.format(caller=Caller.objects.get().pk, padding=" " * 1000))
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")
    page = "/admin/profiles_app/effect/"
    assert "50,000 held out" in viewer.get(page).text
    print("page, ms:", milliseconds(lambda: viewer.get(page)))
