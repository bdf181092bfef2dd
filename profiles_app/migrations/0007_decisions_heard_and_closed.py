from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0006_introduction_and_pause"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="pendingchange",
            name="status_is_known",
        ),
        migrations.AddField(
            model_name="session",
            name="has_unheard_decision",
            field=models.BooleanField(db_default=False, default=False, editable=False),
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
