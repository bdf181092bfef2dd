"""Each change says whether the agent has heard of its end, where its session had one flag."""

from typing import Any

from django.db import migrations, models


def take_hearings(apps: Any, schema_editor: Any) -> None:
    using = schema_editor.connection.alias
    changes = apps.get_model("profiles_app", "PendingChange").objects.using(using)
    sessions = apps.get_model("profiles_app", "Session").objects.using(using)
    ledger = apps.get_model("ledger_app", "Intervention").objects.using(using)
    asked = sessions.filter(pk__in=changes.values("session")).select_related("caller")
    for session in asked.defer("state_json"):
        notes = ledger.filter(caller=session.caller.name, session=session.key, signal="decision")
        told_at = list(notes.values_list("time", flat=True))
        own = list(changes.filter(session=session).order_by("pk"))
        decided = [change for change in own if change.status in ("confirmed", "rejected")]
        # A note told only of the latest decision before it.
        told = {
            max((change.pk for change in decided if change.decided_at <= time), default=None)
            for time in told_at
        }
        for change in own:
            ended_at = change.decided_at or change.expires_at
            is_flagged = session.has_unheard_decision and change in decided
            is_new = session.last_heard_at is None or session.last_heard_at < ended_at
            if is_flagged and all(time < ended_at for time in told_at):
                hearing = "due"
            elif change.pk in told:
                hearing = "told"
            else:
                hearing = "due" if is_new and change.status != "replaced" else "moot"
            changes.filter(pk=change.pk).update(hearing=hearing)
        if due := changes.filter(session=session, hearing="due").order_by("pk").first():
            sessions.filter(pk=session.pk).update(news_at=due.requested_at)
    if schema_editor.connection.vendor == "postgresql":
        # It alters no table that has checks outstanding.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0012_verifications_and_ruling"),
        ("ledger_app", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            "pendingchange",
            "hearing",
            models.CharField(
                choices=[("due", "Due"), ("told", "Told"), ("moot", "Moot")],
                default="due",
                max_length=8,
            ),
        ),
        migrations.AddField("pendingchange", "is_of_tier", models.BooleanField(default=False)),
        migrations.AddField("session", "news_at", models.DateTimeField(editable=False, null=True)),
        migrations.RunPython(take_hearings),
        migrations.RemoveField("session", "has_unheard_decision"),
    ]
