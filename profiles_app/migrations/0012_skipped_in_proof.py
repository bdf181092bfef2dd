from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("profiles_app", "0011_work_under_a_hold_out"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="skipped",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
    ]
