import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from profiles_app.models import Caller, PendingChange, Profile, Session, SignInLink
from tests.profiles.api.events import EDIT, prompt

OPERATORS = "/admin/auth/user/"
JSON = "application/json"


@pytest.fixture
def change(agent, define):
    define("mine")
    agent.send(prompt("profile: bugfix"), EDIT)
    agent.set_mode("build")
    return PendingChange.objects.get()


@pytest.fixture
def holder(agent):
    return Client(headers={"Authorization": agent.authorization})


def everything():
    return [list(m.objects.values()) for m in (Caller, PendingChange, Profile, Session, User)]


@pytest.mark.parametrize(
    ("group", "beyond_viewing"),
    [
        ("Viewers", set()),
        ("Runners", {"run_thread"}),
        ("Confirmers", {"confirm_pendingchange", "change_session", "mark_intervention"}),
        (
            "Editors",
            {
                "add_profile",
                "change_profile",
                "delete_profile",
                "change_caller",
                "mark_intervention",
            },
        ),
    ],
)
def test_migrating_puts_a_role_back_in_step(db, group, beyond_viewing):
    rights = Group.objects.get(name=group).permissions
    rights.set(rights.model.objects.filter(codename="add_user"))
    call_command("migrate", verbosity=0, skip_checks=True)
    names = set(rights.values_list("codename", flat=True))
    assert {name for name in names if not name.startswith("view_")} == beyond_viewing
    assert {"view_intervention", "view_session", "view_pendingchange"} <= names
    assert ("view_thread" in names) == (group == "Runners")


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("who", "confirms", "edits"),
    [("holder", 403, 403), ("viewer", 403, 403), ("confirmer", 200, 403), ("editor", 403, 201)],
)
def test_the_api_keeps_the_rights_apart(request, change, who, confirms, edits):
    client = request.getfixturevalue(who)
    assert client.post(f"/api/pending/{change.pk}/confirm", {}, JSON).status_code == confirms
    assert client.post("/api/profiles", {"id": "new"}, JSON).status_code == edits


@pytest.mark.parametrize(("who", "status"), [("holder", 302), ("viewer", 403)])
def test_the_console_takes_no_change_without_the_right(request, change, who, status):
    client = request.getfixturevalue(who)
    caller, before = change.session.caller_id, everything()
    form = {"decision": "confirm", "fingerprint": change.fingerprint, "profile": "review"}
    for name, *args in [
        ("pendingchange_change", change.pk),
        ("session_change", change.session_id),
        ("profile_add",),
        ("profile_change", "mine"),
        ("profile_delete", "mine"),
        ("caller_add",),
        ("caller_change", caller),
        ("caller_revoke", caller),
        ("caller_token", caller),
    ]:
        answer = client.post(reverse(f"admin:profiles_app_{name}", args=args), form)
        assert answer.status_code == status, name
        assert status == 403 or answer.url.startswith("/admin/login/")
    assert everything() == before


@pytest.mark.parametrize("page", ["", "add/", "{}/change/", "{}/password/", "{}/link/"])
def test_only_an_administrator_manages_operators(signed_in, page):
    client = signed_in("all", "Viewers", "Confirmers", "Editors", "Runners")
    url = OPERATORS + page.format(client.user.pk)
    assert client.get(url).status_code == client.post(url).status_code == 403


def test_raw_permissions_and_links_have_no_page():
    assert not admin.site.is_registered(Group)
    assert not admin.site.is_registered(SignInLink)


def test_a_new_operator_gets_the_ticked_roles_and_a_link(admin_client):
    page = admin_client.post(f"{OPERATORS}add/", {"username": "new", "Confirmers": "on"}).url
    link = admin_client.post(page.replace("change", "link")).context["link"]
    user = Client().get(link, follow=True).context["user"]
    assert (user.username, user.is_superuser) == ("new", False)
    assert [group.name for group in user.groups.all()] == ["Confirmers"]


def test_a_link_made_behind_a_proxy_is_https(admin_client, viewer):
    headers = {"Origin": "https://testserver"}
    page = admin_client.post(f"{OPERATORS}{viewer.user.pk}/link/", headers=headers)
    assert page.context["link"].startswith("https://testserver/login/")


@pytest.mark.parametrize("name", ["ADMIN", "<b>", ""])
def test_a_taken_or_malformed_name_is_refused(admin_client, name):
    form = admin_client.post(f"{OPERATORS}add/", {"username": name}).context["form"]
    assert list(form.errors) == ["username"]


def test_a_role_can_be_swapped(admin_client, editor):
    form = {"Viewers": "on", "is_active": "on"}
    admin_client.post(f"{OPERATORS}{editor.user.pk}/change/", form)
    assert [group.name for group in editor.user.groups.all()] == ["Viewers"]


def test_a_new_password_ends_the_operators_sessions(admin_client, viewer):
    form = {"password": "a long phrase", "again": "a long phrase"}
    admin_client.post(f"{OPERATORS}{viewer.user.pk}/password/", form)
    assert viewer.get("/admin/").status_code == 302
    assert viewer.login(username="viewer", password="a long phrase")


def test_shutting_out_ends_sessions_and_links(admin_client, viewer):
    page = f"{OPERATORS}{viewer.user.pk}/"
    link = admin_client.post(f"{page}link/").context["link"]
    admin_client.post(f"{page}change/", {"Viewers": "on"})
    assert viewer.get("/admin/").status_code == 302
    assert Client().get(link).status_code == 403


def test_administrators_cannot_shut_themselves_out(admin_client, admin_user):
    assert admin_client.post(f"{OPERATORS}{admin_user.pk}/change/").status_code == 302
    admin_user.refresh_from_db()
    assert admin_user.is_superuser and admin_user.is_active


def test_the_list_makes_as_many_queries_for_10_as_for_1000(admin_client):
    counts = []
    for numbers in (range(10), range(10, 1000)):
        users = User.objects.bulk_create(User(username=f"<i>{number}") for number in numbers)
        Group.objects.get(name="Editors").user_set.add(*users)
        with CaptureQueriesContext(connection) as queries:
            page = admin_client.get(OPERATORS).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "&lt;i&gt;0" in page
