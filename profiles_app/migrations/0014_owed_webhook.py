from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0013_hearing")]

    operations = [
        migrations.CreateModel(
            name="OwedWebhook",
            fields=[
                (
                    "change",
                    models.OneToOneField(
                        on_delete=models.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="profiles_app.pendingchange",
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField()),
            ],
            options={"default_permissions": ()},
        ),
    ]
