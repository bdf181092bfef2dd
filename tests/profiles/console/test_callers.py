import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from guidance_core.lib.errors import Refused
from profiles_app.access import credentials
from profiles_app.models import Caller, PendingChange, Profile, Session, Task
from tests.profiles.api.events import EDIT, prompt

CALLERS = "/admin/profiles_app/caller/"


@pytest.fixture
def team(agent):
    return f"{CALLERS}{Caller.objects.get().pk}/"


def test_a_new_callers_token_is_shown_once(admin_client):
    page = admin_client.post(f"{CALLERS}add/", {"name": "ci", "default_profile": "review"})
    token = page.context["token"]
    caller = credentials.caller_with(token)
    assert (caller.name, caller.default_profile_id) == ("ci", "review")
    assert token in page.text
    assert "no-store" in page["Cache-Control"]
    later = admin_client.get(f"{CALLERS}{caller.pk}/change/").text
    assert token not in f"{later}{list(LogEntry.objects.values())}{admin_client.session.items()}"


@pytest.mark.parametrize("name", ["team", "two words", "<b>", "x" * 65, ""])
def test_a_taken_or_malformed_name_is_a_form_error(admin_client, agent, name):
    page = admin_client.post(f"{CALLERS}add/", {"name": name})
    assert list(page.context["form"].errors) == ["name"]
    assert Caller.objects.count() == 1


def test_the_default_profile_reaches_the_next_session(editor, agent, team):
    editor.post(f"{team}change/", {"default_profile": "review"})
    agent.send(prompt("Look at this."))
    assert agent.session()["profile"] == "review"


@pytest.mark.parametrize(
    ("groups", "before", "sent", "after"),
    [
        pytest.param(["Editors"], False, "on", False, id="editor-cannot-tick"),
        pytest.param(["Editors"], True, "", True, id="a-disabled-box-posts-nothing"),
        pytest.param(["Editors", "Runners"], False, "on", True, id="runner-ticks"),
        pytest.param(["Editors", "Runners"], True, "", False, id="runner-unticks"),
    ],
)
def test_only_who_may_run_agents_lets_a_caller(signed_in, team, groups, before, sent, after):
    Caller.objects.update(may_start_agents=before)
    client = signed_in("someone", *groups)
    assert ("needs the Run agents" in client.get(f"{team}change/").text) == (len(groups) == 1)
    client.post(f"{team}change/", {"default_profile": "review", "may_start_agents": sent})
    caller = Caller.objects.get()
    assert (caller.default_profile_id, caller.may_start_agents) == ("review", after)


def test_an_editors_old_tab_does_not_bring_the_right_back(editor, team):
    Caller.objects.update(may_start_agents=True)
    seen = editor.get(f"{team}change/").context["form"].seen
    Caller.objects.update(may_start_agents=False)
    editor.post(f"{team}change/", {"seen": seen, "may_start_agents": "on"})
    assert not Caller.objects.get().may_start_agents


def test_the_right_to_add_callers_gives_no_token_that_starts_agents(editor, team):
    editor.user.user_permissions.add(Permission.objects.get(codename="add_caller"))
    token = editor.post(f"{CALLERS}add/", {"name": "ci", "may_start_agents": "on"}).context["token"]
    assert not credentials.caller_with(token).may_start_agents
    Caller.objects.filter(name="team").update(may_start_agents=True)
    editor.post(f"{team}revoke/")
    assert "Make a new token" not in editor.get(f"{team}change/").text
    assert editor.post(f"{team}token/").status_code == 403
    assert Caller.objects.get(name="team").token_hash is None


def test_a_deleted_profile_cannot_be_the_default(editor, team, define):
    define("gone")
    Profile.objects.filter(pk="gone").update(deleted_at=timezone.now())
    page = editor.post(f"{team}change/", {"default_profile": "gone"})
    assert list(page.context["form"].errors) == ["default_profile"]


def test_revoking_asks_first(editor, agent, team):
    assert "Revoke the token of team?" in editor.get(f"{team}revoke/").text
    assert agent.get("/api/pending").status_code == 200
    editor.post(f"{team}revoke/")
    assert agent.get("/api/pending").status_code == 401


def test_revoking_closes_that_callers_waiting_changes(editor, agent, team, make_caller):
    for caller in (agent, make_caller("other")):
        caller.send(prompt("profile: bugfix"), EDIT)
        caller.set_mode("build")
    assert "1 waiting change will be closed" in editor.get(f"{team}revoke/").text
    editor.post(f"{team}revoke/")
    changes = PendingChange.objects.order_by("pk").values_list("status", "decided_by")
    assert list(changes) == [("closed", "editor"), ("pending", "")]


def test_the_form_warns_of_the_sessions_that_a_default_reaches(
    editor, agent, team, make_caller, wait
):
    Caller.objects.update(default_profile_id="bugfix")
    agent.send(prompt(), EDIT, key="long-idle")
    wait(hours=1)
    agent.send(prompt("profile: build"), EDIT, key="assigned")
    make_caller("other").send(prompt(), EDIT)
    assert "running session" not in editor.get(f"{team}change/").text
    agent.send(prompt(), EDIT, key="unproven")
    agent.send(prompt(), key="proven")
    Session.objects.filter(key="proven").update(project="billing")
    Task.objects.filter(session__key="proven").update(proof="proven")
    page = editor.get(f"{team}change/")
    assert [session.key for session in page.context["reached"]["named"]] == ["unproven", "proven"]
    for words in ("reaches 2 running sessions", "1 is unproven", "billing"):
        assert words in page.text


def test_only_a_revoked_caller_gets_a_new_token(admin_client, team):
    assert "has a token already" in admin_client.post(f"{team}token/", follow=True).text
    credentials.revoke_token("team")
    assert credentials.caller_with(admin_client.post(f"{team}token/").context["token"])


def test_the_heading_keeps_a_names_letter_case(viewer, team):
    assert "<h1>team</h1>" in viewer.get(f"{team}change/").text


def test_an_empty_list_offers_only_what_the_operator_may_do(viewer, admin_client):
    assert "Add one here" in admin_client.get(CALLERS).text
    assert "Ask an administrator" in viewer.get(CALLERS).text


def test_a_viewer_is_offered_no_change(viewer, team):
    page = viewer.get(f"{team}change/").text
    assert "needs the Edit role" in page
    assert "revoke/" not in page


@pytest.mark.parametrize("pk", ["99", "x", "9" * 30])
def test_an_unknown_caller_is_not_found(viewer, pk):
    assert viewer.get(f"{CALLERS}{pk}/change/").status_code == 404


def test_the_list_makes_as_many_queries_for_10_as_for_1000(viewer):
    counts = []
    for numbers in (range(10), range(10, 1000)):
        Caller.objects.bulk_create(
            Caller(name=f"<i>{n}", default_profile_id="build") for n in numbers
        )
        with CaptureQueriesContext(connection) as queries:
            page = viewer.get(CALLERS).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "&lt;i&gt;0" in page


@pytest.mark.parametrize(("name", "twin"), [("ci", "CI"), ("Équipe", "équipe")])
def test_a_new_name_may_not_differ_only_in_case_but_a_stored_pair_works(admin_client, name, twin):
    credentials.create_token(name)
    page = admin_client.post("/admin/profiles_app/caller/add/", {"name": twin})
    assert "only in case" in page.context["form"].errors["name"][0]
    with pytest.raises(Refused, match="only in case"):
        credentials.create_token(twin)
    stored = Caller.objects.create(name=twin)
    assert credentials.caller_with(credentials.create_token(twin)) == stored
    credentials.revoke_token(name)
    assert credentials.caller_with(credentials.create_token(name)).name == name
