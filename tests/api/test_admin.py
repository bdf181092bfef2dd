import json

import pytest
from django.apps import apps
from django.core.management import call_command
from django.urls import reverse

from profiles_app import credentials
from profiles_app.models import PendingChange, Profile
from tests.api.events import EDIT, prompt

MODELS = [m for m in apps.get_models() if m._meta.app_label in ("profiles_app", "ledger_app")]


@pytest.fixture
def filled(agent, admin_user):
    agent.send(prompt("profile: bugfix"), EDIT)
    agent.set_mode("build")
    credentials.create_sign_in_link()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_model_has_its_pages(admin_client, filled, model):
    page = f"admin:{model._meta.app_label}_{model._meta.model_name}"
    row = model.objects.first()
    assert admin_client.get(reverse(f"{page}_changelist")).status_code == 200
    assert admin_client.get(reverse(f"{page}_change", args=[row.pk])).status_code == 200


def test_a_change_is_confirmed_from_the_list(admin_client, agent, filled):
    form = {"action": "confirm", "_selected_action": PendingChange.objects.get().pk}
    admin_client.post(reverse("admin:profiles_app_pendingchange_changelist"), form)
    assert agent.session()["profile"] == "build"


@pytest.mark.parametrize(("id", "count"), [("mine", 6), ("REVIEW", 5)])
def test_a_new_profile_is_validated(admin_client, id, count):
    form = {"document": json.dumps({"id": id})}
    admin_client.post(reverse("admin:profiles_app_profile_add"), form)
    assert Profile.objects.count() == count


def test_a_builtin_profile_cannot_be_edited(admin_client):
    page = reverse("admin:profiles_app_profile_change", args=["review"])
    assert admin_client.post(page, {"document": "{}"}).status_code == 403


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out
