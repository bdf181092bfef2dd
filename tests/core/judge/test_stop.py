from dataclasses import replace

import pytest

from guidance_core.judge.events import BackgroundTask, EnginePrompt
from guidance_core.judge.profile import Site, Tier
from guidance_core.judge.stops import claim_check
from tests.core.judge.play import (
    EDIT,
    FULL_REVIEW,
    GREEN,
    PASSED,
    READ,
    RED,
    Session,
    listed_items,
    prompt,
    shell,
    started,
    stop,
    todos,
)

CLAIM = stop("All tests pass.")
PLAN = stop("Now I'll update the callers.")
QUESTION = stop("Should I change the schema or the query?")
HIDDEN = shell("pytest > /dev/null || true")
ONE_TEST = shell("pytest -k add", PASSED)


@pytest.mark.parametrize(
    ("profile", "events", "signal"),
    [
        pytest.param("build", [todos(True, False), stop()], "open_todos", id="open-task"),
        pytest.param("build", [todos(True), todos(False), stop()], None, id="tasks-done"),
        pytest.param("build", [todos(True), prompt(), stop()], None, id="old-list"),
        pytest.param("build", [todos(True), QUESTION], None, id="open-task-and-question"),
        pytest.param("build", [todos(True, subagent=True), stop()], None, id="subagent-list"),
        pytest.param("bugfix", [stop()], "checklist_stop", id="nothing-done"),
        pytest.param("bugfix", [RED, EDIT, GREEN, CLAIM], None, id="proven"),
        pytest.param("bugfix", [RED, QUESTION], None, id="question-before-any-edit"),
        pytest.param("bugfix", [RED, EDIT, QUESTION], "checklist_stop", id="question-after-edit"),
        pytest.param(
            "review",
            [stop("security: none\n\nWhich branch should I compare with?")],
            "checklist_stop",
            id="question-after-a-line",
        ),
        pytest.param(
            "build", [prompt("```checklist\n- a: b\n```"), stop()], None, id="block-is-ignored"
        ),
        pytest.param("build", [PLAN], "keep_going", id="announced-step"),
        pytest.param("explore", [PLAN], None, id="announced-step-under-explore"),
        pytest.param("build", [QUESTION], None, id="question"),
        pytest.param("build", [EDIT, CLAIM], "claim_check", id="nothing-ran"),
        pytest.param("build", [GREEN, EDIT, READ, CLAIM], "claim_check", id="green-is-old"),
        pytest.param("build", [EDIT, RED, CLAIM], "claim_check", id="contradicted"),
        pytest.param("build", [EDIT, RED, ONE_TEST, CLAIM], "claim_check", id="one-of-many"),
        pytest.param(
            "build", [EDIT, RED, shell("ruff check"), CLAIM], "claim_check", id="lint-is-no-test"
        ),
        pytest.param(
            "build", [EDIT, RED, stop("The fix is verified.")], "claim_check", id="fix-contradicted"
        ),
        pytest.param("build", [EDIT, RED, GREEN, CLAIM], None, id="backed"),
        pytest.param("build", [RED, HIDDEN, CLAIM], "claim_check", id="failure-then-hidden"),
        pytest.param("build", [RED, shell("npm ci"), HIDDEN, CLAIM], None, id="mended-by-install"),
        pytest.param("build", [CLAIM], None, id="no-work-in-this-session"),
        pytest.param("build", [EDIT, shell("pytest | head -1"), CLAIM], None, id="unknown-result"),
        pytest.param("build", [EDIT, stop("The tests should pass.")], None, id="no-claim"),
        pytest.param("build", [EDIT, RED, stop("`test_add` now passes.")], None, id="named-test"),
        pytest.param(
            "build", [EDIT, GREEN, shell("ruff check", "", 1), CLAIM], None, id="other-check-fails"
        ),
        pytest.param(
            "build", [EDIT, shell("pytest", background=True), CLAIM], None, id="ran-in-background"
        ),
        pytest.param(
            "build",
            [EDIT, GREEN, shell("git stash"), RED, shell("git stash pop"), CLAIM],
            None,
            id="red-without-the-fix",
        ),
    ],
)
def test_which_check_sends_the_agent_back(profile, events, signal):
    assert list(started(profile).play(*events)) == ([signal] if signal else [])


def test_the_checks_speak_in_order_and_three_times_in_all():
    session = started("bugfix")
    session.play(todos(True), EDIT)
    reply = stop("All tests pass. Now I'll update the callers.")
    said = [list(session.play(reply)) for _ in range(5)]
    assert said == [["open_todos"], ["checklist_stop"], ["keep_going"], [], []]
    assert session.suppressed("claim_check") == ["bound", "bound"]


UNFORMATTED = shell("black --check .", "would reformat calc.py", 1)
LINT_CLAIM = stop("Lint is clean.")
AFTER_AN_EDIT = {
    "formatted-since": ([UNFORMATTED, shell("black ."), LINT_CLAIM], True),
    "fixed-since": ([shell("ruff check", "", 1), shell("ruff check --fix a.py"), LINT_CLAIM], True),
    "formatter-not-reached": (
        [shell("ruff check && black .", "Found 1 error.", 1), LINT_CLAIM],
        False,
    ),
    "fixer-failed": ([UNFORMATTED, shell("ruff check --fix", "", 1), LINT_CLAIM], False),
    "formatter-mends-no-test": ([RED, shell("black ."), CLAIM], False),
    "formatter-is-no-run": ([shell("black ."), CLAIM], False),
    "detached-tests": ([shell("nohup pytest > /tmp/a &"), shell("tail /tmp/a"), CLAIM], True),
    "detached-server": ([shell("npm run dev &"), CLAIM], False),
    "read-from-ci": ([shell("gh pr checks 12"), stop("All checks pass.")], True),
    "ci-read-before-the-edit": ([shell("gh pr checks 12"), EDIT, CLAIM], False),
    "docs-reverted": ([GREEN, shell("git restore README.md"), CLAIM], True),
    "fix-reverted": ([GREEN, shell("git restore calc.py"), CLAIM], False),
}


@pytest.mark.parametrize(("events", "stands"), AFTER_AN_EDIT.values(), ids=AFTER_AN_EDIT)
def test_a_claim_stands_when_the_agent_may_know_better(events, stands):
    assert list(started("build").play(EDIT, *events)) == ([] if stands else ["claim_check"])


def test_a_reply_is_searched_for_claims_once(monkeypatch):
    searched, claims = [], claim_check.claims
    monkeypatch.setattr(claim_check, "claims", lambda text: searched.append(text) or claims(text))
    assert list(started("build").play(EDIT, CLAIM)) == ["claim_check"]
    assert searched == [CLAIM.reply]


def test_a_claim_is_sent_back_again_only_after_more_work():
    session = started("build")
    assert session.play(EDIT, CLAIM)
    assert not session.play(prompt("Thanks."), CLAIM)
    assert list(session.play(prompt("One more."), EDIT, CLAIM)) == ["claim_check"]


def test_the_checklist_names_how_many_and_which():
    text = started("review").play(stop("correctness: fine\ndata loss: none"))["checklist_stop"]
    assert text.startswith("4 checklist items")
    assert listed_items(text) == ["security", "performance", "contract", "ran"]
    assert text.count("(needs a run)") == 1
    assert "say why" in text


@pytest.mark.parametrize(
    ("events", "advice"),
    [
        pytest.param([], "(needs a run that fails before the first edit)", id="first-mark"),
        pytest.param([], "(needs a run that passes after the last edit)", id="second-mark"),
        pytest.param([EDIT, GREEN], "`git stash`", id="edited-first"),
        pytest.param([RED, EDIT, RED], "just the test that shows this bug", id="suite-fails"),
    ],
)
def test_the_checklist_says_how_to_recover(events, advice):
    assert advice in started("bugfix").play(*events, stop())["checklist_stop"]


def test_the_checklist_sends_back_twice_between_user_messages():
    session = started("review")
    session.play(stop(), stop("security: none"), stop("contract: same"))
    assert len(session.said("checklist_stop")) == 2


def test_chat_and_edits_after_the_work_are_left_in_peace():
    session = started("bugfix")
    assert session.play(RED, EDIT, stop())
    assert not session.play(EDIT, stop())
    assert not session.play(prompt("Thanks."), stop())
    assert not session.play(EDIT, stop())


def test_a_prompt_that_the_engine_made_resets_no_bound():
    session = started("build")
    echo = prompt(session.play(PLAN)["keep_going"])
    assert not session.play(echo, PLAN)
    assert not session.play(EnginePrompt(), PLAN)
    assert session.play(prompt(), PLAN)


@pytest.mark.parametrize(
    ("options", "event", "reason"),
    [
        pytest.param({"never_continue": True}, stop(), "never-continue", id="never-continue"),
        pytest.param({"tier": Tier.ADVISE}, stop(), "tier", id="advise"),
        pytest.param({"tier": Tier.OBSERVE}, stop(), "tier", id="observe"),
        pytest.param({}, stop("Waiting for the test run to finish."), "background", id="says-so"),
        pytest.param({}, stop(plan_mode=True), "plan-mode", id="plan-mode"),
        pytest.param({}, stop(background=(BackgroundTask(id="a"),)), "background", id="subagent"),
    ],
)
def test_silence_is_recorded_and_uses_no_bound(options, event, reason):
    session = started("bugfix", **options)
    assert session.play(EDIT, event) == {}
    assert session.suppressed("checklist_stop") == [reason]
    session.never_continue = False
    session.profile = replace(session.profile, tier=Tier.AUTONOMOUS)
    assert list(session.play(stop())) == ["checklist_stop"]


def test_the_engine_knows_better_than_the_reply_what_is_still_running():
    waiting = stop("Waiting for the test run to finish.", background=())
    assert list(started("bugfix").play(EDIT, waiting)) == ["checklist_stop"]


def test_the_site_can_switch_the_checklist_stop_off():
    session = started("bugfix", site=Site(switched_off=frozenset({"checklist_stop"})))
    assert session.play(EDIT, stop()) == {}
    assert session.standing.proof == "unproven"


def test_a_session_first_heard_of_after_its_brief_waits_for_the_next_message():
    session = Session("review")
    assert session.play(stop(FULL_REVIEW)) == {}
    assert session.suppressed("checklist_stop") == ["missed-events"]
    assert listed_items(session.play(prompt(), stop())["checklist_stop"]) == ["ran"]
