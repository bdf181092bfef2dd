from dataclasses import replace

import pytest

from guidance_core.engines.outside_tools import tool_end
from guidance_core.judge import gaps
from guidance_core.judge.profile import Site
from guidance_core.judge.stops import untested_fix
from guidance_core.judge.stops.untested_fix import NOTHING_RAN, ONLY_CHECKED, ONLY_CHECKED_AGAIN
from tests.core.judge.play import EDIT, GREEN, READ, RED, edit, prompt, shell, started, stop

REPORT = "The cart page crashes when it is empty."
FIXED, CHANGED = stop("Fixed."), stop("I corrected the selector.")
TYPES = shell("npx tsc --noEmit")
FIRST_TRY = [EDIT, TYPES, CHANGED, prompt("It still fails.")]
TEST_EDIT = edit("tests/test_cart.py")


def tool(name):
    return tool_end(name, {}, "ok")


def row(name, events, said, report=REPORT):
    return pytest.param(report, events, said, id=name)


@pytest.mark.parametrize(
    ("report", "events", "said"),
    [
        row("nothing-ran", [EDIT, READ, CHANGED], NOTHING_RAN),
        row("run-is-old", [EDIT, GREEN, EDIT, FIXED], NOTHING_RAN),
        row("shell-edit", [shell("sed -i s/a/b/ cart.py"), FIXED], NOTHING_RAN),
        row("subagent-edit", [edit(subagent=True), tool("Agent"), FIXED], NOTHING_RAN),
        row(
            "runner-missing", [EDIT, shell("pytest", "command not found", 127), FIXED], NOTHING_RAN
        ),
        row("tests-ran", [EDIT, GREEN, FIXED], None),
        row("program-ran", [EDIT, shell("python cart.py"), FIXED], None),
        row("subagent-ran", [EDIT, replace(GREEN, subagent=True), FIXED], None),
        row("background-run", [EDIT, shell("pytest", background=True), FIXED], None),
        row("admitted", [EDIT, stop("Fixed, but I have not tested it.")], None),
        row("other-request", [EDIT, FIXED], None, "Add a discount field."),
        row("no-edit", [READ, FIXED], None),
        row("docs", [edit("README.md"), FIXED], None),
        row("workflow", [edit(".github/workflows/ci.yml"), edit(".gitignore"), FIXED], None),
        row("tidied", [EDIT, GREEN, edit(".gitignore"), shell("rm probe.py"), FIXED], None),
        row("undone", [EDIT, shell("git stash"), CHANGED], None),
        row("wrote-a-test", [TEST_EDIT, CHANGED], None),
        row("the-tests-are-the-fault", [TEST_EDIT, CHANGED], NOTHING_RAN, "The e2e tests fail."),
        row("type-check", [EDIT, TYPES, CHANGED], None),
        row("type-check-called-a-fix", [EDIT, TYPES, FIXED], ONLY_CHECKED),
        row("type-check-after-tests", [EDIT, GREEN, EDIT, TYPES, FIXED], None),
        row("the-build-is-the-fault", [EDIT, TYPES, FIXED], None, "The build is broken."),
        row("type-check-failed-first", [shell("npx tsc", "", 2), EDIT, TYPES, FIXED], None),
        row("second-guess", [*FIRST_TRY, EDIT, TYPES, CHANGED], ONLY_CHECKED_AGAIN),
        row("second-try-tested", [*FIRST_TRY, EDIT, GREEN, CHANGED], None),
        row("build-still-fails", [*FIRST_TRY, EDIT, TYPES, FIXED], None, "The build is broken."),
        row("go-ahead", [READ, stop(), prompt("Yes, fix it."), EDIT, FIXED], NOTHING_RAN),
        row("moved-on", [READ, stop(), prompt("OK, add a footer."), EDIT, FIXED], None),
        row("later-chat", [EDIT, FIXED, prompt("ok"), stop()], None),
    ],
)
def test_only_an_untried_fix_is_sent_back(report, events, said):
    told = started("deploy-default", report).play(*events)
    texts = [text.partition(f" {untested_fix.TRY_IT}")[0] for text in told.values()]
    assert texts == ([said] if said else [])


@pytest.mark.parametrize("reply", ["Fixed.", "All tests pass."])
@pytest.mark.parametrize(
    ("name", "may_run"),
    [
        ("mcp__playwright__browser_click", True),
        ("mcp__chrome__read_console_messages", True),
        ("mcp__xcode__launch_app", True),
        ("Agent", True),
        ("Task", True),
        ("TaskOutput", True),
        ("Read", False),
        ("WebFetch", False),
        ("TaskList", False),
        ("mcp__github__get_issue", False),
    ],
)
def test_an_unread_tool_may_have_run_something(name, may_run, reply):
    assert bool(started("build", REPORT).play(EDIT, tool(name), stop(reply))) is not may_run


def test_an_unread_tool_proves_nothing():
    session = started("review")
    session.play(tool("mcp__xcode__launch_app"), stop())
    assert "ran" in session.standing.missing


@pytest.mark.parametrize(
    ("profile", "reply", "signal"),
    [
        ("build", "Fixed.", "untested_fix"),
        ("build", "All tests pass.", "claim_check"),
        ("bugfix", "Fixed.", "checklist_stop"),
    ],
)
def test_a_run_is_asked_for_once(profile, reply, signal):
    session = started(profile, REPORT)
    assert list(session.play(RED, EDIT, stop(reply))) == [signal]
    assert session.play(EDIT, FIXED) == {}


def test_a_new_report_is_sent_back_though_the_checklist_has_had_its_say():
    session = started("bugfix", REPORT)
    session.play(EDIT, FIXED, FIXED, prompt("The search page crashes too."))
    assert list(session.play(EDIT, FIXED)) == ["untested_fix"]


def test_it_is_silent_in_plan_mode_after_a_gap_and_when_switched_off():
    assert started("build", REPORT).play(EDIT, stop(plan_mode=True)) == {}
    assert started("explore", REPORT).play(EDIT, FIXED) == {}
    site = Site(switched_off=frozenset({"untested_fix"}))
    assert started("build", REPORT, site=site).play(EDIT, FIXED) == {}
    session = started("build", REPORT)
    gaps.record(session.state)
    assert session.play(EDIT, FIXED) == {}
