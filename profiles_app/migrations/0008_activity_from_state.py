from typing import Any

from django.db import migrations


def read_activity(apps: Any, schema_editor: Any) -> None:
    sessions = apps.get_model("profiles_app", "Session").objects
    # Matched as text: the state may hold a NUL, which PostgreSQL refuses to parse.
    at_rest = sessions.using(schema_editor.connection.alias).filter(
        state_json__contains='"in_turn":false'
    )
    at_rest.filter(state_json__contains='"stopped":true').update(activity="stopped")
    at_rest.exclude(activity="stopped").update(activity="idle")


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0007_reasons_decisions_and_effect")]

    operations = [migrations.RunPython(read_activity, migrations.RunPython.noop)]
