"""Django stores its backend's module path in each sign-in, and ends one whose path it lacks."""

from typing import Any

from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations

_KEY = "_auth_user_backend"
_OLD = "profiles_app.sign_in_limit.LimitedBackend"
_NEW = "profiles_app.access.sign_in_limit.LimitedBackend"


def rename_backend(apps: Any, schema_editor: Any) -> None:
    sign_ins = apps.get_model("sessions", "Session").objects.using(schema_editor.connection.alias)
    store = SessionStore()
    for pk, signed in list(sign_ins.values_list("pk", "session_data")):
        # Empty for one that another secret key signed, which is left as it is.
        data = store.decode(signed)
        if data.get(_KEY) == _OLD:
            sign_ins.filter(pk=pk).update(session_data=store.encode(data | {_KEY: _NEW}))


class Migration(migrations.Migration):
    dependencies = [("profiles_app", "0009_skipped_from_state"), ("sessions", "0001_initial")]

    operations = [migrations.RunPython(rename_backend, migrations.RunPython.noop)]
