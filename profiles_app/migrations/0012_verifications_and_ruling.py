"""A task keeps each of its verifications, and what the one of its last code came to."""

import json
from datetime import datetime
from itertools import chain
from typing import Any

from django.db import migrations, models


def mark_for_review(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("profiles_app", "Task").objects.using(schema_editor.connection.alias)
    unproven, marked = rows.filter(proof="unproven"), []
    ended = unproven.exclude(ended_at=None).values_list("pk", "items")
    # An open task's items are in its session's state.
    states = unproven.filter(ended_at=None).values_list("pk", "session__state_json")
    running = (
        (pk, json.loads(state or "{}").get("record", {}).get("items"))
        for pk, state in states.iterator()
    )
    for pk, items in chain(ended.iterator(), running):
        lacks = ["needs-review" in item[3] for item in items or () if not item[2]]
        if lacks and all(lacks):
            marked.append(pk)
    for pk in marked:
        rows.filter(pk=pk).update(needs_review=True)


def list_verifications(apps: Any, schema_editor: Any) -> None:
    """Its stored verdict stays, so the ruling is taken only where the two agree."""
    database = schema_editor.connection
    rows = apps.get_model("profiles_app", "Task").objects.using(database.alias)
    for task in list(
        rows.filter(verification__isnull=False).only("verification", "steps", "proof", "ended_at")
    ):
        if not (found := task.verification):
            continue
        verified_at = datetime.fromisoformat(found["verified_at"]).timestamp()
        is_edited = any(step[1] == "edit" and step[0] > verified_at for step in task.steps)
        # An open task's verdict is read from its session's state, which has no ruling.
        agrees = found["proof"] == task.proof == "proven" and task.ended_at and not is_edited
        rows.filter(pk=task.pk).update(verifications=[found], ruling="proven" if agrees else "")
    if database.vendor == "postgresql":
        # It alters no table that has checks pending.
        database.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0011_task_owns_verdict")]

    operations = [
        migrations.AddField(
            model_name="task",
            name="ruling",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="task",
            name="verifications",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="task",
            name="needs_review",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="task",
            name="holes",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
        migrations.RunPython(mark_for_review),
        migrations.RunPython(list_verifications),
        migrations.RemoveField(model_name="task", name="verification"),
    ]
