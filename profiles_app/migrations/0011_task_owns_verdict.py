"""Moves a session's verdict to its task, and brings every stored state to version 1."""

import json
from collections.abc import Iterator
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

Json = dict[str, Any]

BATCH = 500
STATIC_CHECKS = {"build", "lint", "types"}
BUILTIN_CHECKLISTS = {
    "review": [
        ["correctness", "does the change do what it says, edge cases included", "line"],
        ["security", "what hostile input or a missing permission check could do", "line"],
        ["data-loss", "whether stored data can be lost or corrupted", "line"],
        ["performance", "how the cost grows with the input", "line"],
        ["contract", "what changes for existing callers", "line"],
        ["ran", "the code or its tests were run", "run"],
    ],
    "bugfix": [
        ["reproduced", "a run showed the bug", "failing-run"],
        ["verified", "a run showed the fix", "passing-run"],
    ],
}
NEEDS = {
    "(needs a run that fails before the first edit)": "failing-run",
    "(needs a run that passes after the last edit)": "passing-run",
    "(needs a run) (no line)": "run",
    "(needs a run)": "line-and-run",
}
NO_PASS = {"line", "failing-run"}
SEND_BACKS = {"open_todos", "checklist_stop", "keep_going", "claim_check", "untested_fix"}


def move_verdicts(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection
    session_rows, task_rows, profile_rows = (
        apps.get_model("profiles_app", name).objects.using(database.alias)
        for name in ("Session", "Task", "Profile")
    )
    checklists = BUILTIN_CHECKLISTS | {
        name: [_item(item) for item in document.get("checklist") or ()]
        for name, document in profile_rows.values_list("pk", "document")
        if document and name not in BUILTIN_CHECKLISTS
    }
    for sessions in _batches(session_rows):
        tasks: dict[int, list[Any]] = {session.pk: [] for session in sessions}
        for task in task_rows.filter(session__in=list(tasks)).order_by("pk"):
            tasks[task.session_id].append(task)
        for session in sessions:
            own = tasks[session.pk]
            if not own or own[-1].ended_at:
                fields = {"proof": session.proof, "missing": session.missing}
                fields |= {"profile": session.profile_id, "started_at": session.started_at}
                own.append(task_rows.create(session=session, **fields))
            _move(session, own, checklists)
        _save(database, sessions, "task", "state_json")
        every = [task for own in tasks.values() for task in own]
        _save(database, every, "proof", "missing", "items", "skipped", "gap_times")
    if database.vendor == "postgresql":
        # It alters no table that has checks pending.
        database.check_constraints()


def _item(stored: Json) -> list[str]:
    label = stored.get("label", "")
    mark = next((mark for mark in NEEDS if mark in label.lower()), "")
    return [stored["id"], label.replace(mark, "").strip(), NEEDS.get(mark, "line")]


def _batches(rows: Any) -> Iterator[list[Any]]:
    after = 0
    while batch := list(rows.filter(pk__gt=after).order_by("pk")[:BATCH]):
        yield batch
        after = batch[-1].pk


def _save(database: Any, rows: list[Any], *names: str) -> None:
    """`bulk_update` would take minutes for 100,000 sessions."""
    meta, quote = rows[0]._meta, database.ops.quote_name
    fields = [meta.get_field(name) for name in names]
    changes = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    values = [
        [
            *(field.get_db_prep_save(getattr(row, field.attname), database) for field in fields),
            row.pk,
        ]
        for row in rows
    ]
    with database.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(meta.db_table)} SET {changes} WHERE id = %s", values)


def _move(session: Any, tasks: list[Any], checklists: dict[str, list[list[str]]]) -> None:
    state, shown = json.loads(session.state_json or "{}"), tasks[-1]
    if not state.get("record", {}).get("profile") and (state or session.assigned_until):
        _give_record(state, session, shown)
    record = state.setdefault("record", {})
    until, heard = session.assigned_until, session.last_heard_at
    if session.proof != "none" and until and heard and until < heard:
        shown = next((task for task in reversed(tasks) if task.proof != "none"), shown)
    kept = [
        state.pop("items_since_stop", None),
        shown.items if shown.ended_at else record.get("items"),
    ]
    checklist = state.get("task", {}).get("brief_items") or checklists.get(shown.profile, [])
    shown.items = _items(session, kept, [*checklist, *_checks(state, checklist)])
    shown.proof, shown.missing = session.proof, session.missing
    if not shown.ended_at:
        record.update(proof=shown.proof, missing=shown.missing, items=shown.items)
        # The open task's items are read from the state, where a label may hold a NUL.
        shown.items = []
    for task in tasks:
        if task.items is None:
            task.items = [[name, "line", False, {}, ""] for name in task.missing]
        items = task.items if task.ended_at else record.get("items", [])
        task.skipped = max((item[3].get("skips", 0) for item in items), default=0)
        task.gap_times = task.gap_times or []
    _give_rules_their_state(state)
    _describe_old_runs(state)
    state.update(version=1, scheduled=session.scheduled)
    session.task_id, session.state_json = shown.pk, json.dumps(state, separators=(",", ":"))


def _give_record(state: Json, session: Any, task: Any) -> None:
    """0.1.0 had no tasks."""
    is_proven, stopped = task.proof == "proven", state.get("stops", 0) > 0
    record = state.setdefault("record", {})
    record.update(profile=task.profile, stopped=stopped, was_proven=is_proven)
    state["in_turn"] = not is_proven
    if session.last_heard_at:
        state["accounted_until"] = session.last_heard_at.timestamp()
        if stopped and is_proven:
            record["finished_at"] = state["accounted_until"]


def _checks(state: Json, beside: list[list[str]]) -> list[list[str]]:
    project, taken = state.get("project", {}), {item[0] for item in beside}
    return [
        [f"project.{name}" if name in taken else name, f"`{command}`", "passing-run"]
        for name, command in project.get("checks", {}).items()
        if project.get("due")
    ]


def _items(session: Any, kept: list[Any], checklist: list[list[str]]) -> list[Any]:
    """The items that agree with the verdict. Before 0.3.0 none were kept, nor their reasons."""
    if session.proof == "none":
        return []
    for items in filter(None, kept):
        if {item[0] for item in items if not item[2]} == set(session.missing):
            return [item[:5] for item in items]
    unknown = set(session.missing) - {item[0] for item in checklist}
    skips = {"skips": session.skipped} if session.skipped else {}
    return [
        [name, need, name not in session.missing, {} if need in NO_PASS else skips, label]
        for name, label, need in [*checklist, *([name, "", "line"] for name in sorted(unknown))]
    ]


def _give_rules_their_state(state: Json) -> None:
    turn, task = state.setdefault("turn", {}), state.setdefault("task", {})
    evidence = state.setdefault("evidence", {})
    state["memories"] = {
        "open_todos": {
            "open": state.pop("open_todos", {}),
            "touched": turn.pop("touched_todos", False),
            "handed_off": turn.pop("handed_off", False),
            "lagging_at": turn.pop("lagging_todos_at", 0),
        },
        "claim_check": {
            "is_unbacked": state.pop("unbacked_claim", False),
            "sent_at": evidence.pop("claim_sent_at", None),
        },
        "repeat_result": {"repeats": state.pop("repeats", {}), "since": 0},
        "masked_exit": {"was_told": state.pop("had_masked_exit", False)},
        "custom:": {"deferred": state.pop("deferred_notes", {})},
    }
    _give_checklist_its_state(turn, task, state.get("project", {}).pop("asked_under", None))
    state["record"].get("since_finish", {}).pop("claim_sent_at", None)
    if displaced := state.get("conversations", {}).get("displaced"):
        for name in ("touched_todos", "handed_off", "lagging_todos_at"):
            displaced["turn"].pop(name, None)
        _give_checklist_its_state(displaced["turn"], displaced["task"], None)


def _give_checklist_its_state(turn: Json, task: Json, checks_asked_under: int | None) -> None:
    memory = {
        "sent": task.pop("checklist_sent", {}),
        "checks_asked_under": checks_asked_under,
        "asked_for_run": turn.pop("asked_for_run", False),
    }
    task["memories"] = {"checklist_stop": memory}


def _describe_old_runs(state: Json) -> None:
    """0.1.0 kept only the kind of each run."""
    for call in state.get("open_calls", {}).values():
        for key in call.keys() & {"if_ok", "if_failed"}:
            call[key] = [
                [kind, result, narrowed, seen[0] if seen else _run(name, kind, result == "passed")]
                for kind, result, narrowed, name, *seen in call[key]
            ]
    evidence = state["evidence"]
    kinds = set(evidence.get("reproduced_by", ()))
    if kinds and kinds <= STATIC_CHECKS and not evidence.get("failures"):
        evidence["failures"] = {
            kind: _run(kind, kind, False) | {"before_fix": True} for kind in kinds
        }
        evidence["current"] = {
            name: _run(name, kind, True) for name, kind in evidence.get("passes", {}).items()
        }


def _run(name: str, kind: str, passed: bool) -> Json:
    return {"id": name, "kind": kind, "passed": passed, "before_fix": False}


def settle_enrolments(apps: Any, schema_editor: Any) -> None:
    """Before 0.3.0, of whether a session could be told anything only its tier is known."""
    alias = schema_editor.connection.alias
    rows = apps.get_model("profiles_app", "Enrolment").objects.using(alias).filter(muted=None)
    worked = rows.exclude(tool_calls=0, stopped=False, kept_success=None, session__success=None)
    is_too_low = models.Q(session__tier="observe") | models.Q(
        session__tier="advise", signal__in=SEND_BACKS
    )
    worked.filter(is_too_low, session__profile=models.F("profile")).update(muted=True)
    worked.update(muted=False)
    apps.get_model("profiles_app", "Subtotals").objects.using(alias).all().delete()


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0010_sign_in_backend")]

    operations = [
        migrations.AddField(
            model_name="session",
            name="task",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                default=0,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="profiles_app.task",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="version",
            field=models.PositiveBigIntegerField(db_default=0, default=0, editable=False),
        ),
        migrations.AddField(
            model_name="task",
            name="skipped",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.RunPython(settle_enrolments),
        migrations.RunPython(move_verdicts),
        migrations.RemoveConstraint(model_name="session", name="proof_is_known"),
        *(
            migrations.RemoveField(model_name="session", name=name)
            for name in ("proof", "missing", "skipped", "scheduled")
        ),
        *(
            migrations.AlterField(
                model_name="task", name=name, field=models.JSONField(blank=True, default=list)
            )
            for name in ("items", "gap_times")
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("proof__in", ["proven", "unproven", "none"])),
                name="task_proof_is_known",
            ),
        ),
    ]
