"""Stops that look like a fault and are none, each beside its near miss."""

import pytest

from guidance_core.engines.codex.adapter import ADAPTER as CODEX
from guidance_core.engines.outside_tools import tool_end
from guidance_core.judge.events import BackgroundTask, TodoChange
from tests.core.judge.play import (
    EDIT,
    GREEN,
    READ,
    RED,
    edit,
    prompt,
    shell,
    started,
    stop,
    todos,
)

TYPES, NO_BROWSER = shell("pnpm run check-types"), shell("pnpm test", "no browser", 1)
BUILD, LINT = shell("go build ./..."), shell("golangci-lint run")
BAD_LINT = shell("ruff check", "Found 3 errors.", 1)
ALL_PASS = stop("All tests pass.")
PLAN = todos(False, True, True, lags=True)
TASK = TodoChange(tasks={"1": True}, whole_list=False)
CLOSED = TodoChange(tasks={"1": False}, whole_list=False, subagent=True)
WORKFLOW, MESSAGE = edit(".github/workflows/ci.yml"), tool_end("SendMessage", {}, "ok")
TIMER = (BackgroundTask(id="a", command="sleep 120"),)


def codex_plan(step):
    given = {"plan": [{"step": step, "status": "in_progress"}]}
    return CODEX.event("PostToolUse", {"tool_name": "update_plan", "tool_input": given})


def row(name, events, signal=None):
    return pytest.param(events, signal, id=name)


@pytest.mark.parametrize(
    ("events", "signal"),
    [
        row("named-check", [EDIT, TYPES, NO_BROWSER, stop("`pnpm run check-types` passed.")]),
        row("named-linter", [EDIT, shell("eslint ."), BAD_LINT, stop("`eslint .` passes.")]),
        row("named-failure", [EDIT, TYPES, NO_BROWSER, stop("`pnpm test` passed.")], "claim_check"),
        row("old-faults", [EDIT, BAD_LINT, stop("Lint is clean (3 pre-existing notes).")]),
        row("no-test-ran", [EDIT, LINT, ALL_PASS], "claim_check"),
        row("backup-put-back", [EDIT, GREEN, shell("cp /tmp/a.bak a.go"), BUILD, ALL_PASS]),
        row("edited-since", [EDIT, GREEN, EDIT, BUILD, ALL_PASS], "claim_check"),
        row("workflow-edited", [EDIT, GREEN, WORKFLOW, ALL_PASS]),
        row("workflow-hides-nothing", [EDIT, RED, WORKFLOW, ALL_PASS], "claim_check"),
        row("code-edited-too", [EDIT, GREEN, EDIT, WORKFLOW, ALL_PASS], "claim_check"),
        row("handed-off", [TASK, MESSAGE, stop("Part two is with ann.")]),
        row("own-work-since", [TASK, MESSAGE, EDIT, stop()], "open_todos"),
        row("subagent-closed-task", [TASK, CLOSED, stop()]),
        row("subagent-own-list", [todos(True), todos(False, subagent=True), stop()], "open_todos"),
        row("waits", [TASK, stop("Part two is with ann. Waiting for her reply.", background=())]),
        row("pauses", [TASK, stop("Ready for your feedback before I begin batch two.")]),
        row("unticked-plan", [PLAN, EDIT, GREEN, stop()]),
        row("unticked-and-unchanged", [PLAN, EDIT, GREEN, stop("The API remains as it was.")]),
        row("reply-is-the-step", [codex_plan("Summarize the findings"), stop()]),
        row("step-is-work", [codex_plan("Add a report page"), stop()], "open_todos"),
        row("sleeps", [stop(background=TIMER), stop("Now I'll resume them.", background=TIMER)]),
        row("plan-ends-on-an-edit", [PLAN, READ, EDIT, stop()], "open_todos"),
        row("plan-barely-begun", [PLAN, READ, stop()], "open_todos"),
        row("plan-unfinished", [PLAN, EDIT, GREEN, stop("Remaining: the docs.")], "open_todos"),
        row("list-kept-up", [todos(True), EDIT, GREEN, stop()], "open_todos"),
    ],
)
def test_a_stop(events, signal):
    assert list(started("build", "Add discounts.").play(*events)) == ([signal] if signal else [])


def test_a_review_ends_when_the_user_asks_for_changes():
    session = started("review", "Review this.")
    assert session.play(READ, prompt("Now address the findings."), EDIT, GREEN, stop()) == {}
    assert session.standing.proof == "unproven"
    assert list(started("review").play(READ, prompt("Go on."), READ, stop())) == ["checklist_stop"]


def test_a_pasted_failure_is_not_asked_for_again_and_proves_nothing():
    pasted = "The import crashes:\nTraceback (most recent call last):\nKeyError: 'sku'"
    session = started("bugfix", pasted)
    assert session.play(EDIT, GREEN, stop()) == {}
    assert session.standing.missing == ["reproduced"]
    assert list(started("bugfix", pasted).play(EDIT, RED, stop())) == ["checklist_stop"]
