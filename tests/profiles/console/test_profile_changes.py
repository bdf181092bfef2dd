"""Restore, import and save each show what they will do before they do it."""

import json

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from guidance_core import documents
from guidance_core.documents import files
from profiles_app.models import Caller, Profile, Session
from profiles_app.services import catalog
from tests.profiles.api.events import EDIT, RED, prompt, stop
from tests.profiles.console.test_profiles import MARKUP, accept, form, upload, url

SHOWN = {"id": "shown", "label": "it failed (needs a run that fails before the first edit)"}
FIXED = {"id": "fixed", "label": "it passes (needs a run that passes after the last edit)"}
IDLE = {
    "id": "mine",
    "check_commands": ["./qa | tail"],
    "notes": [{"id": "rm", "on": "command", "pattern": "\brm\b", "text": "Careful."}],
}


def store_idle():
    catalog.save(documents.parse_stored(json.dumps(IDLE)))


def test_a_restore_shows_its_change_and_saves_a_version_that_names_its_source(editor, define):
    define("mine", description=MARKUP)
    define("mine", description="second")
    history = editor.get(url("history", "mine")).text
    assert url("restore", "mine", 1) in history
    assert url("restore", "mine", 2) not in history
    page = editor.get(url("restore", "mine", 1)).text
    assert "<td>second</td><td>&lt;img" in page
    assert catalog.find("mine").description == "second"
    after = editor.post(url("restore", "mine", 1), {"version": 2}, follow=True).text
    assert "Changed by editor (restored version 1)" in after
    assert (catalog.find("mine").description, Profile.objects.get(pk="mine").version) == (MARKUP, 3)
    assert "nothing to restore" in editor.get(url("restore", "mine", 1)).text


def test_a_restore_does_not_undo_a_save_that_it_did_not_show(editor, define):
    define("mine", description="first")
    define("mine", description="second")
    catalog.save(documents.parse({"id": "mine", "description": "Hers"}), "ada")
    page = editor.post(url("restore", "mine", 1), {"version": 2}).text
    assert "ada saved this profile" in page
    assert "<td>Hers</td><td>first</td>" in page
    assert 'name="version" value="3"' in page
    assert catalog.find("mine").description == "Hers"


def test_a_restore_needs_the_right_to_edit_and_to_add_a_deleted_profile(viewer, editor, define):
    define("mine")
    define("mine", tier="advise")
    assert "Restore" not in viewer.get(url("history", "mine")).text
    assert viewer.post(url("restore", "mine", 1), {"version": 2}).status_code == 403
    catalog.delete("mine", "ada")
    viewer.user.user_permissions.add(Permission.objects.get(codename="change_profile"))
    assert viewer.post(url("restore", "mine", 1), {"version": 3}).status_code == 403
    editor.post(url("restore", "mine", 1), {"version": 3})
    assert catalog.find("mine").tier == "autonomous"


@pytest.mark.parametrize("number", [0, 2, 3, 10**30])
def test_only_a_version_with_a_document_is_restored(editor, define, number):
    define("mine")
    catalog.delete("mine", "ada")
    assert editor.post(url("restore", "mine", number), {"version": 2}).status_code == 404


def test_an_import_shows_new_changed_and_unchanged_and_then_saves_them(editor, define):
    define("same")
    define("other", tier="advise")
    given = [{"id": "same"}, {"id": "other"}, {"id": "fresh", "description": "Brand new"}]
    preview = upload(editor, json.dumps(given).encode())
    for told in (
        "1 new, 1 changed, 1 unchanged",
        "<td>advise</td><td>autonomous</td>",
        "Brand new",
    ):
        assert told in preview.text
    assert sorted(Profile.objects.custom().values_list("version", flat=True)) == [1, 1]
    assert "fresh created, other replaced, same unchanged" in accept(editor, preview).text


@pytest.mark.parametrize("meanwhile", ["same", "fresh"])
def test_an_import_saves_nothing_once_what_it_showed_is_untrue(editor, define, meanwhile):
    define("same")
    preview = upload(editor, b'[{"id": "same"}, {"id": "fresh"}, {"id": "another"}]')
    define(meanwhile, description="Theirs")
    assert "was changed meanwhile" in accept(editor, preview).text
    assert catalog.find(meanwhile).description == "Theirs"
    assert not Profile.objects.filter(pk="another").exists()


def test_the_difference_takes_no_query_for_each_profile(editor, define):
    costs = []
    for count in (1, 9):
        for number in range(count):
            define(f"p{number}")
        given = [{"id": f"p{number}", "tier": "advise"} for number in range(count)]
        with CaptureQueriesContext(connection) as queries:
            upload(editor, json.dumps(given).encode())
        costs.append(len(queries))
    assert costs[0] == costs[1]


def test_an_idle_part_is_refused_by_form_and_import(editor):
    page = editor.post(url("add"), form(check_commands="./gate\r\n./qa | tail")).text
    assert "Command 2: This would never count as a check. It is several commands." in page
    page = upload(editor, json.dumps(IDLE, indent=1).encode()).text
    assert "line 4: check_commands: This would never count" in page
    assert "line 10: notes.pattern: The pattern holds a control character, a backspace" in page
    assert r"double the backslash: \\b" in page
    assert not Profile.objects.custom().exists()


def test_a_stored_idle_part_still_opens_replays_imports_and_restores(editor, define, tmp_path):
    store_idle()
    assert r'value="\x08rm\x08"' in editor.get(url("change", "mine")).text
    (tmp_path / "mine.json").write_bytes(exported := editor.get(url("export", "mine")).content)
    assert files.load(tmp_path / "mine.json") == [catalog.find("mine")]
    assert "nothing to import" in upload(editor, exported).text
    define("mine")
    page = editor.get(url("restore", "mine", 1)).text
    assert "&lt;U+0008&gt;rm" in page
    assert "Check command 1: This would never count" in page


@pytest.fixture
def unproven(agent, define):
    """It has shown the failure, and not the fix."""
    define("mine", checklist=[SHOWN])
    define("mine", checklist=[SHOWN, FIXED])
    agent.send(prompt("profile: mine"), RED, EDIT)
    return agent


def keeping(*needs, **more):
    rows = {"item_id": [f"i{n}" for n, _ in enumerate(needs)], "item_label": ["x"] * len(needs)}
    return form(version=2, warn="yes", has_checklist="yes", item_need=needs, **rows) | more


def test_the_form_counts_the_running_sessions(editor, unproven, wait):
    page = editor.get(url("change", "mine")).text
    assert "1 running session gets a saved change at its next event. It is unproven." in page
    assert 'name="warn"' in page
    wait(hours=1)
    assert "running session gets" not in editor.get(url("change", "mine")).text


def test_a_session_under_its_callers_default_is_counted(editor, agent, define):
    define("mine")
    agent.send(prompt())
    assert "running session gets" not in editor.get(url("change", "mine")).text
    Caller.objects.update(default_profile="mine")
    assert "1 running session gets" in editor.get(url("change", "mine")).text


@pytest.mark.parametrize("fields", [keeping("failing-run"), keeping(has_checklist="no")])
def test_a_save_that_releases_a_session_asks_first(editor, unproven, fields):
    page = editor.post(url("change", "mine"), fields).text
    assert "releases 1 unproven session." in page
    assert 'name="warn"' not in page
    assert Profile.objects.get(pk="mine").version == 2
    editor.post(url("change", "mine"), {key: fields[key] for key in fields.keys() - {"warn"}})
    assert "block" not in str(unproven.send(stop()))


def test_a_save_that_releases_nobody_does_not_ask(editor, unproven):
    assert editor.post(url("change", "mine"), keeping("passing-run")).status_code == 302
    assert "block" in str(unproven.send(stop()))


def test_restore_and_import_warn_of_a_release_too(editor, unproven):
    assert "releases 1 unproven session." in editor.get(url("restore", "mine", 1)).text
    assert "releases 1 unproven session." in upload(editor, b'{"id": "mine"}').text
    lower = {"id": "mine", "tier": "advise", "checklist": [SHOWN, FIXED]}
    page = upload(editor, json.dumps(lower).encode()).text
    assert "no session is sent back" in page
    assert "releases" not in page


def test_only_a_confirmer_raises_a_tier_and_only_the_one_shown(
    editor, confirmer, agent, define, unproven
):
    define("mine", tier="observe", checklist=[SHOWN, FIXED])
    agent.send(prompt())
    define("mine", checklist=[SHOWN, FIXED])
    before, asked = agent.session(), agent.set_mode("mine")
    chosen = {"session": Session.objects.get().pk, "tier": "autonomous"}
    assert "you need the right to confirm" in editor.get(url("tier", "mine")).text
    assert editor.post(url("tier", "mine"), chosen).status_code == 403
    for wrong in ({"tier": "advise"}, {"session": "x"}):
        confirmer.post(url("tier", "mine"), chosen | wrong)
        assert agent.session()["tier"] == "observe"
    confirmer.post(url("tier", "mine"), chosen)
    after = agent.session()
    assert (after["tier"], after["tasks"]) == ("autonomous", before["tasks"])
    assert "Closed by confirmer" in confirmer.get(asked["url"]).text
