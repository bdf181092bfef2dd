"""A migration gives the same result for ever."""

import ast
import json
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PASSES = "It passes (needs a run that passes after the last edit)"


def test_no_migration_imports_code_of_ours():
    files = list(HERE.parents[1].glob("*/migrations/0*.py"))
    imported = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_text()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add("." * node.level or node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names == {"django"}


@pytest.mark.parametrize(
    ("profile", "labels", "check", "skipped"),
    [
        pytest.param("bugfix", None, None, 2, id="built-in"),
        pytest.param("own", [PASSES], None, 2, id="custom"),
        pytest.param("own", ["(needs a run that fails before the first edit)"], None, 0, id="red"),
        pytest.param("own", [PASSES, "A line"], None, 0, id="edited-since"),
        pytest.param("deploy-default", None, None, 0, id="run-out"),
        pytest.param("build", None, "ruff check && uv run pytest", 2, id="test-check"),
        pytest.param("build", None, "make check", 2, id="test-task"),
        pytest.param("build", None, "ruff check src tests", 0, id="lint-check"),
        pytest.param("explore", None, "pytest", 0, id="exempt"),
    ],
)
def test_skips_count_where_the_proof_rests_on_tests(profile, labels, check, skipped):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((HERE / "0.2.0/stored/database.sql").read_text())
        query = "SELECT state_json FROM profiles_app_session WHERE key = 'skipped'"
        state = json.loads(database.execute(query).fetchone()[0])
    if check:
        state["project"] |= {"checks": {"one": check}, "results": {"one 0": True}}
    items = [{"id": f"item-{index}", "label": label} for index, label in enumerate(labels or ())]
    migration = import_module("profiles_app.migrations.0009_skipped_from_state")
    assert migration.skipped_in_proof(profile, labels and {"checklist": items}, state) == skipped
