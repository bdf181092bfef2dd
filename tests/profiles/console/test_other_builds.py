"""A profile that a newer build stored, with keys and a signal that this one does not know."""

import json

import pytest
from django.urls import reverse

from guidance_core import documents
from guidance_core.documents import files
from guidance_core.judge.rules import SWITCHES
from profiles_app.models import PendingChange, Profile
from profiles_app.services import catalog, mirror
from tests.profiles.api.events import prompt, shell

NOTE = {"id": "force", "on": "command", "pattern": "--force", "text": "Use a lease."}
ITEM = {"id": "docs", "label": "what changed"}
UNKNOWN = {
    "key": {"budget": {"tokens": 5}},
    "switch": {"later_switch": True},
    "signal": {"hold_out_percent": 100, "hold_out_signal": "later_switch"},
    "key-of-a-note": {"notes": [NOTE | {"once": True}]},
    "key-of-an-item": {"checklist": [ITEM | {"weight": 2}]},
    "note-named-as-a-signal": {"notes": [NOTE | {"id": next(iter(SWITCHES))}]},
}
each_unknown = pytest.mark.parametrize("unknown", UNKNOWN.values(), ids=list(UNKNOWN))


def url(page, *args):
    return reverse(f"admin:profiles_app_profile_{page}", args=args)


def store(unknown):
    document = {"id": "newer", "notes": [NOTE]} | unknown
    profile = Profile.objects.create(id="newer", document=document, version=1)
    profile.revisions.create(version=1, document=document)


@each_unknown
def test_hooks_are_judged_and_the_pages_open(agent, editor, confirmer, define, unknown):
    store(unknown)
    agent.send(prompt("profile: newer"))
    assert "Use a lease." in str(agent.send(shell("git push --force")))
    assert "newer" in editor.get(url("changelist")).text
    for page in ("change", "history", "export", "delete"):
        assert editor.get(url(page, "newer")).status_code == 200
    assert "newer" in agent.get("/api/profiles").text
    define("quiet", tier="observe")
    agent.set_mode("quiet", key="other")
    change = agent.set_mode("newer", key="other")
    assert "newer" in confirmer.get(change["url"]).text
    confirmer.post(f"/api/pending/{change['id']}/confirm", "", "application/json")
    assert PendingChange.objects.get().status == "confirmed"


@each_unknown
def test_input_stays_strict(editor, unknown):
    document = {"id": "newer"} | unknown
    assert editor.post("/api/profiles", document, "application/json").status_code == 400
    with pytest.raises(files.BadFile):
        files.read([("f", json.dumps(document).encode())])


def test_saving_the_form_keeps_what_it_cannot_show(editor):
    store(UNKNOWN["switch"] | UNKNOWN["key-of-a-note"])
    form = {f"note_{key}": value for key, value in NOTE.items()} | {"note_text": "No."}
    editor.post(url("change", "newer"), form | {"version": 1, "tier": "advise"})
    saved = Profile.objects.get(pk="newer").document
    assert (saved["tier"], saved["later_switch"]) == ("advise", True)
    assert saved["notes"] == [NOTE | {"text": "No.", "once": True}]


def test_a_profile_made_anew_has_nothing_of_the_deleted_one(define):
    store(UNKNOWN["switch"])
    catalog.delete("newer", "ada")
    assert "later_switch" not in define("newer").document


@each_unknown
def test_the_mirror_restores_it_and_writes_it_whole(db, settings, tmp_path, unknown):
    settings.CONDENSATE_PROFILES_PATH = path = tmp_path / "profiles.json"
    document = documents.dump(documents.parse({"id": "newer"})) | unknown
    path.write_text(json.dumps({"profiles": [document]}))
    mirror.start()
    assert Profile.objects.get(pk="newer").document == document
    mirror.start()
    assert json.loads(path.read_text()) == {"profiles": [document], "assignments": []}
