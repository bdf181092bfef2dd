import pytest
from django.db import IntegrityError

from guidance_core import documents
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.profile import Tier
from profiles_app.models import Profile
from profiles_app.services import catalog
from tests.profiles.api.events import prompt, shell

NOTE = {"id": "force", "on": "command", "pattern": "push.*--force", "text": "Use a lease."}
ITEM = {"id": "docs", "label": "what changed"}


def listed(api):
    return {profile["id"]: profile for profile in api.get("/api/profiles").json()["results"]}


def test_builtin_profiles_have_the_sites_tier(agent, settings):
    settings.CONDENSATE_CONSENT_TIER = Tier.ADVISE
    assert {id: profile["tier"] for id, profile in listed(agent).items()} == dict.fromkeys(
        ["bugfix", "build", "deploy-default", "explore", "review"], "advise"
    )


def test_a_posted_profile_guides_the_next_event(agent, operator):
    assert operator.post("/api/profiles", {"id": "Mine"}).status_code == 201
    agent.send(prompt("profile: mine"))
    assert operator.post("/api/profiles", {"id": "mine", "notes": [NOTE]}).status_code == 200
    assert "Use a lease." in str(agent.send(shell("git push --force")))


def test_a_copy_of_bugfix_needs_the_same_runs(operator):
    operator.post("/api/profiles", listed(operator)["bugfix"] | {"id": "copy"})
    original, copy = (Profile.definition_of(id).checklist for id in ("bugfix", "copy"))
    assert [item.need for item in copy] == [item.need for item in original]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        pytest.param("id", "BugFix", "reserved", id="reserved"),
        pytest.param("id", "a b", "letters", id="malformed-id"),
        pytest.param("tier", "root", "observe", id="tier"),
        pytest.param("keep_going", "yes", "true or false", id="switch"),
        pytest.param("keepgoing", True, "No such field", id="misspelt"),
        pytest.param("description", "\x00", "NUL", id="nul"),
        pytest.param("description", "\ud800", "surrogate", id="lone-surrogate"),
        pytest.param("bash_output_lines", True, "whole number", id="limit"),
        pytest.param("checklist", [ITEM] * 13, "most is 12", id="thirteen-items"),
        pytest.param("checklist", [ITEM] * 2, "twice", id="repeated-item"),
        pytest.param("checklist", [ITEM | {"label": "x" * 201}], "most is 200", id="long-label"),
        pytest.param("checklist", [ITEM | {"label": "\x07"}], "empty", id="unprintable-label"),
        pytest.param("check_commands", "make qa", "list", id="not-a-list"),
        pytest.param("check_commands", ["./qa | tail"], "never count", id="idle-check"),
        pytest.param("notes", [NOTE | {"pattern": "(?=a)"}], "RE2", id="lookahead"),
        pytest.param("notes", [NOTE | {"on": []}], "command, output", id="note-target"),
    ],
)
def test_a_bad_field_is_named(operator, field, value, cause):
    answer = operator.post("/api/profiles", {"id": "mine", field: value})
    assert answer.status_code == 400
    assert cause in answer.json()["fields"][field]
    assert len(listed(operator)) == 5


def test_a_deleted_profile_is_gone_until_its_id_is_used_again(agent, operator, define):
    define("mine")
    catalog.delete("mine", "ada")
    assert "mine" not in listed(agent)
    assert "mine" not in agent.set_mode("mine")["error"].partition("Known profiles")[2]
    assert operator.post("/api/profiles", {"id": "mine"}).status_code == 201
    assert agent.set_mode("mine") == {"status": "applied"}
    revisions = Profile.objects.get(pk="mine").revisions.order_by("version")
    assert [revision.saved_by for revision in revisions] == ["", "ada", "admin (API)"]


def test_editing_is_a_right_of_its_own(agent, make_operator, define):
    define("mine")
    viewer = make_operator("viewer", "view_profile", "confirm_pendingchange")
    for api in (agent, viewer, make_operator("adder", "add_profile")):
        assert api.post("/api/profiles", {"id": "mine"}).status_code == 403
    assert make_operator("nobody").get("/api/profiles").status_code == 403


@pytest.mark.parametrize("id", ["review", "Review"])
def test_the_database_reserves_builtin_ids(db, id):
    with pytest.raises(IntegrityError):
        Profile(id=id, document={}).save()


@pytest.mark.parametrize("builtin", ["review", "bugfix"])
def test_a_copy_of_a_builtin_needs_what_the_builtin_needs(builtin):
    original = BUILTIN_PROFILES[builtin]
    copy = documents.parse(documents.dump(original) | {"id": "copy"})
    assert [item.need for item in copy.checklist] == [item.need for item in original.checklist]
