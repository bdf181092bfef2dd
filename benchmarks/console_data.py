"""`python -m benchmarks.console_data ROWS` fills an empty database with 14 days of made-up work.

There is a session for every 10 rows, and every session is in a hold-out. One in four has an
earlier task. Only the first 30 are in the project "retired".
"""

import json
import sys
from datetime import UTC, datetime, timedelta

from guidance_core.judge import State
from guidance_site.upkeep.start_up import opened

SPAN = timedelta(days=14)
NOTES = ("masked_exit", "masked_exit", "fix_proof", "repeat_result", "long_runner", "input_timing")
SIGNALS = (*NOTES, "bash_long_output", "brief_checklist", "claim_check", "checklist_stop", "record")
ENGINES = ("claude", "claude", "claude", "codex", "codex", "gemini", "opencode")
PROFILES = ("deploy-default", "bugfix", "build", "review", "trial")
CALLERS = 8
PROJECTS = ("billing", "billing", "billing", "storefront", "storefront", "überweisung", "")
PROOFS = ("none", "proven", "unproven")


def _one_of(values: tuple[str, ...], number: str) -> str:
    cases = " ".join(f"WHEN {index} THEN '{value}'" for index, value in enumerate(values))
    return f"CASE ({number}) % {len(values)} {cases} END"


def _numbers(count: int) -> str:
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"


def _steps() -> list[list[object]]:
    now = datetime.now(UTC).timestamp()
    return [[now, "test", "failed", 120, 2, 0], [now, "edit", "source", 3]] * 6


def _state() -> str:
    """Of an agent that has stopped."""
    state = State()
    state.record.profile, state.record.stopped, state.record.steps = "bugfix", True, _steps()
    return json.dumps(state.dump(), separators=(",", ":"))


def _statements(rows: int, vendor: str) -> list[str]:
    sessions = rows // 10
    start = (datetime.now(UTC) - SPAN).timestamp()

    def moment(count: int) -> str:
        seconds = f"{start} + i * {SPAN.total_seconds() / count}"
        sqlite = f"datetime({seconds}, 'unixepoch')"
        return sqlite if vendor == "sqlite" else f"to_timestamp({seconds})"

    # Five sessions run at a time, so their rows interleave.
    session = "((i - 1) / 50 * 5 + i % 5 + 1)"
    held = f"{session} % 2 = 0 AND i % 3 = 0"
    json_type = "TEXT" if vendor == "sqlite" else "jsonb"
    missing = f"""CAST(CASE WHEN id % 3 = 2 THEN '["verified"]' ELSE '[]' END AS {json_type})"""

    def tasks(first_id: int, ended_at: str, which: str) -> str:
        return f"""INSERT INTO profiles_app_task (id, session_id, profile, proof, missing, items,
        only_tests, gap, gap_times, started_at, ended_at, steps, steps_left_out, verifications)
        SELECT id + {first_id}, id, profile_id, {_one_of(PROOFS, "id")}, {missing}, '[]', FALSE,
        FALSE, '[]', started_at, {ended_at}, '{json.dumps(_steps())}', 0, '[]'
        FROM profiles_app_session WHERE {which}"""

    return [
        f"""{_numbers(sessions)} INSERT INTO profiles_app_session (id, caller_id, key, engine,
        profile_id, tier, task_id, state_json, started_at, last_heard_at, success,
        project, branch, "commit", activity)
        SELECT i, i % {CALLERS} + 1, 'task-' || i, {_one_of(ENGINES, "i")},
        {_one_of(PROFILES, "i")}, 'advise', i + {sessions},
        '{_state()}', {moment(sessions)}, {moment(sessions)}, i % 7 < 4,
        CASE WHEN i <= 30 THEN 'retired' ELSE {_one_of(PROJECTS, "i / 2")} END,
        CASE WHEN i % 4 = 0 THEN 'main' ELSE 'fix/' || (i / 10) END, 'c0ffee' || i,
        'stopped' FROM n""",
        tasks(0, "started_at", "id % 4 = 2"),
        tasks(sessions, "NULL", "TRUE"),
        """INSERT INTO profiles_app_enrolment (session_id, profile_id, signal, percent, held_out,
        enrolled_at, stopped, proven, unbacked_claim, tool_calls, muted)
        SELECT id, 'trial', '', 50, id % 2 = 0, started_at, TRUE, id % 5 < 3, id % 11 = 0, id % 89,
        FALSE        FROM profiles_app_session ORDER BY id""",
        """INSERT INTO profiles_app_pendingchange (session_id, profile_id, trigger, reason,
        fingerprint, requested_at, expires_at, status, decided_by, decided_at, decision_reason,
        hearing, is_of_tier)
        SELECT id, 'build', 'head-requested', '', '', started_at, started_at, 'confirmed',
        'operator', started_at, '', 'told', FALSE FROM profiles_app_session WHERE id % 100 = 0""",
        f"""{_numbers(rows)} INSERT INTO ledger_app_intervention (id, time, caller, session, engine,
        profile, hook_event, signal, kind, outcome, reason, text)
        SELECT i, {moment(rows)}, 'team-' || ({session} % {CALLERS}), 'task-' || {session},
        {_one_of(ENGINES, session)}, {_one_of(PROFILES, session)}, 'PostToolUse',
        {_one_of(SIGNALS, "i")},
        CASE WHEN i % 11 < 8 THEN 'note' WHEN i % 11 < 10 THEN 'send-back' ELSE 'record' END,
        CASE WHEN {held} THEN 'suppressed' ELSE 'emitted' END,
        CASE WHEN {held} THEN 'hold-out' ELSE '' END,
        'The pipe hid the exit status of the check, so its result is unknown. Run it again, alone.'
        FROM n""",
        """INSERT INTO ledger_app_followthrough (row_id, signal, profile, engine, sent, followed)
        SELECT id, signal, profile, engine, reason = '', CASE WHEN id % 13 > 2 THEN id % 4 > 0 END
        FROM ledger_app_intervention WHERE kind <> 'record'""",
        """INSERT INTO ledger_app_wrongmark (row_id, marked_by, marked_at, reason)
        SELECT id, 'operator', time, '' FROM ledger_app_intervention
        WHERE id % 997 = 0 OR id BETWEEN 100 AND 160""",
        """INSERT INTO ledger_app_dailycount (day, notes, send_backs)
        SELECT date(time), COUNT(*) FILTER (WHERE kind = 'note'),
        COUNT(*) FILTER (WHERE kind = 'send-back')
        FROM ledger_app_intervention WHERE reason = '' GROUP BY 1""",
    ]


def fill(rows: int) -> None:
    from django.db import connection, transaction

    from guidance_core import documents
    from profiles_app.models import Caller
    from profiles_app.services import catalog

    if Caller.objects.exists():
        sys.exit("This database is in use. The benchmark fills only an empty one.")
    catalog.save(documents.parse({"id": "trial", "hold_out_percent": 50}))
    Caller.objects.bulk_create(Caller(name=f"team-{number}") for number in range(CALLERS))
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size = -300000")
        with transaction.atomic():
            for statement in _statements(rows, connection.vendor):
                cursor.execute(statement)
        if connection.vendor == "postgresql":
            # As autovacuum would have by now.
            cursor.execute("VACUUM ANALYZE")


if __name__ == "__main__":
    with opened():
        fill(int(sys.argv[1]))
