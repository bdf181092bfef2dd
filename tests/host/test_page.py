# Fixtures are imported by name.
# ruff: noqa: F811

import logging
import subprocess
import sys

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from guidance_site.config.database import POSTGRESQL, SQLITE
from guidance_site.config.sharing import why_shared
from host_app import terminal, threads
from host_app.running import hub
from host_app.running.starting import BRIEF
from profiles_app.models import Caller, Session
from tests.host.asker import MENU
from tests.host.served import host_home, own_server  # noqa: F401
from tests.host.waiting import until
from tests.profiles.console.conftest import make_caller, signed_in  # noqa: F401

LIST = "/admin/host_app/thread/"
START = f"{LIST}start/"


@pytest.fixture
def runner(own_server, signed_in):
    return signed_in("runner", "Runners")


@pytest.fixture
def form(tmp_path):
    return {"brief": "Fix it.", "guidance": "type:bug", "folder": str(tmp_path), "agent": "asker"}


@pytest.fixture
def start(runner, form):
    """A thread whose agent has come to wait."""

    def start(**fields):
        answer = runner.post(START, form | fields)
        assert answer.status_code == 302, answer.context["form"].errors
        thread = threads.find(answer.url.split("/")[-2])
        until(lambda: hub.status(thread).state == "blocked")
        return thread

    return start


@pytest.mark.parametrize(
    ("listens_on", "hosts", "engine", "cause"),
    [
        pytest.param("127.0.0.1", ["localhost", "[::1]"], SQLITE, "", id="default"),
        pytest.param("::1", [], SQLITE, "", id="ipv6-loopback"),
        pytest.param("0.0.0.0", ["127.0.0.1"], SQLITE, "listens on", id="every-address"),
        pytest.param("", [], SQLITE, "was not started", id="another-wsgi-server"),
        pytest.param("localhost", ["*"], SQLITE, "answers to", id="any-name"),
        pytest.param("localhost", ["localhost.example"], SQLITE, "answers to", id="look-alike"),
        pytest.param("localhost", [], POSTGRESQL, "uses PostgreSQL", id="postgresql"),
    ],
)
def test_what_makes_a_server_shared(listens_on, hosts, engine, cause):
    found = why_shared(listens_on, hosts, engine)
    assert found.startswith(cause) if cause else found == ""


@pytest.mark.parametrize(
    ("shared", "meta", "cause"),
    [
        pytest.param("uses PostgreSQL", {}, "it uses PostgreSQL", id="shared"),
        pytest.param("", {"REMOTE_ADDR": "192.0.2.1"}, "own machine.", id="remote"),
        pytest.param("", {"HTTP_FORWARDED": "for=x"}, "a proxy", id="forwarded"),
        pytest.param("", {"HTTP_X_FORWARDED_PROTO": ""}, "a proxy", id="x-forwarded"),
    ],
)
def test_only_the_hosts_own_machine_gets_in(runner, form, settings, shared, meta, cause):
    settings.CONDENSATE_SHARED = shared
    for answer in (
        runner.get(LIST, **meta),
        runner.get(f"{LIST}t-00000000/", **meta),
        runner.post(START, form, **meta),
    ):
        assert (answer.status_code, cause in answer.text) == (403, True)
    assert threads.ids() == []


def test_seeing_and_typing_are_rights_of_their_own(start, signed_in, form):
    thread = start()
    page = f"{LIST}{thread.id}/"
    other = signed_in("other", "Viewers", "Confirmers", "Editors")
    assert LIST not in other.get("/admin/").text
    assert [other.get(url).status_code for url in (LIST, page, START)] == [403, 403, 403]
    other.user.user_permissions.add(Permission.objects.get(codename="view_thread"))
    assert [other.get(url).status_code for url in (LIST, page, START)] == [200, 200, 403]
    assert "<textarea" not in other.get(page).text
    for url in (LIST, page, START):
        assert other.post(url, form | {"action": "stop", "marked": thread.id}).status_code == 403
    assert (threads.ids(), hub.status(thread).ended_at) == ([thread.id], None)


def test_a_thread_starts_under_its_profile_and_the_choice_is_kept(runner, start):
    thread = start(agent="quick", brief="One\r\nTwo ")
    assert thread.read(BRIEF) == "One\nTwo "
    page = runner.get(LIST)
    [line] = page.context["lines"]
    assert (line["agent"], line["model"], line["session"].in_force) == (
        "asker",
        "small-1",
        "bugfix",
    )
    assert f"/admin/profiles_app/session/{Session.objects.get().pk}/change/" in page.text
    assert page.context["runs"] == runner.get(START).context["form"]["agent"].value() == "quick"
    assert "broken.settleMs" in page.text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        pytest.param({"folder": "src"}, "full path", id="relative-folder"),
        pytest.param({"folder": "~\0"}, "Null characters", id="nul"),
        pytest.param({"folder": "/" + "x" * 5000}, "full path", id="long-folder"),
        pytest.param({"agent": "sh -c id"}, "valid choice", id="a-command-is-no-agent"),
        pytest.param({"model": "--yolo"}, "leading dash", id="an-option-is-no-model"),
        pytest.param({"worktree": "on"}, "is not a git repository", id="no-repository"),
    ],
)
def test_a_refused_start_names_the_cause_and_keeps_the_brief(runner, form, fields, cause):
    page = runner.post(START, form | fields).text
    assert cause in page
    assert "Fix it.</textarea>" in page
    assert threads.ids() == []


def test_each_marked_row_gets_its_own_result(runner, start):
    asking, menu = start(), start(brief="Show a menu.")
    page = runner.post(LIST, {"action": "reply", "reply": "main", "marked": [menu.id, asking.id]})
    assert [result.refused for result in page.context["results"]] == [True, False]
    assert (page.context["marked"], page.context["reply"]) == ({menu.id}, "main")
    assert f"condensate attach {menu.id}" in page.text
    until(lambda: "Heard: main" in terminal.screen(asking))
    assert "main" not in terminal.screen(menu)


def test_a_thread_is_removed_only_once_stopped(runner, start):
    page = f"{LIST}{start().id}/"
    assert "still running" in runner.post(page, {"action": "remove"}).text
    assert runner.post(page, {"action": "stop"}).url == page
    until(lambda: runner.get(page).context["line"]["state"] == "Stopped")
    assert runner.post(page, {"action": "remove"}).url == LIST
    assert runner.get(page).status_code == 404
    assert "too late</textarea>" in runner.post(page, {"action": "reply", "reply": "too late"}).text


def test_private_text_stays_text_and_is_not_stored(runner, start, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    asking, menu = start(brief="<i>MARKER</i>"), start(brief="MARKER menu")
    assert "&lt;b&gt;branch" in runner.get(LIST).text
    cookies = ""
    for marked in ([asking.id], [menu.id]):
        runner.post(LIST, {"action": "reply", "reply": "<i>MARKER", "marked": marked})
        cookies += runner.cookies.output()
        # The cookie is compressed, so the messages are read as well.
        cookies += str(list(runner.get(LIST).context["messages"]))
    until(lambda: "Heard: <i>MARKER" in terminal.screen(asking))
    for url in (LIST, f"{LIST}{asking.id}/"):
        page = runner.get(url).text
        assert "&lt;i&gt;MARKER" in page
        assert "<i>MARKER" not in page
    call_command("dumpdata")
    kept = capsys.readouterr().out + caplog.text + cookies + str(dict(runner.session))
    assert f"{asking.id}: typed" in kept
    assert "steer_profile" in kept
    assert not [text for text in ("MARKER", MENU, "<b>branch") if text in kept]


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_while_tmux_runs(runner, start, monkeypatch):
    in_transaction, popen = [], subprocess.Popen.__init__

    def watched(*args, **kwargs):
        in_transaction.append(connection.in_atomic_block)
        popen(*args, **kwargs)

    monkeypatch.setattr(subprocess.Popen, "__init__", watched)
    thread = start()
    for action in ("reply", "stop", "reply"):
        runner.post(LIST, {"action": action, "reply": "main", "marked": thread.id})
    assert set(in_transaction) == {False}


def test_proof_is_the_right_callers_and_costs_one_query(runner, make_caller, tmp_path):
    stranger, team = make_caller("stranger"), make_caller("team")
    counts = []
    for total in (2, 20):
        while len(threads.ids()) < total:
            token = team.authorization.split()[1] if len(threads.ids()) % 2 else ""
            thread = threads.Thread(agent="asker", cwd=str(tmp_path), token=token)
            thread.save()
            stranger.set_mode("explore", thread.id)
            team.set_mode("review", thread.id)
        with CaptureQueriesContext(connection) as queries:
            lines = runner.get(LIST).context["lines"]
        counts.append(len(queries))
    assert counts[0] == counts[1]
    found = [line["session"].caller for line in lines if line["session"]]
    assert found == [Caller.objects.get(name="team")] * 10


def test_a_server_whose_shell_names_another_keeps_its_threads(start, host_home, monkeypatch):
    monkeypatch.setenv("CONDENSATE_URL", "http://team.invalid")
    monkeypatch.setenv("CONDENSATE_TOKEN", "the-teams")
    thread = start()
    assert (thread.url, thread.token) == ("http://testserver", (host_home / "token").read_text())


WITHOUT_THE_HOST = """
import sys
sys.modules["host_app"] = None
import django
from guidance_site import settings
settings.INSTALLED_APPS.remove("host_app")
django.setup()
from django.core.management import call_command
from django.test import Client
from profiles_app.access import credentials
call_command("migrate", verbosity=0)
client = Client(headers={"Host": "localhost"})
print(client.get("/login/" + credentials.create_sign_in_link(), follow=True).text)
token = {"Authorization": "Bearer " + credentials.create_token("local")}
listing = {"id": 1, "method": "tools/list"}
print(client.post("/mcp", listing, "application/json", headers=token).text)
"""


def test_the_site_works_without_the_host(installation):
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "guidance_site.settings"}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_HOST], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in ("Pending changes", "harness__set_mode"))
    assert not any(text in done.stdout for text in (LIST, "harness__start_agent"))
