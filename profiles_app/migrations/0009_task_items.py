from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0008_changes_by_end"),
    ]

    operations = [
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
    ]
