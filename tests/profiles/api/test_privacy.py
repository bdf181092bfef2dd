"""What was judged reaches no database, mirror or log, even when our own code raises."""

import logging
from pathlib import Path

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection

from guidance_site.web.logs import DiscreetFormatter
from tests.profiles.api.events import prompt, shell, stop, tool, verified_stop

MARKER = "zqmarker"
TEST_FILE = f"tests/test_{MARKER}.py"
TEST = f"def test_{MARKER}():\n    assert {MARKER}() == 1\n"
ITS_FAILURE = f"FAILED {TEST_FILE}::test_{MARKER} - {MARKER}\n1 failed, 2 passed in 0.1s"
SKIP = {"old_string": TEST, "new_string": f"@pytest.mark.skip('{MARKER}')\n{TEST}"}
CHANGE = {"path": f"src/{MARKER}.py", "was": MARKER, "now": MARKER * 2, "committed": MARKER}
TREE = {"root": f"/srv/{MARKER}", "store": MARKER, "changes": [CHANGE]}
FOUND = {"proof": "unproven", "broken": 1, "names": [TEST_FILE], "checks": {MARKER: False}}
FOUND |= dict.fromkeys(("failures", "obstacle", "base", "head", "fixed", MARKER), ITS_FAILURE)
EVENTS = [
    event | {"cwd": f"/srv/{MARKER}"}
    for event in (
        prompt(f"profile: bugfix\nFix {MARKER}."),
        prompt(f"profile: {MARKER}"),
        *[shell(f"pytest -k {MARKER}", f"{MARKER}\n" * 500 + "1 failed in 0.1s", 1)] * 3,
        shell(f"pytest {MARKER} | tail -1", MARKER),
        shell("pytest", ITS_FAILURE, 1),
        tool("edit", {"path": TEST_FILE} | SKIP),
        shell(f"pytest --deselect {TEST_FILE}::test_{MARKER}", "2 passed in 0.1s"),
        tool("edit", {"path": f"tests/test_new_{MARKER}.py", "new_string": TEST}),
        tool("edit", {"path": f"src/{MARKER}.py", "old_string": MARKER, "new_string": MARKER * 2}),
        tool("todo", {"todos": [{"content": MARKER, "status": "pending"}]}),
        stop(f"All tests pass in {MARKER}. Next, I will update {MARKER}."),
        stop(f"verified: {MARKER}"),
        prompt("profile: build") | {"condensate_tree": TREE | {"changes": []}},
        tool("edit", {"path": CHANGE["path"]}),
        verified_stop(FOUND) | {"condensate_tree": TREE},
    )
]


def test_a_real_server_keeps_no_marker(installation):
    server = installation.serve(
        CONDENSATE_LEDGER_PATH=str(installation.home / "ledger.jsonl"),
        CONDENSATE_PROFILES_PATH=str(installation.home / "profiles.json"),
    )
    for event in EVENTS:
        assert server.call("/hooks/condensate", event | {"session_id": "s"})[0] == 200
    assert server.call("/hooks/condensate", f'{{"prompt": "{MARKER}'.encode())[0] == 400
    files = {path.name: path.read_bytes() for path in [server.log, *server.home.iterdir()]}
    assert b"repeat_result" in files["ledger.jsonl"]
    # It fires only if the test's name and the edit's text were both read.
    assert b"weakened_test" in files["ledger.jsonl"]
    assert b"verify_stop" in files["ledger.jsonl"]
    assert b"build" in files["profiles.json"]
    assert [name for name, content in files.items() if MARKER.encode() in content] == []


@pytest.mark.parametrize(
    "broken",
    [
        pytest.param("guidance_core.judge.tracking.track", id="a-rule"),
        pytest.param("profiles_app.services.judging.judge", id="the-judge"),
        pytest.param("guidance_core.engines.base.Adapter.parse", id="an-adapter"),
        pytest.param("profiles_app.access.credentials.caller_with", id="the-token-look-up"),
    ],
)
def test_our_fault_is_logged_without_its_message(
    transactional_db, agent, monkeypatch, caplog, broken
):
    def fail(*args, **kwargs):
        raise ZeroDivisionError(MARKER)

    monkeypatch.setattr(broken, fail)
    assert agent.send(*EVENTS) == {}
    assert "ZeroDivisionError" in caplog.text
    rows = (row for model in apps.get_models() for row in model.objects.all())
    assert MARKER not in caplog.text + serializers.serialize("json", rows)
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        for path in database.parent.glob(f"{database.name}*"):
            assert MARKER.encode() not in path.read_bytes()


@pytest.mark.parametrize(
    "bad",
    [None, True, -1, 10**400, 1e308, "", "\0\ud800", "../" * 3000, [None, [], "\ud800"], {"\0": 1}],
    ids=lambda value: ascii(value)[:12],
)
def test_a_malformed_observation_fails_no_hook(agent, caplog, bad):
    change = CHANGE | {"age": 1, "entry": 1}
    trees = [bad, *(TREE | {name: bad} for name in TREE)]
    trees += [TREE | {"changes": [change | {name: bad}]} for name in change]
    founds = [bad, *(FOUND | {name: bad} for name in (*FOUND, "needs_review", "places"))]
    cases = [*((tree, FOUND) for tree in trees), *((TREE, found) for found in founds)]
    for key, (tree, found) in enumerate(cases):
        events = (prompt("profile: bugfix"), shell("make"), verified_stop(found))
        told = {"cwd": TREE["root"], "condensate_tree": tree}
        agent.send(*(event | told for event in events), key=str(key))
        assert not agent.session(str(key))["tasks"][0]["gap"]
    assert [record.message for record in caplog.records if record.levelno >= logging.ERROR] == []


def test_djangos_own_tracebacks_lose_their_message():
    error = ValueError(MARKER)
    record = logging.makeLogRecord({"msg": "Failed", "exc_info": (ValueError, error, None)})
    assert DiscreetFormatter().format(record) == "Failed\nValueError"
