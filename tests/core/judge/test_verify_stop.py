"""What the judge makes of the `verify` that a hook runs at a stop."""

import json
from dataclasses import replace

import pytest

from guidance_core.judge import set_project_checks
from guidance_core.judge.profile import Tier
from guidance_core.judge.verdict_lines import PARTIAL, UNSHOWN
from tests.core.judge.workshop import Workshop

pytestmark = pytest.mark.process

NAME = "tests/test_other.py::test_one"
PROVEN = {"proof": "proven", "fixed": 1, "passing": 12, "places": 3, "places_held": 2}
NONE_SHOWS = {"proof": "unproven", "passing": 12}
BROKEN = NONE_SHOWS | {"broken": 1, "names": [NAME], "failures": f"{NAME}\n | assert 0"}
NEW_FAILS = BROKEN | {"new_failing": 1}
REVIEW = NONE_SHOWS | {"needs_review": True, "changed": 1, "names": [NAME]}
NEAREST = NONE_SHOWS | {"only_nearest": True}


def edited(folder, profile="build"):
    return Workshop(folder, profile).prompt("Add it.").edit()


@pytest.mark.parametrize(
    ("profile", "found", "reply", "is_sent_back", "proof", "line"),
    [
        ("build", PROVEN, "Done.", False, "proven", "hold 2 of 3 changed places"),
        ("bugfix", PROVEN, "All tests pass.", False, "proven", "saw 1 test fail without"),
        ("build", BROKEN, "Done.", True, "unproven", "found 1 test broken"),
        (
            "deploy-default",
            BROKEN | {"broken": 0, "loosened": 1},
            "Done.",
            True,
            "unproven",
            "loos",
        ),
        ("build", NONE_SHOWS, "All tests pass.", False, "none", UNSHOWN),
        ("bugfix", NONE_SHOWS, "Done.", True, "unproven", "no test that shows the fix"),
        ("build", NEW_FAILS, "Done.", False, "unproven", "found 1 test broken"),
        ("build", NEW_FAILS, "All tests pass.", True, "unproven", "found 1 test broken"),
        ("bugfix", NEW_FAILS, "Done.", True, "unproven", "found 1 test broken"),
        ("build", REVIEW, "Done.", False, "unproven", "needs review."),
        ("bugfix", REVIEW, "Done.", False, "unproven", "1 test with a new expectation"),
        ("build", NEAREST, "Done.", False, "none", PARTIAL),
        ("build", PROVEN | {"only_nearest": True}, "Done.", False, "none", PARTIAL),
        ("build", BROKEN | {"only_nearest": True}, "Done.", True, "unproven", "1 test broken"),
    ],
)
def test_each_finding(tmp_path, profile, found, reply, is_sent_back, proof, line):
    shop = edited(tmp_path, profile).stop(reply, found)
    assert list(shop.said) == ["verify_stop"] * is_sent_back
    assert shop.proof == proof
    assert line in shop.line


def test_the_agent_gets_the_names_and_nothing_keeps_them(tmp_path):
    shop = edited(tmp_path).stop(found=BROKEN)
    assert NAME in shop.said["verify_stop"]
    assert "assert 0" in shop.said["verify_stop"]
    kept = json.dumps([shop.state.dump(), [one.text for one in shop.verdict.decisions]])
    assert [word for word in ("test_one", "assert 0", "calc", "project/") if word in kept] == []


def test_it_asks_once_for_each_set_of_tests(tmp_path):
    shop = edited(tmp_path, "bugfix").stop(found=BROKEN)
    assert (shop.stop("I cannot.", BROKEN).said, shop.asked) == ({}, [])
    assert shop.edit(text="1").stop(found=BROKEN).said == {}
    assert list(
        shop.edit(text="2").stop(found=BROKEN | {"names": ["x"], "failures": "x"}).said
    ) == ["verify_stop"]


def test_what_ran_outranks_what_was_seen(tmp_path):
    shop = Workshop(tmp_path).fixed()
    assert shop.proof == "proven"
    assert shop.stop(found=NONE_SHOWS).state.record.missing == ["reproduced", "verified"]


def test_a_script_may_show_the_fix(tmp_path):
    shop = Workshop(tmp_path).prompt().red("python repro.py", output="AssertionError").edit()
    assert shop.green("python repro.py", output="").stop(found=NONE_SHOWS).said == {}
    assert shop.proof == "proven"


def test_it_covers_the_projects_checks(tmp_path):
    shop = edited(tmp_path)
    set_project_checks(shop.state, {"tests": "pytest", "lint": "ruff check && mypy"})
    assert shop.stop(found=NONE_SHOWS | {"checks": {"tests": True, "lint": True}}).said == {}
    assert shop.line == f"{UNSHOWN} Passed after the last edit: tests, lint."
    shop.edit(text="1").stop(found=NONE_SHOWS | {"checks": {"tests": True, "lint": False}})
    assert "- lint:" in shop.said["checklist_stop"]


@pytest.mark.parametrize(
    "story",
    [
        pytest.param(lambda s: s.prompt(), id="no-change"),
        pytest.param(lambda s: s.prompt().edit("docs/index.md"), id="docs"),
        pytest.param(lambda s: s.by_hand("calc.py").prompt(), id="from-before-the-task"),
        pytest.param(lambda s: s.prompt().by_hand("calc.py"), id="a-persons"),
        pytest.param(lambda s: s.prompt().edit().shell("git checkout ."), id="undone"),
        pytest.param(lambda s: s.prompt().edit().green().by_hand("calc.py"), id="mixed"),
        pytest.param(lambda s: s.prompt().edit().stop(found=PROVEN).prompt("Why?"), id="known"),
        pytest.param(lambda s: s.prompt().edit().stop(found={"obstacle": "Slow."}), id="gave-up"),
    ],
)
def test_nothing_is_run_for(tmp_path, story):
    assert story(Workshop(tmp_path, "build")).stop(verifies=True).asked == []


@pytest.mark.parametrize("profile", ["review", "explore"])
def test_these_profiles_do_not_verify(tmp_path, profile):
    assert edited(tmp_path, profile).stop(verifies=True).asked == []


def test_a_low_tier_is_verified_and_not_told(tmp_path):
    shop = edited(tmp_path)
    shop.profile = replace(shop.profile, tier=Tier.ADVISE)
    assert (shop.stop(found=BROKEN).said, shop.proof) == ({}, "unproven")


def test_a_verdict_belongs_to_its_tree(tmp_path):
    shop = edited(tmp_path).stop(found=BROKEN).edit(text="Another try.")
    assert shop.state.record.ruling == ""
    assert shop.edit().stop(verifies=True).asked == []
    assert shop.state.record.ruling == "broken"


def test_the_person_hears_of_an_obstacle(tmp_path):
    shop = edited(tmp_path).stop(found={"obstacle": "Nothing was verified. A merge is under way."})
    assert shop.said == {}
    assert shop.notices == [
        "1 edit, and nothing has run since. Nothing was verified. A merge is under way."
    ]
