import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from guidance_core.findings import Finding
from guidance_site.cli import _recording, _status_text
from profiles_app.models import Session, Task
from tests.core.judge.proof.test_own_verify import NO_FIX
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop

URL = "/api/sessions/s/verification"
COUNTS = ("broken", "silenced", "loosened", "changed", "still_failing", "flaky", "accepted")
PROVEN = {
    "proof": "proven",
    "base": "a" * 40,
    "head": "b" * 40,
    "uncommitted": True,
    "refactor": False,
    "coarse": False,
    "passing": 455,
    "fixed": 12,
    **dict.fromkeys(COUNTS, 0),
}
UNPROVEN = PROVEN | {"proof": "unproven", "silenced": 2}
REVIEW = PROVEN | {"proof": "unproven", "needs_review": True, "removed": 2, "unseen": 1}
NOTHING = PROVEN | {"proof": "none", "needs_review": False, "fixed": 0}


@pytest.fixture(autouse=True)
def session(agent):
    agent.send(prompt("profile: bugfix"))


def outcome(agent):
    found = agent.session()["outcome"]
    return found["success"], found["source"]


def test_a_later_verification_replaces_an_earlier_and_a_posted_outcome_wins(agent):
    assert agent.post(URL, UNPROVEN).json() == {"status": "recorded", "is_outcome": True}
    assert outcome(agent) == (False, "verify")
    agent.post(URL, PROVEN)
    assert outcome(agent) == (True, "verify")
    agent.post("/api/sessions/s/outcome", {"success": False})
    assert agent.post(URL, PROVEN | {"fixed": 1}).json()["is_outcome"] is False
    assert outcome(agent) == (False, "posted")
    assert agent.session()["tasks"][-1]["verification"]["fixed"] == 1


@pytest.mark.parametrize("earlier", [PROVEN, UNPROVEN])
def test_a_commit_does_not_undo_the_verdict_on_its_code(agent, earlier):
    agent.post(URL, earlier)
    assert agent.post(URL, NOTHING).json()["is_outcome"] is False
    assert outcome(agent) == (earlier is PROVEN, "verify")


@pytest.mark.parametrize(
    ("earlier", "found", "words"),
    [
        *(
            (earlier, REVIEW, ("Needs review", "1 run with tests unseen"))
            for earlier in (None, PROVEN, UNPROVEN)
        ),
        (None, NOTHING, ("Nothing to prove",)),
    ],
)
def test_a_verdict_that_settles_nothing_leaves_no_outcome(agent, viewer, earlier, found, words):
    if earlier:
        agent.post(URL, earlier)
    assert agent.post(URL, found).json()["is_outcome"] is False
    session = agent.session()
    assert session["outcome"] is None
    assert found.items() <= session["tasks"][-1]["verification"].items()
    assert re.search(f"  {words[0].lower()}[,.]", _status_text.plain(session))
    page = viewer.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/").text
    assert all(said in page for said in (*words, "no verification gives one"))
    assert "0 tests fixed" not in page
    agent.post("/api/sessions/s/outcome", {"success": True})
    agent.post(URL, found)
    assert outcome(agent) == (True, "posted")


def test_every_kind_of_finding_is_kept_as_a_count(agent):
    verdict = replace(NO_FIX, tests={kind: ["test_secret"] for kind in Finding})
    client = SimpleNamespace(call=lambda path, body: agent.post(path, body).json())
    _recording.record(verdict, "s", client)
    found = agent.session()["tasks"][-1]["verification"]
    assert {found[kind] for kind in Finding} == {1}


def test_it_stays_with_its_task_and_outranks_what_the_judge_saw(agent, viewer):
    agent.send(RED, EDIT, GREEN, stop())
    agent.post(URL, UNPROVEN | {"command": "pytest secret", "tests": ["test_secret"]})
    page = viewer.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/").text
    for words in (
        "<h3>Unproven",
        "2 tests silenced",
        "12 tests fixed",
        "455 pass now",
    ):
        assert words in page
    agent.send(prompt("profile: build"), EDIT)
    first, second = agent.session()["tasks"]
    assert first["verification"].pop("verified_at")
    assert (first["proof"], first["verification"]) == ("unproven", UNPROVEN)
    assert second["verification"] is None
    assert "secret" not in str(list(Task.objects.values()))


def test_the_page_says_when_the_agents_own_verify_covered_the_checklist(agent, viewer):
    ran = {"tool_input": {"command": "condensate verify"}, "tool_response": {"exit_code": 0}}
    agent.send(EDIT, GREEN | ran)
    page = viewer.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/").text
    assert page.count("Covered by a proven verdict") == 2
    assert "own verify: proven" in page


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("proof", "maybe"),
        ("proof", None),
        ("base", "main"),
        ("head", "b" * 40 + "\n"),
        ("fixed", ["test_add"]),
        ("fixed", -1),
        ("fixed", True),
        ("passing", 10**30),
        ("refactor", "false"),
        ("needs_review", True),
        ("needs_review", None),
        ("dropped", ["test_add"]),
    ],
)
def test_a_bad_field_is_named(agent, name, value):
    answer = agent.post(URL, PROVEN | {name: value})
    assert answer.status_code == 400
    assert answer.json()["error"].startswith(f'"{name}" must be')
    assert agent.session()["outcome"] is None


def test_who_may_post(agent, make_caller, make_operator):
    assert make_caller("other").post(URL, PROVEN).status_code == 404
    assert type(agent)("").post(URL, PROVEN).status_code == 401
    assert make_operator("reader", "view_session").post(URL, PROVEN).status_code == 403
    assert agent.session()["outcome"] is None
    assert make_operator("steward", "change_session").post(URL, PROVEN).status_code == 200


def test_the_page_counts_the_places_that_are_held(agent, viewer):
    agent.post(URL, PROVEN | {"places": 5, "places_held": 4})
    assert agent.session()["tasks"][-1]["verification"]["places_held"] == 4
    page = viewer.get(f"/admin/profiles_app/session/{Session.objects.get().pk}/change/").text
    assert "4 of 5 changed places held" in page
