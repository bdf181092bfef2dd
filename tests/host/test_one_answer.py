"""A thread has its session's name, profile and proof, wherever it is shown."""
# Fixtures are imported by name.
# ruff: noqa: F811

import json
import subprocess
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from guidance_site.cli import run
from guidance_site.cli import threads as listing
from host_app.running import starting
from host_app.threads import Thread
from profiles_app.models import Caller, Session
from tests.host.served import host_home, own_server  # noqa: F401
from tests.host.test_start_agent import call, head  # noqa: F401
from tests.profiles.api.conftest import define, make_caller, wait  # noqa: F401
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop
from tests.profiles.console.conftest import signed_in  # noqa: F401

LIST = "/admin/host_app/thread/"
PLACE = {"project": "billing", "branch": "<b>fix"}
START = {"hook_event_name": "SessionStart", "condensate_introduction": PLACE}


@pytest.fixture
def thread(head, tmp_path, monkeypatch):
    """Started in a repository. Its client reaches the test's server."""
    project = tmp_path / "shop"
    subprocess.run(["git", "init", "-qb", "main", project], check=True)
    token = head.authorization.split()[1]
    order = starting.Order(brief="Fix it.", cwd=str(project), agent="asker", token=token)
    client = SimpleNamespace(call=lambda path: head.get(path).json())
    monkeypatch.setattr(Thread, "client", lambda *_: client)
    with starting.prepared(order, {}, lambda _: {}, headless=False) as (thread, _):
        return thread


@pytest.fixture
def told(head, thread, signed_in):
    """The pages, and then the command's and the tool's fields."""

    def told():
        runner = signed_in("runner", "Runners")
        pages = [runner.get(url).text for url in (LIST, f"{LIST}{thread.id}/")]
        listed = json.loads(CliRunner().invoke(listing.command, ["--json"]).stdout)
        return pages, [listed, call(head, {"thread": thread.id})]

    return told


@pytest.mark.parametrize("change", ["default", "clock"])
@pytest.mark.parametrize(("runs", "proof", "code"), [([GREEN], "proven", 0), ([], "unproven", 3)])
def test_finished_work_keeps_its_profile_and_proof(
    head, thread, told, wait, change, runs, proof, code
):
    if change == "default":
        Caller.objects.update(default_profile_id="bugfix")
    else:
        head.set_mode("bugfix", thread.id)
    head.send(START, prompt(), RED, EDIT, *runs, stop(), stop(), key=thread.id)
    Caller.objects.update(default_profile_id="explore")
    if change == "clock":
        wait(hours=7)
    session = Session.objects.get()
    assert (session.task.profile, session.task.proof) == ("bugfix", proof)
    pages, answers = told()
    for page in pages:
        assert all(text in page for text in (">bugfix<", f">{proof.title()}<", "&lt;b&gt;fix"))
    assert ["explore" in page for page in pages] == [False, True]
    for answer in answers:
        assert answer.items() >= (PLACE | {"profile": "bugfix", "proof": proof}).items()
    assert run._exit_by_proof(thread) == code


def test_a_checklist_added_later_does_not_reach_finished_work(head, thread, told, define):
    define("mine")
    head.set_mode("mine", thread.id)
    head.send(prompt(), EDIT, stop(), key=thread.id)
    define("mine", checklist=[{"id": "docs", "label": "what changed"}])
    pages, answers = told()
    assert all(">No checklist<" in page for page in pages)
    assert [(one["profile"], one["proof"]) for one in answers] == [("mine", "none")] * 2
    assert run._exit_by_proof(thread) == 0


def test_with_no_introduction_a_thread_is_named_by_where_it_started(head, thread, told):
    head.send(prompt(), key=thread.id)
    pages, answers = told()
    assert all(">shop<" in page and ">main<" in page for page in pages)
    assert [(one["project"], one["branch"]) for one in answers] == [("shop", "main")] * 2
    assert "shop · main" in CliRunner().invoke(listing.command).stdout
