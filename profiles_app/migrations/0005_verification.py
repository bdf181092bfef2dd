from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0004_tasks_and_gaps"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="can_verify",
            field=models.BooleanField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="verified_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
