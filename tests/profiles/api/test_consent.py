import pytest
from django.contrib.auth.models import User
from django.test import Client

from profiles_app.models import Caller, PendingChange, Session
from tests.profiles.api.events import EDIT, GREEN, RED, prompt


@pytest.fixture
def change(agent):
    """The address of a waiting change from bugfix to build."""
    agent.send(prompt("profile: bugfix"), EDIT)
    return f"/api/pending/{agent.set_mode('build', reason='too hard')['id']}"


def mode_changes(agent):
    return [row["mode_change"] for row in agent.rows() if row["signal"] == "mode_change"]


def in_force(agent, key="s"):
    session = agent.session(key)
    return session["profile"], session["tier"]


@pytest.mark.parametrize(
    ("start", "events", "wanted", "status"),
    [
        pytest.param("deploy-default", [EDIT], "Review", "applied", id="default-to-task"),
        pytest.param("bugfix", [prompt()], "build", "applied", id="no-tool-yet"),
        pytest.param("bugfix", [prompt(), EDIT], "build", "pending", id="unmet-checklist"),
        pytest.param("bugfix", [prompt(), EDIT], "bugfix", "applied", id="not-leaving"),
        pytest.param("bugfix", [prompt(), RED, EDIT, GREEN], "build", "applied", id="met"),
        pytest.param("build", [EDIT], "quiet", "applied", id="lower-tier"),
        pytest.param("quiet", [EDIT], "build", "pending", id="higher-tier"),
    ],
)
def test_only_a_widening_waits(agent, define, start, events, wanted, status):
    define("quiet", tier="observe")
    agent.set_mode(start)
    agent.send(*events)
    answer = agent.post("/api/set_mode", {"profile": wanted}, {"X-Condensate-Session": "s"})
    applied = status == "applied"
    assert (answer.status_code, answer.json()["status"]) == (200 if applied else 202, status)
    assert agent.session()["profile"] == (wanted.lower() if applied else start)
    assert len(mode_changes(agent)) == (2 if applied else 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param({"session": "s", "profile": "nope"}, "bugfix, build", id="unknown"),
        pytest.param({"session": "s", "profile": "\x00\ud800"}, "bugfix, build", id="unstorable"),
        pytest.param({"session": "s"}, "profile", id="no-profile"),
        pytest.param({"profile": "build"}, "session", id="no-session"),
        pytest.param({"session": 1, "profile": "build"}, "text", id="wrong-type"),
    ],
)
def test_a_bad_request_names_its_cause(agent, body, cause):
    answer = agent.post("/api/set_mode", body)
    assert (answer.status_code, answer.json()["status"]) == (400, "error")
    assert cause in answer.json()["error"]
    assert not Session.objects.exists()


def test_a_reason_is_cut_and_made_storable(agent):
    agent.set_mode("build", reason="\x00\ud800" + "x" * 600)
    assert agent.rows()[0]["text"] == "\ufffd\ufffd" + "x" * 498


def test_the_users_line_leaves_a_checklist_and_starts_afresh(agent):
    agent.send(prompt("profile: bugfix"), RED, EDIT, prompt("profile: bugfix\nAnother bug."))
    assert agent.session()["missing"] == ["reproduced", "verified"]
    agent.send(EDIT, prompt("profile: explore"))
    assert mode_changes(agent)[-1] == {
        "old_profile_id": "bugfix",
        "new_profile_id": "explore",
        "trigger": "user-requested",
    }


@pytest.mark.parametrize(
    ("line", "notice"),
    [
        pytest.param("profile: nope", "Known profiles: bugfix", id="unknown"),
        pytest.param("profile: build", "http://testserver/admin/", id="higher-tier"),
    ],
)
def test_the_user_is_told_why_a_line_did_not_apply(agent, define, line, notice):
    define("quiet", tier="observe")
    agent.set_mode("quiet")
    assert notice in agent.send(prompt(line))["systemMessage"]
    assert in_force(agent) == ("quiet", "observe")


def test_look_up_goes_assignment_then_callers_default_and_proof_is_kept(agent, wait):
    agent.send(prompt())
    assert agent.session()["profile"] == "deploy-default"
    Caller.objects.update(default_profile="explore")
    assert agent.session()["profile"] == "explore"
    agent.send(prompt("profile: bugfix"), RED)
    wait(hours=5, minutes=59)
    assert agent.session()["profile"] == "bugfix"
    wait(minutes=2)
    agent.send(EDIT, GREEN)
    session = agent.session()
    assert (session["profile"], session["missing"]) == ("explore", ["verified"])


def test_nothing_but_an_assignment_raises_a_tier(agent, define, wait):
    define("mine", tier="advise")
    Caller.objects.update(default_profile="mine")
    agent.send(prompt(), key="unassigned")
    agent.set_mode("mine")
    define("mine", tier="autonomous")
    assert in_force(agent) == ("mine", "advise")
    Caller.objects.update(default_profile="build")
    assert in_force(agent, "unassigned") == ("build", "advise")
    wait(hours=7)
    assert in_force(agent) == ("build", "advise")


def test_lowering_a_profiles_tier_takes_effect_at_once(agent, define):
    define("mine", tier="autonomous")
    agent.set_mode("mine")
    define("mine", tier="observe")
    assert in_force(agent) == ("mine", "observe")


def test_the_same_request_returns_the_change_and_another_replaces_it(agent, operator, change):
    assert change.endswith(f"/{agent.set_mode('build')['id']}")
    agent.set_mode("explore")
    assert [row["profile"] for row in agent.get("/api/pending").json()["results"]] == ["explore"]
    assert "replaced" in operator.post(f"{change}/confirm").json()["error"]


def test_a_change_expires_after_a_day(agent, operator, change, wait):
    wait(hours=24)
    assert operator.get("/api/pending").json() == {"results": [], "next": None}
    assert "expired" in operator.post(f"{change}/confirm").json()["error"]


def test_two_confirmations_at_once_apply_once(at_once, agent, operator, change):
    answers = at_once(4, lambda _: operator.post(f"{change}/confirm").status_code)
    assert sorted(answers) == [200, 409, 409, 409]
    assert mode_changes(agent)[1:] == [
        {
            "old_profile_id": "bugfix",
            "new_profile_id": "build",
            "trigger": "operator-confirmed",
            "confirmed_by": "admin",
        }
    ]


def test_a_rejection_records_who_and_why_and_adds_no_row(agent, operator, change):
    decided = operator.post(f"{change}/reject", {"reason": "write the test"}).json()
    assert (decided["decided_by"], decided["decision_reason"]) == ("admin", "write the test")
    assert decided["decided_at"]
    assert (agent.session()["profile"], len(mode_changes(agent))) == ("bugfix", 1)


@pytest.mark.parametrize("what", ["profile", "assignment"])
def test_a_stale_confirmation_shows_the_new_difference(agent, operator, define, wait, what):
    define("quiet", tier="observe")
    define("loud", tier="advise")
    agent.set_mode("quiet")
    confirm = f"/api/pending/{agent.set_mode('loud')['id']}/confirm"
    shown = operator.get("/api/pending").json()["results"][0]
    if what == "profile":
        define("loud", tier="autonomous")
    else:
        wait(hours=7)
    assert operator.post(confirm).status_code == 409
    current = operator.post(confirm, {"fingerprint": shown["fingerprint"]}).json()["change"]
    assert current["difference"] != shown["difference"]
    assert operator.post(confirm, {"fingerprint": current["fingerprint"]}).status_code == 200
    assert in_force(agent) == ("loud", current["difference"]["tier"]["new"])


def test_further_work_does_not_make_a_change_stale(agent, operator, change):
    agent.send(RED, EDIT)
    assert operator.post(f"{change}/confirm").status_code == 200


@pytest.mark.parametrize("decision", ["confirm", "reject"])
def test_deciding_is_a_right_of_its_own(agent, make_operator, change, decision):
    editor = make_operator("editor", "view_pendingchange", "add_profile", "change_profile")
    assert agent.post(f"{change}/{decision}").status_code == 403
    assert editor.post(f"{change}/{decision}").status_code == 403
    decider = make_operator("decider", "confirm_pendingchange")
    assert decider.post(f"{change}/{decision}").status_code == 200


def test_a_caller_sees_only_its_own_changes(make_caller, change):
    assert make_caller("other").get("/api/pending").json()["results"] == []


def test_a_cookie_needs_the_csrf_token(operator, change):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(User.objects.get())
    assert browser.post(f"{change}/confirm", {}, "application/json").status_code == 403
    assert browser.get(PendingChange.objects.get().get_absolute_url()).status_code == 200
    headers = {"X-CSRFToken": browser.cookies["condensate_csrf"].value}
    answer = browser.post(f"{change}/confirm", {}, "application/json", headers=headers)
    assert answer.status_code == 200
