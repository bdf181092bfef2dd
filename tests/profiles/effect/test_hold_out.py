import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from guidance_core import documents
from guidance_core.judge.profile import Profile
from profiles_app import models
from profiles_app.effect import comparison, hold_out
from profiles_app.models import Caller, Enrolment, Session
from tests.profiles.api.events import EDIT, GREEN, prompt, shell, stop

START = prompt("profile: trial")
MASKED, HEAVY = shell("pytest | tail -1"), shell("make -j")
NOTES = {"masked_exit": True, "ungated_heavy": True}
EFFECT = "/admin/profiles_app/effect/"


def arms(percent, profile="trial"):
    definition, caller = Profile(id=profile, hold_out_percent=percent), Caller(name="team")
    sessions = (Session(caller=caller, key=str(number)) for number in range(2000))
    return [hold_out.draw(session, definition, timezone.now()).held_out for session in sessions]


@pytest.mark.parametrize("percent", [1, 10, 50, 100])
def test_about_the_share_is_held_out(percent):
    error = (percent * (100 - percent) / 2000) ** 0.5
    assert abs(sum(arms(percent)) / 20 - percent) <= 3 * error


def test_another_experiment_or_secret_draws_afresh(settings):
    first, other_profile = arms(50), arms(50, "other")
    assert arms(50) == first
    settings.SECRET_KEY = "another"
    for second in (other_profile, arms(50)):
        assert 900 < sum(a == b for a, b in zip(first, second, strict=True)) < 1100


@pytest.mark.parametrize(
    ("signal", "reasons"),
    [
        pytest.param("", ["hold-out", "hold-out"], id="all"),
        pytest.param("masked_exit", ["hold-out", ""], id="one-note"),
    ],
)
def test_what_is_withheld_is_still_recorded(agent, define, signal, reasons):
    define("trial", **NOTES, hold_out_percent=100, hold_out_signal=signal)
    assert agent.send(START, MASKED) == {}
    agent.send(HEAVY)
    assert [row["reason"] for row in agent.rows()[1:]] == reasons


def test_an_edit_starts_a_new_experiment_and_moves_no_session(agent, define):
    define("trial", **NOTES, hold_out_percent=100, hold_out_signal="masked_exit")
    agent.send(START)
    define("trial", **NOTES, hold_out_percent=1, hold_out_signal="ungated_heavy")
    assert agent.send(MASKED) == {}
    assert agent.send(HEAVY) != {}
    agent.send(START, key="later")
    found = [(e.percent, e.running, e.guided + e.held_out) for e in comparison.experiments()]
    assert found == [(1, True, 1), (100, False, 1)]


def test_a_share_of_zero_ends_it_for_running_sessions(agent, define):
    define("trial", **NOTES, hold_out_percent=100)
    agent.send(START)
    define("trial", **NOTES)
    assert agent.send(MASKED) != {}


def test_only_work_under_the_profile_is_measured(agent, define):
    define("trial", hold_out_percent=100)
    agent.send(prompt(), EDIT, stop("All tests pass."), START, GREEN)
    assert comparison.experiments()[0].tool_calls.held_out.size == 0
    agent.send(stop(), prompt("profile: build"), EDIT, stop("All tests pass."))
    measures = Enrolment.objects.values_list("tool_calls", "stopped", "unbacked_claim", "proven")
    assert measures.get() == (1, True, False, None)


def test_events_at_once_enrol_once_and_all_count(at_once, agent, define):
    define("trial", hold_out_percent=50)
    agent.set_mode("trial")
    at_once(6, lambda number: agent.send(GREEN | {"tool_use_id": str(number)}))
    assert Enrolment.objects.get().tool_calls == 6


def test_a_quiet_event_with_no_hold_out_touches_none_of_this(agent):
    agent.send(prompt())
    with CaptureQueriesContext(connection) as queries:
        agent.send(GREEN)
    verbs = [query["sql"].split()[0] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert verbs == ["SELECT", "SELECT", "UPDATE"]


@pytest.mark.parametrize(
    ("percent", "signal", "cause"),
    [
        pytest.param(101, "", "from 0 to 100", id="too-large"),
        pytest.param(True, "", "from 0 to 100", id="boolean"),
        pytest.param(0.5, "", "from 0 to 100", id="fraction"),
        pytest.param(50, "masked", "one of", id="unknown-signal"),
        pytest.param(50, "keep_going", "never sends", id="switched-off"),
        pytest.param(50, "checklist_stop", "never sends", id="no-checklist"),
        pytest.param(50, "custom:gone", "never sends", id="no-such-note"),
    ],
)
def test_a_hold_out_that_cannot_work_is_refused(percent, signal, cause):
    with pytest.raises(documents.InvalidProfile, match=cause):
        documents.parse(
            {"id": "a", **NOTES, "hold_out_percent": percent, "hold_out_signal": signal}
        )


def test_the_form_sets_it_and_the_history_shows_it(editor):
    form = {"id": "trial", "tier": "advise", "hold_out_signal": "custom:force"}
    form |= {"note_id": "force", "note_on": "command", "note_pattern": "-f", "note_text": "No."}
    refused = editor.post("/admin/profiles_app/profile/add/", form | {"hold_out_percent": "half"})
    assert "Share held out: Use a whole number" in refused.text
    assert 'value="custom:force" selected' in refused.text
    editor.post("/admin/profiles_app/profile/add/", form | {"hold_out_percent": "25%"})
    saved = models.Profile.objects.get(id="trial").definition
    assert (saved.hold_out_percent, saved.hold_out_signal) == (25, "custom:force")
    assert "25%" in editor.get("/admin/profiles_app/profile/trial/history/").text


def test_a_small_experiment_has_not_enough_data(agent, define, viewer):
    define("trial", hold_out_percent=50)
    assert "no session has run under this hold-out" in viewer.get(EFFECT).text
    agent.send(START, stop())
    page = viewer.get(EFFECT).text
    assert "Not enough data" in page
    assert '<svg role="img"' not in page


@pytest.mark.parametrize(("posted", "warned"), [((True, True), False), ((True, None), True)])
def test_outcomes_for_one_arm_alone_get_a_warning(agent, define, viewer, posted, warned):
    define("trial", hold_out_percent=50)
    for number in range(60):
        agent.send(START, key=str(number))
    for held_out, success in enumerate(posted):
        Session.objects.filter(enrolments__held_out=held_out).update(success=success)
    assert ("posted more often" in viewer.get(EFFECT).text) == warned


def test_the_page_makes_as_many_queries_for_1_experiment_as_for_10(agent, define, viewer):
    counts = []
    for numbers in (range(1), range(1, 10)):
        for number in numbers:
            define(f"p{number}", **NOTES, hold_out_percent=50)
            agent.send(prompt(f"profile: p{number}"), MASKED, stop(), key=str(number))
        with CaptureQueriesContext(connection) as queries:
            assert viewer.get(EFFECT).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_each_measure_waits_for_its_own_data(agent, define, viewer):
    define("trial", hold_out_percent=50)
    for number in range(60):
        agent.send(START, stop(), key=str(number))
    [(_, panels)] = viewer.get(EFFECT).context["experiments"]
    verdicts = ["Not enough data", "No checklist", "No clear difference", "No clear difference"]
    assert [panel.verdict for panel in panels] == verdicts
