"""Counts the tests that were skipped in the runs that prove a session.

It reads states and profiles as 0.2.0 stored them. 0.1.0 kept no counts.
"""

import json
import re
from typing import Any

from django.db import migrations

# What covers an item, and the mark in a custom label that says so. The first that is there counts.
_MARKS = {
    "failing-run": "(needs a run that fails before the first edit)",
    "passing-run": "(needs a run that passes after the last edit)",
    "run": "(needs a run) (no line)",
    "line-and-run": "(needs a run)",
    "line": "",
}
_REVIEW_LINES = ("correctness", "security", "data-loss", "performance", "contract")
_BUILT_IN = {
    "bugfix": {"reproduced": "failing-run", "verified": "passing-run"},
    "review": dict.fromkeys(_REVIEW_LINES, "line") | {"ran": "run"},
}
# Such a command may be given the tests' folder, and runs none of them.
_STATIC_CHECK = re.compile(
    r"\b(\w+lint|ruff|flake8|black|isort|mypy|pyright|tsc|prettier|biome|clippy|rubocop|vet"
    r"|\w*fmt|cargo (check|build)) [^&;|]*"
)
_RUNS_TESTS = re.compile(
    r"test|\b(r?specs?|jest|pest|mocha|ava|tap|bats|prove|jasmine|karma|cypress|ginkgo|behave"
    r"|cucumber|phpunit|nose2|tox|nox|rake$|e2e|unit|integration|cov|coverage|tarpaulin"
    r"|(npm|cargo) t|mvn.* (install|package|verify)"
    r"|(make|just|task|run|yarn|pnpm|gradlew?) (checks?|ci|verify|validate|precommit)(?!\S))\b"
)


def _needs(name: str, document: Any, state: dict[str, Any]) -> dict[str, str]:
    """By id, what covers each item of the task's own checklist."""
    checklist = (document or {}).get("checklist")
    if name not in _BUILT_IN and checklist is None:
        return {}
    if of_brief := {id: need for id, _, need in state["task"]["brief_items"]}:
        return of_brief
    return _BUILT_IN.get(name) or {
        item["id"]: next(need for need, mark in _MARKS.items() if mark in item["label"].lower())
        for item in checklist or ()
    }


def skipped_in_proof(name: str, document: Any, state: dict[str, Any]) -> int:
    known, project = state["evidence"], state["project"]
    needs = _needs(name, document, state)
    checks = project["checks"] if project["due"] and name not in ("review", "explore") else {}
    # The proof may date from a profile that has since run out or been edited.
    unanswered = needs.keys() - state["task"]["answered"].keys()
    passed = {part.split()[0] for part, has_passed in project["results"].items() if has_passed}
    if (
        any(needs[id].startswith("line") for id in unanswered)
        or ("failing-run" in needs.values() and not known["reproduced_by"])
        or ("passing-run" in needs.values() and (known["stashed"] or not known["passes"]))
        or not (checks.keys() <= passed and all(project["results"].values()))
    ):
        return 0
    rests_on_tests = set(needs.values()) - {"line", "failing-run"} or any(
        _RUNS_TESTS.search(_STATIC_CHECK.sub("", command)) for command in checks.values()
    )
    skips = (run["counts"][2] for run in known["current"].values() if "counts" in run)
    return max(skips, default=0) if rests_on_tests else 0


def read_skipped(apps: Any, schema_editor: Any) -> None:
    sessions = apps.get_model("profiles_app", "Session").objects
    sessions = sessions.using(schema_editor.connection.alias)
    found = sessions.filter(proof="proven", state_json__regex=r'"counts":\[[0-9]+,[0-9]+,[1-9]')
    for pk in list(found.values_list("pk", flat=True)):
        own = sessions.filter(pk=pk)
        name, document, stored = own.values_list("profile", "profile__document", "state_json").get()
        own.update(skipped=skipped_in_proof(name, document, json.loads(stored)))


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0008_activity_from_state")]

    operations = [migrations.RunPython(read_skipped, migrations.RunPython.noop)]
