import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Intervention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("caller", models.CharField(max_length=64)),
                ("session", models.CharField(max_length=255)),
                ("engine", models.CharField(blank=True, max_length=32)),
                ("profile", models.CharField(max_length=40)),
                ("hook_event", models.CharField(max_length=64)),
                ("signal", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=16)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("emitted", "Emitted"), ("suppressed", "Suppressed")],
                        max_length=16,
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=32)),
                ("text", models.TextField(blank=True)),
                ("mode_change", models.JSONField(blank=True, null=True)),
            ],
            options={
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["caller", "session", "id"], name="ledger_by_session")
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("outcome", "emitted"), ("reason", "")),
                            models.Q(
                                ("outcome", "suppressed"), models.Q(("reason", ""), _negated=True)
                            ),
                            _connector="OR",
                        ),
                        name="only_suppressed_rows_have_a_reason",
                    )
                ],
            },
        ),
    ]
