import json
from contextlib import suppress
from typing import Any

from django.db import migrations

from guidance_core import documents
from guidance_core.judge import State, reasons, standing
from guidance_core.judge.builtin import BUILTIN_PROFILES


def read_skipped(apps: Any, schema_editor: Any) -> None:
    """Today's judge is asked, since it reads every state that a release has stored."""
    sessions = apps.get_model("profiles_app", "Session").objects
    sessions = sessions.using(schema_editor.connection.alias)
    found = sessions.filter(proof="proven", state_json__regex=r'"counts":\[[0-9]+,[0-9]+,[1-9]')
    for pk in list(found.values_list("pk", flat=True)):
        own = sessions.filter(pk=pk)
        name, document, stored = own.values_list("profile", "profile__document", "state_json").get()
        state = State.load(json.loads(stored))
        # One profile that does not read must not keep the server from starting.
        with suppress(documents.InvalidProfile):
            profile = BUILTIN_PROFILES.get(name) or documents.parse_stored(json.dumps(document))
            own.update(skipped=reasons.skipped_in_proof(standing(profile, state), state))


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0008_activity_from_state")]

    operations = [migrations.RunPython(read_skipped, migrations.RunPython.noop)]
