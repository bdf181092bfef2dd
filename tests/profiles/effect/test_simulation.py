"""Made-up sessions with a known truth, through the real draw and the comparison."""

import random
from types import SimpleNamespace
from unittest import mock

from django.utils import timezone

from guidance_core.judge.profile import Profile as Definition
from profiles_app.effect import comparison, hold_out
from profiles_app.effect.intervals import Mean, Share
from profiles_app.models import Caller, Enrolment, Profile, Session
from tests.profiles.api.events import EDIT, GREEN, prompt, stop

MEASURES = ("success", "proven", "unbacked_claims", "tool_calls")
NO_EFFECT = dict.fromkeys(MEASURES, 0)
PLANTED = {"success": 0.2, "proven": 0.3, "unbacked_claims": -0.15, "tool_calls": 8}


def experiments(count, size, effect):
    """`count` lists of `size` enrolments each, in which guidance adds `effect`."""
    rng, now, caller = random.Random(5), timezone.now(), SimpleNamespace(name="simulated")

    def enrolment(profile, key):
        row = hold_out.draw(SimpleNamespace(caller=caller, key=key), profile, now)
        gain = NO_EFFECT if row.held_out else effect
        succeeded = rng.random() < 0.5 + gain["success"]
        row.session.success = succeeded if rng.random() < 0.8 else None
        row.proven = rng.random() < 0.4 + gain["proven"]
        row.unbacked_claim = rng.random() < 0.25 + gain["unbacked_claims"]
        row.tool_calls = int(rng.lognormvariate(3, 0.7)) + gain["tool_calls"]
        return row

    profiles = [
        Definition(id=f"trial-{number}", hold_out_percent=(50, 30)[number % 2])
        for number in range(count)
    ]
    # Making the models would take most of the time.
    with mock.patch.object(hold_out, "Enrolment", SimpleNamespace):
        return [
            [enrolment(profile, f"{number}-{index}") for index in range(size)]
            for number, profile in enumerate(profiles)
        ]


def samples(rows):
    outcomes = [row.session.success for row in rows if row.session.success is not None]
    calls = [row.tool_calls for row in rows]
    return {
        "success": Share(len(outcomes), sum(outcomes)),
        "proven": Share(len(rows), sum(row.proven for row in rows)),
        "unbacked_claims": Share(len(rows), sum(row.unbacked_claim for row in rows)),
        "tool_calls": Mean(len(rows), sum(calls), sum(count**2 for count in calls)),
    }


def compare(rows):
    guided = samples([row for row in rows if not row.held_out])
    held_out = samples([row for row in rows if row.held_out])
    return {name: comparison.Comparison(guided[name], held_out[name]) for name in MEASURES}


def simulate(count, size, effect):
    found = [compare(rows) for rows in experiments(count, size, effect)]
    return {name: [one[name].difference for one in found] for name in MEASURES}


def share_covering(intervals, truth):
    return sum(one.low <= truth <= one.high for one in intervals) / len(intervals)


def test_with_no_effect_about_95_intervals_in_100_cover_zero():
    covered = {
        name: share_covering(found, 0) for name, found in simulate(400, 150, NO_EFFECT).items()
    }
    print(covered)
    # Three standard errors: of 400 intervals, and of all 1,600.
    assert all(0.917 <= share <= 0.983 for share in covered.values()), covered
    assert 0.934 <= sum(covered.values()) / len(covered) <= 0.966


def test_a_planted_effect_is_reported():
    for name, found in simulate(20, 1000, PLANTED).items():
        reported = sum(one.low > 0 if PLANTED[name] > 0 else one.high < 0 for one in found)
        print(name, reported, share_covering(found, PLANTED[name]))
        assert reported >= 19, name
        assert share_covering(found, PLANTED[name]) >= 0.8, name


def test_the_database_sums_up_each_experiment_as_the_simulation_does(db):
    caller, expected = Caller.objects.create(name="simulated"), {}
    for rows in experiments(4, 150, PLANTED):
        profile = Profile.objects.create(id=rows[0].profile_id, document={"id": rows[0].profile_id})
        common = {"caller": caller, "profile_id": profile.id, "tier": "advise"}
        sessions = Session.objects.bulk_create(
            Session(key=row.session.key, success=row.session.success, **common) for row in rows
        )
        Enrolment.objects.bulk_create(
            Enrolment(**vars(row) | {"session": session, "stopped": True, "muted": False})
            for row, session in zip(rows, sessions, strict=True)
        )
        expected[profile.id] = compare(rows)
    assert expected == {
        one.profile: {name: getattr(one, name) for name in MEASURES}
        for one in comparison.experiments()
    }


def test_an_agent_that_heeds_send_backs_shows_an_effect_on_the_page(agent, define, viewer):
    item = {"id": "verified", "label": "fixed (needs a run that passes after the last edit)"}
    define("trial", checklist=[item], hold_out_percent=50)
    sent_back = 0
    for number in range(60):
        key = f"task-{number}"
        answer = agent.send(prompt("profile: trial"), EDIT, stop("All tests pass."), key=key)
        if told := answer.get("decision") == "block":
            agent.send(GREEN, stop("All tests pass."), key=key)
        sent_back += told
        agent.post(f"/api/sessions/{key}/outcome", {"success": told or number % 3 == 0})
    page = viewer.get("/admin/profiles_app/effect/")
    [(experiment, panels)] = page.context["experiments"]
    assert (experiment.guided, experiment.held_out) == (sent_back, 60 - sent_back)
    assert {panel.title: panel.verdict for panel in panels} == {
        "Task succeeded": "Higher with guidance",
        "Ended proven": "Higher with guidance",
        "Unbacked claims": "Lower with guidance",
        "Tool calls": "Higher with guidance",
    }
    assert [line.value for line in panels[3].arms] == ["2.0", "1.0"]
    assert page.text.count('<svg role="img"') == 12
