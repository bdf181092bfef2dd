from django.db import migrations, models
from django.db.models.functions import Coalesce


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0007_decisions_heard_and_closed"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="pendingchange",
            index=models.Index(
                Coalesce("decided_at", "expires_at"), models.F("id"), name="changes_by_end"
            ),
        ),
    ]
