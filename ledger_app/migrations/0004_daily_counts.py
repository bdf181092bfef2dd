from datetime import UTC

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Count, Q
from django.db.models.functions import TruncDate


def count_past_days(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    rows = apps.get_model("ledger_app", "Intervention").objects.using(database)
    days = (
        rows.filter(outcome="emitted")
        .values(day=TruncDate("time", tzinfo=UTC))
        .annotate(
            notes=Count("pk", filter=Q(kind="note")),
            send_backs=Count("pk", filter=Q(kind="send-back")),
        )
    )
    DailyCount = apps.get_model("ledger_app", "DailyCount")
    DailyCount.objects.using(database).bulk_create(DailyCount(**day) for day in days)


class Migration(migrations.Migration):
    dependencies = [("ledger_app", "0003_follow_through_and_marks")]

    operations = [
        migrations.CreateModel(
            name="DailyCount",
            fields=[
                ("day", models.DateField(primary_key=True, serialize=False)),
                ("notes", models.PositiveBigIntegerField(default=0)),
                ("send_backs", models.PositiveBigIntegerField(default=0)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RemoveIndex(model_name="followthrough", name="follow_counts"),
        migrations.RunPython(count_past_days, migrations.RunPython.noop),
    ]
