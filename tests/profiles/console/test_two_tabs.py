"""The later of two saves never undoes the earlier unseen, and ended access stays ended."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from ledger_app.models import Intervention, WrongMark
from profiles_app.access import credentials
from profiles_app.models import Caller
from profiles_app.services import catalog
from tests.profiles.api.events import prompt, shell

IMPORT = "/admin/profiles_app/profile/import/"


def test_a_stale_form_does_not_let_an_operator_back_in(admin_client, viewer):
    url = f"/admin/auth/user/{viewer.user.pk}/change/"
    seen = admin_client.get(url).context["form"].seen
    assert admin_client.post(url, {"seen": seen, "Viewers": "on"}).status_code == 302
    later = {"seen": seen, "Viewers": "on", "is_active": "on"}
    form = admin_client.post(url, later).context["form"]
    assert form.conflict == [("May sign in", "No", "Yes")]
    viewer.user.refresh_from_db()
    assert not viewer.user.is_active
    assert admin_client.post(url, later | {"seen": form.seen}).status_code == 302
    assert viewer.get("/admin/status").status_code == 401
    assert admin_client.get("/admin/status").status_code == 200


def test_a_stale_form_does_not_undo_a_callers_default(admin_client, agent):
    url = f"/admin/profiles_app/caller/{Caller.objects.get().pk}/change/"
    seen = admin_client.get(url).context["form"].seen
    admin_client.post(url, {"seen": seen, "default_profile": "review"})
    assert "Save my version" in admin_client.post(url, {"seen": seen}).text
    assert Caller.objects.get().default_profile_id == "review"


def test_a_new_password_ends_unused_links(admin_client, viewer, editor):
    ended, kept = map(credentials.create_sign_in_link, ("viewer", "editor"))
    form = {"password": "a long phrase", "again": "a long phrase"}
    admin_client.post(f"/admin/auth/user/{viewer.user.pk}/password/", form)
    assert credentials.redeem_sign_in_link(ended) is None
    assert credentials.redeem_sign_in_link(kept) == editor.user


@pytest.fixture
def mark_url(agent):
    agent.send(prompt("profile: build"), shell("pytest | tail -1"))
    row = Intervention.objects.get(signal="masked_exit")
    return f"/admin/ledger_app/intervention/{row.pk}/mark/"


def test_a_mark_is_replaced_or_removed_only_once_seen(editor, confirmer, mark_url):
    editor.post(mark_url, {"mark": "wrong", "reason": "first"})
    second = {"mark": "wrong", "reason": "second"}
    seen = confirmer.post(mark_url, second).context["theirs"].marked_at.isoformat()
    assert WrongMark.objects.get().reason == "first"
    confirmer.post(mark_url, second | {"seen": seen})
    assert "Remove their mark" in editor.post(mark_url, {"mark": "none", "seen": seen}).text
    assert WrongMark.objects.get().reason == "second"


def test_signing_in_after_a_mark_leads_to_its_row(editor, mark_url):
    assert "was not saved" in editor.get(mark_url, follow=True).text


def test_an_import_shows_what_it_would_undo_each_time(editor, define):
    define("mine", description="theirs")
    file = SimpleUploadedFile("old.json", b'{"id": "mine", "description": "older"}')
    held = editor.post(IMPORT, {"files": file}).context["held"]
    assert catalog.find("mine").description == "theirs"
    define("mine", description="newer still")
    again = editor.post(IMPORT, {"held": held})
    assert "newer still" in again.text
    editor.post(IMPORT, {"held": again.context["held"]})
    assert catalog.find("mine").description == "older"
    assert "out of date" in editor.post(IMPORT, {"held": "cut"}).text
