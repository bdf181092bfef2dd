from dataclasses import replace

import pytest

from guidance_core.judge import State, judge, noting, start_task
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import Compaction, EnginePrompt, PermissionAsked, ToolStart
from guidance_core.judge.moment import NoteRule
from guidance_core.judge.profile import CustomNote, Site, Tier
from tests.core.judge.play import (
    EDIT,
    FAILED,
    GREEN,
    PASSED,
    READ,
    RED,
    Session,
    edit,
    prompt,
    shell,
    started,
    stop,
)

REGEX_DIFF = (
    "--- a/app.py\n+++ b/app.py\n@@ -1 +1,2 @@\n import re\n+NAME = re.compile(r'(a+)+$')\n"
)
PLAIN_DIFF = "--- a/app.py\n+++ b/app.py\n@@ -1 +1,2 @@\n import re\n+LIMIT = 3\n"
MASKED = shell("pytest | head -2", "collected 3 items\n")
LONG = shell("cat big.log", "line\n" * 401)
BRIEF = "Look.\n```checklist\n- api: what changes\n- docs: are they true\n```"


def red_after(seconds):
    return shell("pytest", f"1 failed in {seconds}s\n[took {seconds} s]", 1)


@pytest.mark.parametrize(
    ("profile", "events", "signal", "times"),
    [
        pytest.param("bugfix", [READ, READ], "fix_proof", 1, id="fix-proof-once"),
        pytest.param("build", [READ], "fix_proof", 0, id="fix-proof-not-in-profile"),
        pytest.param("review", [READ, prompt()], "brief_checklist", 1, id="checklist-once"),
        pytest.param("review", [Compaction()], "brief_checklist", 2, id="checklist-compacted"),
        pytest.param("review", [prompt(BRIEF)], "brief_checklist", 2, id="checklist-replaced"),
        pytest.param("bugfix", [Compaction()], "brief_checklist", 0, id="no-item-needs-a-line"),
        pytest.param("build", [prompt(BRIEF)], "brief_checklist", 0, id="no-checklist-profile"),
        pytest.param("review", [shell("git diff", REGEX_DIFF)] * 2, "input_timing", 1, id="regex"),
        pytest.param("review", [shell("git diff", PLAIN_DIFF)], "input_timing", 0, id="plain-diff"),
        pytest.param("review", [shell("cat app.py", REGEX_DIFF)], "input_timing", 0, id="no-diff"),
        pytest.param("review", [shell("time python a.py")], "input_timing", 1, id="timed"),
        pytest.param(
            "review", [shell("time timeout 10 python a.py")], "input_timing", 0, id="limited"
        ),
        pytest.param("explore", [shell("make", seconds=60)], "long_runner", 1, id="a-minute"),
        pytest.param("explore", [shell("make", seconds=59.9)], "long_runner", 0, id="just-under"),
        pytest.param("build", [shell("make", seconds=600)], "long_runner", 0, id="long-build"),
        pytest.param("build", [LONG], "bash_long_output", 1, id="over-the-limit"),
        pytest.param("build", [shell("cat a", "x\n" * 400)], "bash_long_output", 0, id="at-limit"),
        pytest.param(
            "build",
            [shell("cat a", "x\n" * 400 + "[took 0.1 s]")],
            "bash_long_output",
            0,
            id="timing-line-is-not-output",
        ),
        pytest.param("build", [MASKED], "masked_exit", 1, id="masked-unknown"),
        pytest.param("build", [shell("pytest | tail", PASSED)], "masked_exit", 0, id="summary"),
        pytest.param("build", [shell("pytest | tail", FAILED)], "masked_exit", 0, id="red-summary"),
        pytest.param("build", [shell("pytest", "", None)], "masked_exit", 0, id="no-status-sent"),
        pytest.param("build", [shell("python a.py | head")], "masked_exit", 0, id="not-a-check"),
        pytest.param(
            "build",
            [shell("make && ./app; echo $?", "bad flag\n2")],
            "masked_exit",
            0,
            id="printed",
        ),
        pytest.param(
            "build", [shell("pytest | head -1; echo $?", "..\n0")], "masked_exit", 1, id="of-head"
        ),
        pytest.param("explore", [MASKED], "masked_exit", 0, id="masked-under-explore"),
        pytest.param("build", [shell("make -j")], "ungated_heavy", 1, id="heavy"),
        pytest.param("build", [shell("nice make -j")], "ungated_heavy", 0, id="gated"),
        pytest.param("build", [shell("make -j4"), GREEN], "ungated_heavy", 0, id="ordinary"),
        pytest.param(
            "build",
            [ToolStart(command="make -j"), shell("make -j")],
            "ungated_heavy",
            1,
            id="heavy-once-a-call",
        ),
        pytest.param(
            "build",
            [ToolStart(command="make -j", carries_note=False), shell("make -j")],
            "ungated_heavy",
            1,
            id="heavy-when-the-start-carries-no-note",
        ),
        pytest.param("build", [RED, READ, RED, RED], "repeat_result", 1, id="third-failure"),
        pytest.param("build", map(red_after, (0.1, 0.25, 12)), "repeat_result", 1, id="timings"),
        pytest.param("build", [RED, RED], "repeat_result", 0, id="two-failures"),
        pytest.param("build", [RED, RED, EDIT, RED], "repeat_result", 0, id="edit-between"),
        pytest.param(
            "build", [RED, RED, edit("repro.py"), RED], "repeat_result", 0, id="script-edited"
        ),
        pytest.param("build", [RED, RED, GREEN, RED], "repeat_result", 0, id="pass-between"),
        pytest.param("build", [GREEN] * 3, "repeat_result", 0, id="repeated-pass"),
        pytest.param("build", [shell("grep x a", "", 1)] * 3, "repeat_result", 0, id="read"),
        pytest.param(
            "build",
            [shell("pytest", f"{n} failed in 1s", 1) for n in (3, 2, 1)],
            "repeat_result",
            0,
            id="failure-changes",
        ),
        pytest.param(
            "build", [replace(RED, call_id="a")] * 3, "repeat_result", 0, id="delivered-thrice"
        ),
    ],
)
def test_a_note_fires_only_on_its_condition(profile, events, signal, times):
    session = started(profile)
    session.play(*events)
    assert len(session.said(signal)) == times


REPORTED = {
    "bar-in-quotes": ("npm run build && ./app 'a|b'; echo $?", "bad flag\n2", True),
    "pipe-elsewhere": ("npm run build && ./app; echo $?; ls | head", "bad flag\n2\na", True),
    "saved-first": ("make && ./app; rc=$?; echo rc=$rc", "rc=2", True),
    "after-an-open-line": ("npm run build && ./app; echo exit=$?", "helloexit=1", True),
    "pipe-status": ("mypy . && pytest >/dev/null | cat; echo ${PIPESTATUS[0]}", "1", True),
    "logged": ("pytest > /tmp/a; echo exit $? >> /tmp/a", "", True),
    "tested": ("pytest >/dev/null; [ $? -eq 0 ] && echo ok || echo bad", "bad", True),
    "chosen-by": ("pytest >/dev/null; case $? in 0) echo ok;; *) echo bad;; esac", "ok", True),
    "word-for-failure": ("pytest >/dev/null || echo FAILED", "", True),
    "errors-counted": ("tsc | grep -c error", "3", True),
    "error-lines-counted": ("cargo build 2>&1 | grep '^error' | wc -l", "3", True),
    "warnings-counted": ("cargo build 2>&1 | grep -c warning", "3", False),
    "in-a-comment": ("pytest >/dev/null; echo done # $?", "done", False),
    "in-single-quotes": ("pytest >/dev/null; echo 'rc $?'", "rc $?", False),
    "in-a-heredoc": ("pytest >/dev/null; cat > /tmp/a <<'E'\necho $?\nE", "", False),
    "of-another-command": ("pytest >/dev/null; ls; echo $?", "0", False),
    "another-variable": ("pytest >/dev/null; s=$?; echo $suite", "unit", False),
    "array-of-another-shell": ("pytest | head -1; echo rc=${PIPESTATUS[0]}", "..\nrc=", False),
    "word-for-the-filter": ("pytest | head -1 || echo FAILED", "..", False),
}


@pytest.mark.parametrize(("command", "output", "reported"), REPORTED.values(), ids=REPORTED)
def test_a_status_that_the_line_reports_is_not_hidden(command, output, reported):
    said = started("build").play(shell(command, output))
    assert list(said) == ([] if reported else ["masked_exit"])


def test_fix_proof_is_not_asked_for_once_a_run_has_failed():
    session = started("build")
    session.play(RED)
    session.profile = BUILTIN_PROFILES["bugfix"]
    assert session.play(READ) == {}


def test_a_once_only_note_is_kept_for_the_main_agent():
    session = Session("bugfix")
    assert session.play(replace(READ, subagent=True)) == {}
    assert list(session.play(READ)) == ["fix_proof"]


def test_no_note_is_sent_at_a_stop():
    assert Session("bugfix", never_continue=True).play(stop()) == {}


def test_the_review_note_lists_the_items_that_need_a_line_and_the_timing_rule():
    [text] = started("review").said("brief_checklist")
    assert "Before you stop, end your reply with one line per checklist item." in text
    assert "- data-loss:" in text
    assert "- ran:" not in text
    assert "timeout 10" in text


def test_long_runner_gives_the_real_number():
    assert started("explore").play(shell("python a.py", seconds=61.2))["long_runner"] == (
        "That command ran for 61 s. If you are measuring, cap the input: "
        "run each case under timeout 10 and grow the input in doublings."
    )


@pytest.mark.parametrize(
    ("between", "fires"),
    [
        pytest.param([], True, id="from-start-to-end"),
        pytest.param([PermissionAsked()], False, id="waiting-for-permission"),
    ],
)
def test_long_runner_times_a_call_that_has_no_duration(between, fires):
    session = started("explore")
    session.play(ToolStart(call_id="a", command="python a.py"), *between)
    session.now += 75
    assert ("long_runner" in session.play(shell("python a.py", call_id="a"))) is fires


def test_a_note_fires_twice_for_each_user_message():
    session = started("build")
    session.play(MASKED, MASKED, MASKED, EnginePrompt(), MASKED)
    assert len(session.said("masked_exit")) == 2
    assert session.suppressed("masked_exit") == ["bound", "bound"]
    assert "masked_exit" in session.play(prompt(), MASKED)


@pytest.mark.parametrize(
    ("profile_limit", "site_limit", "fires"), [(None, 5, True), (20, 5, False), (5, 20, True)]
)
def test_the_profile_limit_on_output_comes_before_the_site_limit(profile_limit, site_limit, fires):
    site = Site(bash_output_lines=site_limit)
    session = started("build", site=site, bash_output_lines=profile_limit)
    assert bool(session.play(shell("cat a", "x\n" * 10))) is fires


def test_the_site_gate_is_accepted_and_named():
    session = started("build", site=Site(heavy_gate="queue-job"))
    assert session.play(shell("queue-job make -j")) == {}
    assert "queue-job" in session.play(shell("make -j"))["ungated_heavy"]


def test_the_site_switches_a_note_off_for_every_profile():
    session = started("build", site=Site(switched_off=frozenset({"masked_exit"})))
    session.play(MASKED)
    assert session.rows == []


def test_observe_records_a_note_once_and_says_it_when_the_tier_rises():
    session = started("bugfix", tier=Tier.OBSERVE)
    session.play(READ)
    assert session.suppressed("fix_proof") == ["tier"]
    session.profile = replace(session.profile, tier=Tier.ADVISE)
    assert list(session.play(READ)) == ["fix_proof"]


def test_a_new_task_gets_its_notes_again():
    session = started("bugfix")
    session.play(RED, EDIT, GREEN)
    session.state = start_task(session.state)
    assert list(session.play(prompt())) == ["fix_proof"]
    assert session.standing.missing == ["reproduced", "verified"]


@pytest.mark.parametrize(
    ("on", "events", "times"),
    [
        pytest.param("command", [ToolStart(command="drop db"), shell("drop db")], 1, id="command"),
        pytest.param("command", [shell("ls", "drop db")], 0, id="command-not-output"),
        pytest.param("output", [shell("ls", "a\ndrop db \ud83d")], 1, id="output"),
        pytest.param("reply", [stop("drop db")], 0, id="not-at-the-stop"),
        pytest.param("reply", [stop("drop db"), prompt(), READ], 1, id="after-the-stop"),
    ],
)
def test_a_custom_note_matches_its_own_field(on, events, times):
    session = started("explore", notes=(CustomNote("db", on, r"^drop \w+", "Ask first."),))
    session.play(*events)
    assert session.said("custom:db") == ["Ask first."] * times


def test_a_fault_in_one_rule_costs_that_rule_alone(monkeypatch):
    def broken(moment):
        raise KeyError("a command")

    rules = (NoteRule(signal="broken", why="", following="", check=broken), *noting.NOTE_RULES)
    monkeypatch.setattr(noting, "NOTE_RULES", rules)
    verdict = judge(BUILTIN_PROFILES["bugfix"], State(), prompt(), site=Site(), now=0)
    assert [row.signal for row in verdict.decisions] == ["fix_proof"]
    assert [(fault.rule, fault.error) for fault in verdict.faults] == [("broken", "KeyError")]


def test_long_output_whose_end_was_lost_is_counted_as_a_floor():
    said = started("build").play(shell("cat log", "line\n" * 2000, end_lost=True))
    assert "at least 2000 lines" in said["bash_long_output"]
