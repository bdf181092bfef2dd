import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0006_introduction_and_pause"),
    ]

    operations = [
        migrations.CreateModel(
            name="Subtotals",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counted_at", models.DateTimeField()),
                ("blocks", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="pendingchange",
            name="status_is_known",
        ),
        migrations.AddField(
            model_name="enrolment",
            name="away",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="enrolment",
            name="kept_source",
            field=models.CharField(db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="enrolment",
            name="kept_success",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="enrolment",
            name="muted",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="enrolment",
            name="returned_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="activity",
            field=models.CharField(
                choices=[("working", "Working"), ("stopped", "Stopped"), ("idle", "Idle")],
                db_default="working",
                default="working",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="has_unheard_decision",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="skipped",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="task",
            name="gap_times",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="items",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="stopped_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="pendingchange",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("confirmed", "Confirmed"),
                    ("rejected", "Rejected"),
                    ("replaced", "Replaced"),
                    ("expired", "Expired"),
                    ("closed", "Closed"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="pendingchange",
            index=models.Index(
                django.db.models.functions.comparison.Coalesce("decided_at", "expires_at"),
                models.F("id"),
                name="changes_by_end",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                django.db.models.functions.comparison.Coalesce("last_heard_at", "started_at"),
                models.F("id"),
                name="sessions_by_heard",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["outcome_at"], name="sessions_by_outcome"),
        ),
        migrations.AddConstraint(
            model_name="pendingchange",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        ["pending", "confirmed", "rejected", "replaced", "expired", "closed"],
                    )
                ),
                name="status_is_known",
            ),
        ),
    ]
