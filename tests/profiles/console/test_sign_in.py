import base64
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.cache.backends import db as database_cache
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from guidance_site.config import environment
from profiles_app.access import credentials

LOGIN = "/admin/login/"
WANTED = "/admin/profiles_app/pendingchange/7/change/?a=b%20c"
GOOD = {"password": "a long phrase", "again": "a long phrase"}


def link(name="viewer"):
    return reverse("sign-in", args=[credentials.create_sign_in_link(name)])


def by_form(password, name="viewer", **extra):
    return Client().post(LOGIN, {"username": name, "password": password}, **extra)


def by_api(password, name="viewer"):
    basic = base64.b64encode(f"{name}:{password}".encode()).decode()
    return Client().get("/api/pending", headers={"Authorization": f"Basic {basic}"})


@pytest.fixture
def locked(viewer):
    for _ in range(5):
        by_form("wrong")


def test_the_page_says_how_to_get_a_link(client, db):
    assert "condensate login" in client.get(LOGIN).text


def test_a_password_leads_to_the_wanted_page(client, viewer):
    page = client.get(WANTED).url
    assert client.post(page, {"username": "viewer", "password": "secret"}).url == WANTED


def test_a_link_leads_to_the_wanted_page_once(client, viewer):
    client.get(WANTED, follow=True)
    assert client.get(link()).url == WANTED
    assert client.get(link()).url == "/admin/"


@pytest.mark.parametrize("headers", [{"Accept": "*/*"}, {"Sec-Fetch-Mode": "cors"}], ids=str)
def test_polling_does_not_replace_the_wanted_page(client, viewer, headers):
    client.get(WANTED, follow=True)
    client.get(LOGIN, {"next": "/admin/status"}, headers=headers)
    assert client.get(link()).url == WANTED


@pytest.mark.parametrize("url", ["https://a.example/", "//a.example", "/\\a.example", "admin:x"])
def test_a_link_leads_to_no_other_site(client, viewer, url):
    assert "condensate_next" not in client.get(LOGIN, {"next": url}).cookies
    client.cookies["condensate_next"] = url
    assert client.get(link()).url == "/admin/"


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        pytest.param("head", {}, id="head"),
        pytest.param("get", {"Sec-Purpose": "prefetch;prerender"}, id="prefetch"),
        pytest.param("get", {"User-Agent": "Slackbot-LinkExpanding 1.0"}, id="chat-preview"),
    ],
)
def test_looking_at_a_link_does_not_spend_it(client, viewer, method, headers):
    url = link()
    assert getattr(client, method)(url, headers=headers).status_code == 200
    assert "_auth_user_id" not in client.session
    assert client.post(url, headers=headers).status_code == 302
    assert Client().get(url).status_code == 403


@pytest.mark.parametrize("guess", [by_form, by_api], ids=["form", "api"])
def test_five_failures_stop_both_ways_in(viewer, guess):
    for _ in range(4):
        guess("wrong")
    assert by_api("secret").status_code == 200
    guess("wrong")
    assert "Try again in 15 minutes" in by_form("secret").text
    assert by_api("secret").status_code == 429
    assert "Try again in 15 minutes" in by_api("secret").json()["error"]


def test_the_limit_runs_out(locked, monkeypatch):
    later = timezone.now() + timedelta(minutes=15, seconds=1)
    monkeypatch.setattr(database_cache, "tz_now", lambda: later)
    assert by_form("secret").status_code == 302


def test_a_link_passes_the_limit_and_lifts_it(client, locked):
    assert client.get(link()).status_code == 302
    assert by_form("secret").status_code == 302


def test_the_limit_spares_other_operators_and_callers(locked, editor, agent):
    assert by_form("secret", "editor").status_code == 302
    assert agent.get("/api/pending").status_code == 200


def test_an_address_cannot_try_name_after_name(viewer):
    for number in range(30):
        by_form("wrong", f"name{number}")
    assert "Too many failed" in by_form("secret").text
    assert by_form("secret", REMOTE_ADDR="127.0.0.2").status_code == 302


def test_a_failure_keeps_nothing_that_was_typed(db, caplog):
    assert by_api("typed-password", "typed-name\0").status_code == 401
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key, value FROM failed_sign_ins")
        stored = [(key, base64.b64decode(value)) for key, value in cursor.fetchall()]
    assert len(stored) == 2
    assert "typed" not in f"{stored}{caplog.text}"


def test_a_link_replaces_a_forgotten_password_once(client, viewer):
    own = reverse("admin:own_password")
    assert f'href="{own}">Replace it' in client.get(link(), follow=True).text
    assert "current" in viewer.post(own, GOOD).context["form"].errors
    assert client.post(own, GOOD).status_code == 302
    assert by_form(GOOD["password"]).status_code == 302
    assert viewer.get("/admin/status").status_code == 401
    assert "current" in client.post(own, GOOD).context["form"].errors


@pytest.mark.parametrize(("minutes", "asks"), [(14, False), (16, True)])
def test_a_link_stands_in_for_the_password_only_briefly(viewer, wait, minutes, asks):
    viewer.get(link())
    wait(minutes=minutes)
    assert ("Current password" in viewer.get(reverse("admin:own_password")).text) == asks


def test_a_link_gives_nothing_to_a_copy_of_the_earlier_cookie(client, viewer):
    client.cookies["condensate_session"] = viewer.cookies["condensate_session"].value
    viewer.get(link())
    assert client.get("/admin/status").status_code == 401


def test_another_operators_link_asks_before_it_switches(viewer, editor):
    url = link("editor")
    assert "Switch to editor?" in viewer.get(url).text
    assert viewer.get("/admin/").context["user"] == viewer.user
    page = viewer.post(url, follow=True)
    assert page.context["user"] == editor.user
    assert "now signed in as &quot;editor&quot;" in page.text


def test_a_spent_link_says_who_is_still_signed_in(client, viewer, editor):
    url = link("editor")
    client.get(url)
    assert "still signed in as &quot;viewer&quot;" in viewer.get(url, follow=True).text
    assert "Current password" in viewer.get(reverse("admin:own_password")).text


def test_a_first_password_needs_no_old_one(client, db):
    client.get(link(None))
    assert client.post(reverse("admin:own_password"), GOOD, follow=True).context["user"].is_staff
    assert by_form(GOOD["password"], "operator").status_code == 302


@pytest.mark.parametrize(
    ("form", "faults"),
    [
        pytest.param(GOOD | {"current": "wrong"}, ["current"], id="wrong-current"),
        pytest.param(GOOD | {"current": "secret", "again": "x"}, ["again"], id="differ"),
        pytest.param({"current": "secret", "password": "a", "again": "a"}, ["password"], id="weak"),
    ],
)
def test_a_bad_new_password_changes_nothing(viewer, form, faults):
    assert list(viewer.post(reverse("admin:own_password"), form).context["form"].errors) == faults
    assert User.objects.get().check_password("secret")


@pytest.mark.parametrize("url", [LOGIN, "/admin/profiles_app/caller/add/", "/api/profiles"])
def test_a_post_needs_the_csrf_token(admin_user, url):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    assert client.post(url, {"name": "ci"}).status_code == 403


@pytest.mark.parametrize(("origin", "status"), [("testserver", 302), ("a.example", 403)])
def test_a_post_must_come_from_this_site(viewer, origin, status):
    client = Client(enforce_csrf_checks=True, headers={"Origin": f"http://{origin}"})
    token = client.get(LOGIN).cookies["condensate_csrf"].value
    form = {"username": "viewer", "password": "secret", "csrfmiddlewaretoken": token}
    assert client.post(LOGIN, form).status_code == status


def test_an_unknown_host_is_refused_and_spends_no_link(client, viewer):
    url = link()
    assert "CONDENSATE_ALLOWED_HOSTS" in client.get(url, headers={"Host": "a.example"}).text
    assert client.get(url).status_code == 302


def test_only_hosts_named_in_full_are_trusted_behind_a_proxy(monkeypatch):
    monkeypatch.setenv("CONDENSATE_ALLOWED_HOSTS", "a.example, .b.example,*")
    assert environment.https_origins() == ["https://a.example"]


@pytest.mark.parametrize("url", ["a.example/key", "ftp://a/key", "http:///key", "http://a:x/key"])
def test_a_bad_webhook_is_named_but_not_shown(monkeypatch, url):
    monkeypatch.setenv("CONDENSATE_WEBHOOK_URL", url)
    with pytest.raises(ImproperlyConfigured, match="CONDENSATE_WEBHOOK_URL") as error:
        environment.web_address("CONDENSATE_WEBHOOK_URL")
    assert "key" not in str(error.value)


@pytest.mark.parametrize("page", ["", "done/"])
def test_the_stock_password_pages_lead_to_ours(viewer, page):
    assert viewer.get(f"/admin/password_change/{page}").url == reverse("admin:own_password")
