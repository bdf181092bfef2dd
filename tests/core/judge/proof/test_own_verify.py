import json
from dataclasses import replace

import pytest

from guidance_core.findings import Finding
from guidance_core.judge.events import EnginePrompt, ToolStart
from guidance_core.judge.verdict_lines import verdict_line
from guidance_core.verify import report
from guidance_core.verify.verdict import Verdict
from tests.core.judge.play import EDIT, FAILED, GREEN, PASSED, RED, edit, shell, started, stop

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
REVIEW = replace(FIX, tests=FIX.tests | {Finding.REMOVED: ["test_sub"]})
NOTHING = replace(NO_FIX, source_changed=False)
REFUSAL = "Error: The old tree does not build. Its output ended:\n3 passed in 0.01s"
PROVEN = shell("condensate verify", report.text(FIX))
UNPROVEN = shell("condensate verify", report.text(BROKEN), 3)
NEEDS_REVIEW = shell("condensate verify", report.text(REVIEW), 4)
NOTHING_TO_PROVE = shell("condensate verify", report.text(NOTHING))
HIDDEN = shell("condensate verify >/dev/null")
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


def tail(lines, printed=report.text):
    return lambda verdict: "\n".join(printed(verdict).split("\n")[-lines:])


VIEWS = [
    ("condensate verify", report.text, True),
    ("condensate verify --markdown", report.markdown, True),
    ("condensate verify --json", as_json, True),
    ("condensate verify | head -1", report.headline, False),
    ("condensate verify 2>&1 | tail -2", tail(2), False),
    ("condensate verify --markdown | tail -1", tail(1, report.markdown), False),
    ("condensate verify | grep -E 'review|prove'", report.headline, False),
    ("condensate verify --json | cat", as_json, False),
    ("condensate verify --json | jq .", lambda v: as_json(v, indent=2), False),
    ("condensate verify --json | jq -c", lambda v: as_json(v, separators=",:"), False),
]


@pytest.mark.parametrize(
    ("command", "printed", "keeps_status"),
    [*VIEWS, ("condensate verify >/dev/null", lambda v: "", True)],
)
@pytest.mark.parametrize("before", [[EDIT], [RED, EDIT, GREEN]])
def test_a_need_for_review_is_no_proof_and_no_send_back(before, command, printed, keeps_status):
    session = started()
    ran = shell(command, printed(REVIEW), 4 if keeps_status else 0)
    assert session.play(*before, ran, stop("Fixed. All tests pass.")) == {}
    assert "verified" in session.standing.missing
    assert verdict_line(session.profile, session.state).startswith("needs review. ")
    assert session.state.record.steps[-1][1:] == ["verify", "needs review"]


@pytest.mark.parametrize(
    ("command", "printed", "_"),
    [*VIEWS, ("condensate verify --json | jq -r .proof", lambda v: v.proof, False)],
)
def test_nothing_to_prove_shows_no_fix_and_undoes_none(command, printed, _):
    ran, session = shell(command, printed(NOTHING)), started()
    session.play(EDIT, ran)
    assert session.standing.missing == BOTH
    assert verdict_line(session.profile, session.state).endswith("found nothing to prove.")
    assert missing(RED, EDIT, GREEN, ran) == []
    assert missing(EDIT, PROVEN, ran) == []


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param([EDIT, HIDDEN], [], id="source-changed"),
        pytest.param([HIDDEN], BOTH, id="no-edit"),
        pytest.param([edit("tests/test_calc.py"), HIDDEN], BOTH, id="only-tests"),
        pytest.param([edit("README.md"), HIDDEN], BOTH, id="only-docs"),
        pytest.param([LAUNCH, EnginePrompt(call_id="bg", exit_code=0)], BOTH, id="background"),
    ],
)
def test_a_bare_status_of_zero_proves_only_a_change_to_source(events, expected):
    assert missing(*events) == expected


ONLY_PROOF = shell("condensate verify --json | jq -r .proof", "unproven")
LET_THROUGH = shell(
    "condensate verify --accept test_sub", report.text(replace(REVIEW, accepted=["test_sub"]))
)


@pytest.mark.parametrize(
    ("events", "is_sent_back"),
    [
        pytest.param([LAUNCH, EnginePrompt(call_id="bg", exit_code=4)], False, id="background"),
        pytest.param([UNPROVEN, NEEDS_REVIEW], False, id="the-later-verdict"),
        pytest.param([NEEDS_REVIEW, UNPROVEN], True, id="then-unproven"),
        pytest.param([NEEDS_REVIEW, EDIT], True, id="edit-after"),
        pytest.param([NEEDS_REVIEW, LET_THROUGH], False, id="its-own-accept-changes-nothing"),
        pytest.param([ONLY_PROOF], False, id="may-need-review"),
        pytest.param([UNPROVEN, ONLY_PROOF], True, id="known-not-to"),
        pytest.param([shell("condensate verify --json | cat", as_json(BROKEN))], True, id="json"),
        pytest.param([SKIPPED, NEEDS_REVIEW], False, id="it-saw-the-skip"),
        pytest.param(
            [SKIPPED, replace(NEEDS_REVIEW, command="condensate verify 'pytest -k new'")],
            True,
            id="narrowed-past-a-skip",
        ),
        pytest.param(
            [shell("pytest --x && condensate verify", "ERROR: usage: pytest", 4)],
            True,
            id="another-tool's-status",
        ),
        pytest.param(
            [shell("condensate verify; echo 'Needs review: x'", "Needs review: x")],
            True,
            id="only-printed",
        ),
    ],
)
def test_what_is_left_to_a_person(events, is_sent_back):
    session = started()
    assert ("checklist_stop" in session.play(RED, EDIT, *events, stop())) is is_sent_back
    assert session.standing.missing == ["verified"]


@pytest.mark.parametrize(
    ("option", "printed"), [("", report.text), ("--markdown", report.markdown)]
)
@pytest.mark.parametrize(
    "quoted", ["Unproven: x", '"proof": "unproven"', "x (accepted)", '"needs_review": true', "none"]
)
def test_the_text_of_a_failure_is_no_verdict(option, printed, quoted):
    tests = FIX.tests | {Finding.STILL_FAILING: ["test_old"]}
    output = printed(replace(FIX, tests=tests, failures={"test_old": quoted}))
    assert quoted in output
    assert missing(EDIT, shell(f"condensate verify {option} | tail -40", output)) == []


def test_docs_alone_are_no_run():
    session = started()
    session.play(shell("condensate verify", report.text(replace(NOTHING, command=""))))
    assert not session.state.evidence.ran


def test_a_launch_that_an_earlier_release_stored_is_still_read():
    session = started()
    session.play(EDIT, LAUNCH)
    [call] = session.state.open_calls.values()
    call["verdicts"] = {"0": {"proven": True, "refactor": False, "narrowed": False}}
    session.play(EnginePrompt(call_id="bg", exit_code=0))
    assert session.standing.missing == []
