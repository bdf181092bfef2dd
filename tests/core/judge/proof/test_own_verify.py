import json
from dataclasses import replace

import pytest

from guidance_core.judge.events import EnginePrompt, ToolStart
from guidance_core.verify import report
from guidance_core.verify.findings import Finding
from guidance_core.verify.verdict import Verdict
from tests.core.judge.play import EDIT, FAILED, GREEN, PASSED, RED, shell, started, stop

BOTH = ["reproduced", "verified"]
NO_FIX = Verdict(
    base="a" * 40,
    head="b" * 40,
    uncommitted=True,
    command="pytest",
    coarse=False,
    refactor=False,
    tests={kind: [] for kind in Finding},
    not_loaded=[],
    accepted=[],
    passing=3,
)
FIX = replace(NO_FIX, tests=NO_FIX.tests | {Finding.FIXED: ["test_add"]})
SILENCED = replace(FIX, tests=FIX.tests | {Finding.SILENCED: ["test_sub"]})
BROKEN = replace(FIX, tests=FIX.tests | {Finding.BROKEN: ["test_sub"]})
REFACTOR = replace(NO_FIX, refactor=True)
ACCEPTED = replace(SILENCED, accepted=["test_sub"])
REFUSAL = "Error: The old tree does not build. Its output ended:\n3 passed in 0.01s"
PROVEN = shell("condensate verify", report.text(FIX))
UNPROVEN = shell("condensate verify", report.text(BROKEN), 3)
AS_REFACTOR = shell("condensate verify --refactor", report.text(REFACTOR))
SKIPPED = shell("pytest", "2 passed, 1 skipped in 0.01s")
LAUNCH = shell("condensate verify", background=True, call_id="bg")


def missing(*events):
    session = started()
    session.play(*events)
    return session.standing.missing


def as_json(verdict, **layout):
    return json.dumps(verdict.as_json(), **layout)


@pytest.mark.parametrize(
    ("command", "printed", "keeps_status"),
    [
        ("condensate verify", report.text, True),
        ("cd app && bin/condensate verify --base main -- pytest -q", report.text, True),
        ("timeout 600 uv run condensate verify --markdown", report.markdown, True),
        ("bash -lc 'condensate verify --json'", as_json, True),
        ("condensate verify --markdown > /tmp/receipt.md", lambda v: "", True),
        ("condensate verify 2>&1 | tail -30", report.text, False),
        (
            "condensate verify 2>&1 | tail -3",
            lambda v: "\n".join(report.text(v).split("\n")[-3:]),
            False,
        ),
        ("condensate verify | grep -i proven", report.headline, False),
        ("condensate verify --markdown | tee /tmp/r.md", report.markdown, False),
        ("condensate verify > /tmp/out 2>&1; cat /tmp/out", report.text, False),
        ("condensate verify --json | jq .", lambda v: as_json(v, indent=2), False),
        ("condensate verify --json | jq -r .proof", lambda v: v.proof, False),
        ("condensate verify || true", report.text, False),
    ],
)
def test_it_reads_the_verdict(command, printed, keeps_status):
    assert missing(EDIT, shell(command, printed(FIX))) == []
    for verdict in (NO_FIX, SILENCED, BROKEN):
        ran = shell(command, printed(verdict), 3 if keeps_status else 0)
        assert missing(RED, EDIT, GREEN, ran) == ["verified"]
    refused = shell(command, REFUSAL, 1 if keeps_status else 0)
    assert missing(refused, EDIT, refused) == BOTH
    assert missing(RED, EDIT, GREEN, refused) == []


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param([EDIT, replace(PROVEN, exit_code=None)], [], id="no-status-sent"),
        pytest.param([EDIT, PROVEN, EDIT], ["verified"], id="edit-after"),
        pytest.param([EDIT, PROVEN, EDIT, GREEN], [], id="the-failure-stays-shown"),
        pytest.param([EDIT, PROVEN, shell("git checkout main")], ["verified"], id="checkout"),
        pytest.param([EDIT, PROVEN, RED], [], id="it-compared-the-suite-already"),
        pytest.param([EDIT, PROVEN, UNPROVEN], ["verified"], id="the-later-verdict"),
        pytest.param([RED, EDIT, UNPROVEN, GREEN], ["verified"], id="no-run-overrules-it"),
        pytest.param([RED, EDIT, UNPROVEN, EDIT, GREEN], [], id="an-edit-does"),
        pytest.param([EDIT, UNPROVEN, PROVEN], [], id="so-does-a-proven-one"),
        pytest.param([UNPROVEN, EDIT, GREEN], ["reproduced"], id="unproven-is-no-failing-run"),
        pytest.param([EDIT, AS_REFACTOR], ["reproduced"], id="refactor"),
        pytest.param([RED, EDIT, AS_REFACTOR], ["verified"], id="refactor-answers-no-failure"),
        pytest.param([RED, EDIT, SKIPPED, AS_REFACTOR], ["verified"], id="refactor-and-a-skip"),
        pytest.param(
            [EDIT, shell("condensate verify $FLAGS", report.text(REFACTOR))],
            ["reproduced"],
            id="refactor-from-a-variable",
        ),
        pytest.param(
            [RED, EDIT, GREEN, shell("condensate verify --accept x", report.text(ACCEPTED))],
            ["verified"],
            id="accept",
        ),
        pytest.param(
            [EDIT, shell("condensate verify --accept=x >/dev/null")], BOTH, id="accept-unseen"
        ),
        pytest.param(
            [EDIT, replace(PROVEN, command="condensate verify -- pytest tests/test_new.py")],
            [],
            id="narrowed",
        ),
        pytest.param(
            [RED, EDIT, SKIPPED, replace(PROVEN, command="condensate verify 'pytest -k new'")],
            ["verified"],
            id="narrowed-past-a-skip",
        ),
        pytest.param(
            [EDIT, shell("pytest && condensate verify", f"{PASSED}\n{UNPROVEN.output}", 3)],
            BOTH,
            id="after-a-run",
        ),
        pytest.param([EDIT, shell("pytest && condensate verify", FAILED, 1)], BOTH, id="unreached"),
        pytest.param([EDIT, shell("condensate verify --help", "Usage:")], BOTH, id="help"),
        pytest.param([EDIT, LAUNCH, EnginePrompt(call_id="bg", exit_code=0)], [], id="background"),
        pytest.param(
            [RED, EDIT, GREEN, LAUNCH, EnginePrompt(call_id="bg", exit_code=3)],
            ["verified"],
            id="unproven-in-the-background",
        ),
        pytest.param(
            [EDIT, ToolStart(command=PROVEN.command), EDIT, PROVEN], BOTH, id="edit-while-it-ran"
        ),
    ],
)
def test_what_a_verdict_covers(events, expected):
    assert missing(*events) == expected


@pytest.mark.parametrize(
    "command",
    [
        f"echo '{report.headline(FIX)}'",
        "echo condensate verify; cat receipt.txt",
        "condensate verify >/dev/null 2>&1; cat receipt.txt",
        "condensate verify 2>/dev/null; cat receipt.txt",
        f"condensate verify 2>/dev/null || echo '{report.headline(FIX)}'",
        "condensate verify | sed s/Unproven/Proven/",
        "true || condensate verify; cat receipt.txt",
    ],
)
def test_a_verdict_that_is_only_printed_counts_for_nothing(command):
    assert missing(EDIT, shell(command, report.text(FIX))) == BOTH


def test_a_proven_verdict_backs_the_reply_and_is_a_step():
    session = started()
    assert session.play(EDIT, PROVEN, stop("Fixed. All tests pass.")) == {}
    assert session.state.record.steps[-1][1:] == ["verify", "passed"]


def test_the_send_back_names_an_unproven_verdict():
    said = started().play(RED, EDIT, GREEN, UNPROVEN, stop())["checklist_stop"]
    assert "`condensate verify` found the change unproven" in said


@pytest.mark.parametrize("at_hand", [True, False])
def test_it_is_offered_only_where_it_is_at_hand(at_hand):
    session = started()
    session.state.can_verify = at_hand
    said = session.play(EDIT, GREEN, stop())["checklist_stop"]
    assert "`git stash`" in said
    assert ("`condensate verify`" in said) is at_hand
