from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger_app", "0004_daily_counts"),
    ]

    operations = [
        migrations.CreateModel(
            name="UnwrittenRow",
            fields=[
                ("row_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("server", models.CharField(max_length=32)),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
