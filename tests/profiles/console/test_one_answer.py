"""The list, the page, the API and `status` agree on a session, whatever changes around it."""

import re
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from django.utils.html import strip_tags

from guidance_core import documents
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_site.cli import status
from profiles_app.models import Caller
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop

LIST = "/admin/profiles_app/session/"
FIX = documents.dump(BUILTIN_PROFILES["bugfix"]) | {"id": "fix"}
SKIPS = shell("pytest -q", "9 passed, 122 skipped in 0.10s")
LINT = shell("ruff check", "All checks passed!")
WITH_CHECKS = {
    "hook_event_name": "SessionStart",
    "condensate_introduction": {"config": '[checks]\nlint = "ruff check"\n'},
}
WORK = {
    "proven": ([RED, EDIT, GREEN, stop()], ("fix", "proven", [], 0)),
    "skips": ([RED, EDIT, SKIPS, stop()], ("fix", "proven", [], 122)),
    "unproven": ([RED, EDIT, stop(), stop()], ("fix", "unproven", ["verified"], 0)),
    "running": ([RED, EDIT], ("fix", "unproven", ["verified"], 0)),
}
# The trigger of the row that a running session gets.
CHANGES = {
    "no-default": "default-changed",
    "other-default": "default-changed",
    "no-checklist": "profile-edited",
    "longer-checklist": "profile-edited",
    "lower-tier": "profile-edited",
    "clock": "expired",
}


def first(pattern, text):
    found = re.search(pattern, text, re.DOTALL)
    return " ".join(strip_tags(found[1]).split()) if found else ""


def read(profile, words):
    """Profile, proof, missing items and skipped tests, from what a person is shown."""
    proof = first(r"\b((?:un)?proven)", words.lower()) or "none"
    missing = re.findall(r"[\w-]+", first(r"[Mm]issing:? ([^.)]+)", words))
    return profile, proof, missing, int(first(r"(\d+)(?: tests)? skipped", words) or 0)


@pytest.fixture
def answer(agent, viewer, monkeypatch):
    client = SimpleNamespace(call=lambda path: agent.get(path).json())
    monkeypatch.setattr(status, "Client", lambda: client)

    def answer():
        session, [listed] = agent.session(), agent.get("/api/sessions").json()["results"]
        row, page = viewer.get(LIST).text, viewer.get(session["url"]).text
        printed = CliRunner().invoke(status.command, ["s"])
        fields = ("task_profile", "proof", "missing", "skipped")
        one = tuple(session[name] for name in fields)
        assert tuple(listed[name] for name in fields) == one
        assert [item["id"] for item in session["checklist"] if not item["covered"]] == one[2]
        cells = (rf'<td class="l-{name}">(.*?)(?:<p |</td>)' for name in ("whole", "proof"))
        assert read(*(first(cell, row) for cell in cells)) == one
        profile = first(r"<dt>Profile</dt>.*?c-heading[^>]*>(.*?)<", page)
        assert read(profile, first(r"<h3>((?:Proven|Unproven|No checklist).*?)</p>", page)) == one
        profile, proof = first(r"Profile +([\w-]+)", printed.output), r"Proof +([^\n]+)"
        assert read(profile, first(proof, printed.output)) == one
        assert printed.exit_code == (3 if one[1] == "unproven" else 0)
        return one

    return answer


@pytest.fixture
def work_then(agent, define, wait):
    """Does the work, and returns what makes the change."""

    def work_then(events, change):
        define(**FIX)
        define("other", checklist=[{"id": "api", "label": "is stable"}])
        if change.endswith("default"):
            Caller.objects.update(default_profile="fix")
        else:
            agent.set_mode("fix")
        agent.send(prompt(), *events)
        longer = [*FIX["checklist"], {"id": "docs", "label": "are current"}]
        return {
            "no-default": lambda: Caller.objects.update(default_profile=None),
            "other-default": lambda: Caller.objects.update(default_profile="other"),
            "no-checklist": lambda: define(**FIX | {"checklist": None}),
            "longer-checklist": lambda: define(**FIX | {"checklist": longer}),
            "lower-tier": lambda: define(**FIX | {"tier": "advise"}),
            "clock": lambda: wait(hours=7),
        }[change]

    return work_then


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("work", WORK)
def test_the_answer_stands_until_there_is_more_work(agent, answer, work_then, work, change):
    events, expected = WORK[work]
    make_change = work_then(events, change)
    assert answer() == expected
    [task] = agent.session()["tasks"]
    make_change()
    assert answer() == expected
    for later in ([prompt("Thanks."), stop()], [prompt("Go on."), EDIT, GREEN, stop()]):
        agent.send(*later)
        answer()
    if work != "running" and change != "lower-tier":
        kept = agent.session()["tasks"][0]
        assert kept | {"ended_at": None} == task


@pytest.mark.parametrize(("change", "trigger"), CHANGES.items())
@pytest.mark.parametrize("work", ["running", "proven"])
def test_only_a_running_session_gets_a_row(agent, work_then, work, change, trigger):
    make_change = work_then(WORK[work][0], change)
    earlier = len(agent.rows())
    make_change()
    agent.send(shell("ls"), shell("ls"))
    rows = [row for row in agent.rows()[earlier:] if row["signal"] == "mode_change"]
    said = [(row["mode_change"]["trigger"], row["text"]) for row in rows]
    lack = "It was unproven, with verified missing."
    assert said == ([(trigger, lack)] if work == "running" else [])


@pytest.mark.parametrize("change", ["no-default", "no-checklist"])
def test_an_edit_after_the_change_is_not_shown_as_proven(agent, answer, work_then, change):
    work_then([RED, EDIT, GREEN], change)()
    agent.send(EDIT, stop())
    assert answer()[1] == "none"
    fix, later = agent.session()["tasks"]
    assert (fix["proof"], len(fix["steps"]), len(later["steps"])) == ("proven", 3, 1)


@pytest.mark.parametrize("profile", ["bugfix", "build"])
def test_a_projects_checks_outlast_a_running_assignment(agent, answer, wait, profile):
    agent.send(WITH_CHECKS, prompt("profile: review"), GREEN, prompt(f"profile: {profile}"), EDIT)
    wait(hours=7)
    agent.send(EDIT)
    assert answer() == ("deploy-default", "unproven", ["lint"], 0)
    assert "Condensate: proven." in agent.send(LINT, stop())["systemMessage"]
    assert answer() == ("deploy-default", "proven", [], 0)


def test_a_stop_with_no_new_work_does_not_call_an_unproven_fix_proven(agent, answer, wait):
    agent.send(WITH_CHECKS, prompt("profile: bugfix"), RED, EDIT, LINT, stop(), stop())
    wait(hours=7)
    assert agent.send(prompt("Thanks."), stop()) == {}
    assert answer() == ("bugfix", "unproven", ["verified"], 0)


def test_a_proof_that_outlasts_an_assignment_keeps_its_task(agent, answer, wait):
    agent.send(prompt("profile: bugfix"), shell("ls"))
    before, items = answer(), agent.session()["checklist"]
    wait(hours=7)
    agent.send(RED)
    assert (answer(), agent.session()["checklist"]) == (before, items)
    assert [len(task["steps"]) for task in agent.session()["tasks"]] == [0, 1]
