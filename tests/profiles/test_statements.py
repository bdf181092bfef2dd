"""The statements that are written by hand read and write what the ORM would."""

from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from profiles_app.db import statements
from profiles_app.models import Caller, Session

TIME = datetime(2031, 2, 3, 4, 5, 6, 789012, tzinfo=UTC)
KEY = "it's 100%s \N{SNOWMAN}"
FILLED = {
    "engine": "codex",
    "profile_id": "bugfix",
    "tier": "observe",
    "assigned_until": TIME,
    "project": KEY,
    "state_json": '{"label": "\\u0000"}',
    "started_at": TIME,
    "last_heard_at": TIME,
    "success": False,
    "outcome_at": TIME,
}
EMPTIED = {"project": "", "state_json": "", "success": None, "assigned_until": None}


@pytest.fixture
def make(db):
    def make(name, **fields):
        caller = Caller.objects.create(name=name, token_hash=name, may_start_agents=True)
        fields = {"profile_id": "build", "tier": "advise"} | fields
        return Session.objects.create(caller=caller, key=KEY, **fields)

    return make


def columns(row):
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return {name: (type(value), value) for name, value in values.items()}


@pytest.mark.parametrize("lock", [False, True])
@pytest.mark.parametrize("fields", [{}, FILLED], ids=["defaults", "filled"])
def test_find_reads_what_the_orm_reads(make, fields, lock):
    make("neighbour")
    session = make("ours", **fields)
    for model, key in [
        (Session, {"caller_id": session.caller_id, "key": KEY}),
        (Caller, {"token_hash": "ours"}),
    ]:
        found, expected = statements.find(model, lock=lock, **key), model.objects.get(**key)
        assert columns(found) == columns(expected)
        assert (found._state.adding, found._state.db) == (False, expected._state.db)
    assert statements.find(Session, lock=lock, caller_id=session.caller_id, key="other") is None


@pytest.mark.parametrize("lock", [False, True])
def test_find_locks_when_the_orm_locks(db, lock):
    with CaptureQueriesContext(connection) as queries:
        statements.find(Caller, lock=lock, name="ours")
        (Caller.objects.select_for_update() if lock else Caller.objects).filter(name="ours").first()
    ours, theirs = ("FOR UPDATE" in query["sql"] for query in queries)
    assert ours == theirs


@pytest.mark.parametrize("wait_for_disk", [True, False])
@pytest.mark.parametrize(("start", "changes"), [({}, FILLED), (FILLED, EMPTIED)])
def test_update_writes_what_the_orm_writes(make, start, changes, wait_for_disk):
    ours, theirs, neighbour = (make(name, **{"started_at": TIME} | start) for name in "abc")
    for row in (ours, theirs):
        vars(row).update(changes, key="not among the names")
    statements.update(ours, tuple(changes), wait_for_disk=wait_for_disk)
    theirs.save(update_fields=changes)
    with connection.cursor() as cursor:
        names = ", ".join(["key", *FILLED])
        cursor.execute(f"SELECT {names} FROM {Session._meta.db_table} ORDER BY id")
        first, second, third = cursor.fetchall()
    assert first == second != third
    assert Session.objects.get(pk=neighbour.pk).engine == neighbour.engine
