import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from guidance_core import documents
from guidance_core.judge.profile import Need
from profiles_app.models import Caller, Profile
from profiles_app.services import catalog

MARKUP = "<img src=x onerror=alert(1)>"
NOTE = {"note_id": "force", "note_on": "command", "note_pattern": "--force", "note_text": "Lease."}


def url(page, *args):
    return reverse(f"admin:profiles_app_profile_{page}", args=args)


def form(**fields):
    return {"id": "mine", "description": "Typed by me", "tier": "autonomous", **fields}


def items(count, label="what changed", need="line"):
    return {
        "has_checklist": "yes",
        "item_id": [f"i{number}" for number in range(count)],
        "item_label": [label] * count,
        "item_need": [need] * count,
    }


def upload(client, *contents):
    files = [SimpleUploadedFile("team.json", content) for content in contents]
    return client.post(url("import"), {"files": files})


def accept(client, preview):
    return client.post(url("import"), {"held": preview.context["held"]}, follow=True)


def test_side_by_side_shows_a_hold_out(viewer, define):
    define("trial", hold_out_percent=30)
    assert "<td>30%</td>" in viewer.get(url("changelist")).text


@pytest.mark.parametrize("need", Need)
def test_an_item_keeps_its_label_and_what_covers_it(editor, need):
    editor.post(url("add"), form(**items(1, "x" * 200, need.value)))
    (item,) = catalog.find("mine").checklist
    assert (item.label, item.need) == ("x" * 200, need)


@pytest.mark.parametrize(
    ("fields", "beside", "cause"),
    [
        pytest.param({"id": "BugFix"}, "id", "reserved", id="reserved-id"),
        pytest.param({"id": "a b"}, "id", "letters", id="malformed-id"),
        pytest.param({"id": "Taken"}, "id", "exists", id="existing-id"),
        pytest.param({"id": "taken", "tier": ""}, "id", "exists", id="existing-id-and-more"),
        pytest.param({"bash_output_lines": "0"}, "bash_output_lines", "1 or more", id="limit"),
        pytest.param(NOTE | {"note_pattern": "(a"}, "note_pattern1", "RE2", id="pattern"),
        pytest.param(items(13), "item_id13", "most is 12", id="thirteenth-item"),
        pytest.param(items(2) | {"item_id": ["a", "A"]}, "item_id2", "twice", id="repeated-item"),
        pytest.param(items(1, "a (needs a run)"), "item_label1", "contradicts", id="stray-mark"),
    ],
)
def test_a_fault_is_beside_its_field_and_the_form_is_kept(editor, define, fields, beside, cause):
    define("taken")
    page = editor.post(url("add"), form(**fields)).text
    assert cause in page.partition(f'id="{beside}-error">')[2].partition("</p>")[0]
    assert "Typed by me" in page
    assert [row.definition.description for row in Profile.objects.custom()] == [""]


def test_the_second_editor_sees_the_first_and_may_then_save(editor, define):
    define("mine")
    catalog.save(documents.parse({"id": "mine", "description": "Hers"}), "ada")
    page = editor.post(url("change", "mine"), form(version=1)).text
    assert "ada saved this profile" in page
    assert "<td>Hers</td><td>Typed by me</td>" in page
    assert 'name="version" value="2"' in page
    assert catalog.find("mine").description == "Hers"
    editor.post(url("change", "mine"), form(version=2))
    assert catalog.find("mine").description == "Typed by me"


def test_a_form_with_a_fault_stays_as_old_as_it_was(editor, define):
    define("mine")
    define("mine", tier="advise")
    page = editor.post(url("change", "mine"), form(version=1, tier="")).text
    assert 'name="version" value="1"' in page


def test_an_open_form_does_not_silently_bring_back_a_deleted_profile(editor, define):
    define("mine")
    catalog.delete("mine", "ada")
    assert "ada deleted this profile" in editor.post(url("change", "mine"), form(version=1)).text
    assert not Profile.objects.live().custom().exists()


def test_of_simultaneous_saves_one_wins(at_once, define):
    define("mine")

    def save(number):
        try:
            return catalog.save(replace(catalog.find("mine"), description=f"{number}"), version=1)
        except catalog.Outdated:
            return None

    assert sum(saved is not None for saved in at_once(4, save)) == 1


def test_history_says_who_changed_what(editor):
    editor.post(url("add"), form())
    editor.post(url("change", "mine"), form(version=1))
    accept(
        editor, upload(editor, b'{"id": "mine", "description": "Typed by me", "tier": "advise"}')
    )
    editor.post(url("delete", "mine"))
    page = editor.get(url("history", "mine")).text
    for told in ("Created by editor", "Changed by editor (import)", "Deleted by editor"):
        assert page.count(told) == 1
    assert "Tier</th><td>autonomous</td><td>advise</td>" in page
    assert "Version 4" not in page


def test_the_last_revision_on_a_page_is_compared_with_the_next_page(viewer, define):
    for number in range(21):
        define("mine", description=f"v{number}")
    assert "<td>v0</td><td>v1</td>" in viewer.get(url("history", "mine")).text


@pytest.mark.parametrize("use", ["default profile of: team", "assigned to: s", "waiting change"])
def test_a_profile_in_use_is_not_deleted(editor, agent, define, wait, use):
    define("mine")
    define("quiet", tier="observe")
    if "default" in use:
        Caller.objects.update(default_profile="mine")
    else:
        agent.set_mode("quiet" if "waiting" in use else "mine")
        agent.set_mode("mine")
    assert use in editor.post(url("delete", "mine"), follow=True).text
    assert catalog.find("mine")
    Caller.objects.update(default_profile=None)
    wait(hours=25)
    editor.post(url("delete", "mine"))
    assert "mine" not in editor.get(url("export")).text


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        pytest.param(NOTE | {"command": "git push --force"}, "Lease.", id="note-on-command"),
        pytest.param(NOTE | {"note_on": "reply", "reply": "--force"}, "Lease.", id="note-on-reply"),
        pytest.param(NOTE | {"command": "git push"}, "told nothing", id="no-match"),
        pytest.param(NOTE | {"command": "x --force", "tier": "observe"}, "not sent", id="observe"),
        pytest.param({"command": "./gate", "check_commands": "./gate"}, "is a check", id="check"),
        pytest.param(
            {
                "switches": "claim_check",
                "command": "pytest",
                "exit_code": 1,
                "reply": "Tests pass.",
            },
            "the latest such run failed",
            id="claim",
        ),
        pytest.param(NOTE | {"note_pattern": "(", "reply": "a"}, "RE2", id="bad-draft"),
        pytest.param({"command": "ls", "exit_code": "x"}, "Exit code", id="bad-exit-code"),
        pytest.param({"saved": "bugfix", "reply": "Done."}, "2 checklist items", id="built-in"),
        pytest.param({}, "Paste a command", id="nothing-pasted"),
    ],
)
def test_a_trial_is_judged_and_leaves_no_trace(editor, caplog, fields, told):
    with CaptureQueriesContext(connection) as queries:
        assert told in editor.post(url("try"), form(**fields)).text
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert not caplog.records


def test_an_export_is_the_apis_document_and_imports_unchanged(editor, agent, define):
    define("v_22", description="Größe", checklist=[{"id": "a", "label": "b (needs a run)"}])
    exported = editor.get(url("export", "v_22")).content
    assert json.loads(exported) | {"builtin": False} in agent.get("/api/profiles").json()["results"]
    assert "v_22 unchanged" in accept(editor, upload(editor, exported)).text
    assert Profile.objects.get(pk="v_22").version == 1


def test_a_bad_import_names_the_line_and_changes_nothing(editor):
    page = upload(editor, b'{"id": "good"}', b'{"id": "bad",\n"tier": "root"}').text
    assert "team.json, line 2: tier" in page
    assert not Profile.objects.custom().exists()


@pytest.mark.parametrize("role", ["viewer", "confirmer"])
def test_only_an_editor_edits(request, define, role):
    client = request.getfixturevalue(role)
    define("mine")
    assert 'name="tier"' not in client.get(url("change", "mine")).text
    for page in (url("add"), url("import"), url("change", "mine"), url("delete", "mine")):
        assert client.post(page, form(version=1)).status_code == 403


@pytest.mark.parametrize("page", ["change", "delete"])
def test_a_builtin_stays_as_it_is(editor, page):
    assert editor.post(url(page, "review"), form(version=0)).status_code == 403


def test_an_overridden_switch_is_shown_and_keeps_its_value(editor, settings, define):
    define("mine", masked_exit=True)
    assert "CONDENSATE_MASKED_EXIT" not in editor.get(url("changelist")).text
    off = frozenset({"masked_exit"})
    settings.CONDENSATE_SITE = replace(settings.CONDENSATE_SITE, switched_off=off)
    for page in (url("changelist"), url("change", "review"), url("change", "mine")):
        assert "CONDENSATE_MASKED_EXIT" in editor.get(page).text
    assert 'value="masked_exit" checked' in editor.get(url("change", "mine")).text


def test_markup_stays_text(editor, viewer):
    marked = form(description=MARKUP, **items(1, MARKUP), **NOTE | {"note_text": MARKUP})
    editor.post(url("add"), marked)
    pages = [
        editor.get(url("changelist")),
        editor.get(url("change", "mine")),
        viewer.get(url("change", "mine")),
        viewer.get(url("history", "mine")),
        editor.post(url("try"), marked | {"command": "x --force", "reply": "Done."}),
        upload(editor, json.dumps({MARKUP: 1}).encode()),
    ]
    for page in pages:
        assert "&lt;img src=x" in page.text
        assert MARKUP not in page.text


def test_the_list_costs_the_same_for_10_profiles_and_1000(viewer):
    costs = []
    for numbers in (range(5), range(5, 995)):
        Profile.objects.bulk_create(Profile(id=f"p{n}", document={"id": f"p{n}"}) for n in numbers)
        with CaptureQueriesContext(connection) as queries:
            page = viewer.get(url("changelist"))
        costs.append((len(queries), len(page.context["page"])))
    assert costs[0] == costs[1]
    assert [row.id for row in viewer.get(url("changelist"), {"q": "P994"}).context["page"]] == [
        "p994"
    ]
