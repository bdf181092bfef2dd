"""Whether an agent is at work, which the console's queries cannot read from the state."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from profiles_app.models import Session
from tests.profiles.api.events import EDIT, prompt, stop

EVENTS = {
    "working": [prompt("profile: bugfix"), EDIT, stop()],
    "stopped": [prompt("profile: bugfix"), EDIT, stop(), stop()],
    "idle": [],
}


def test_events_keep_it_and_the_migration_finds_it_for_older_sessions(agent):
    for key, events in EVENTS.items():
        agent.set_mode("bugfix", key=key)
        for event in events:
            agent.send(event, key=key)
    expected = {key: key for key in EVENTS}
    assert dict(Session.objects.values_list("key", "activity")) == expected
    Session.objects.update(activity="working")
    migration = import_module("profiles_app.migrations.0008_activity_from_state")
    migration.read_activity(apps, SimpleNamespace(connection=connection))
    assert dict(Session.objects.values_list("key", "activity")) == expected
