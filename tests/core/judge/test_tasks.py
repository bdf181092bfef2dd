"""Where tasks begin, whose events count, and what follows a gap."""

from dataclasses import replace

import pytest

from guidance_core.judge import assign_task, gaps, tasks
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import SessionStart, ToolStart
from tests.core.judge import play
from tests.core.judge.play import (
    EDIT,
    FULL_REVIEW,
    GREEN,
    READ,
    RED,
    edit,
    listed_items,
    prompt,
    shell,
    stop,
    todos,
)

FIXED = (prompt(), RED, EDIT, GREEN, stop())
FAULT = prompt("There is another bug: the export crashes on an empty cart.")
BRIEF = prompt("Look.\n```checklist\n- api: is it stable\n```")
BOTH = ["reproduced", "verified"]


class Session(play.Session):
    def play(self, *events):
        said = {}
        for event in events:
            self.now += 1
            if isinstance(event, str):
                self.profile = BUILTIN_PROFILES[event]
                self.state = assign_task(self.state, self.profile, asked_at=self.now)
            else:
                said = super().play(event)
        return said

    @property
    def tasks(self):
        return [*tasks.take_ended(self.state.copy()), self.state.record]

    @property
    def verdicts(self):
        return [f"{task.profile} {task.proof}" for task in self.tasks]


def played(*events):
    session = Session("deploy-default")
    session.play(*events)
    return session


DEFAULT, PROVEN, UNPROVEN = "deploy-default none", "bugfix proven", "bugfix unproven"
STORIES = {
    "assigned before any work": ([prompt(), READ, "review", "bugfix", *FIXED], [PROVEN]),
    "red, then assigned": ([prompt(), RED, "bugfix", EDIT, GREEN, stop()], [DEFAULT, PROVEN]),
    "red and a question, then assigned": (
        [prompt(), RED, stop("Shall I fix it?"), "bugfix", prompt("Yes."), EDIT, GREEN, stop()],
        [DEFAULT, PROVEN],
    ),
    "renewed in mid-task": (["bugfix", prompt(), RED, EDIT, "bugfix", GREEN, stop()], [PROVEN]),
    "renewed after it": (["bugfix", *FIXED, "bugfix", prompt(), EDIT, stop()], [PROVEN, UNPROVEN]),
    "finished work proves nothing": (
        [*FIXED, prompt(), "bugfix", EDIT, GREEN, stop()],
        [DEFAULT, UNPROVEN],
    ),
    "nor does it hide the next red": (
        [prompt(), EDIT, stop(), prompt(), RED, "bugfix", EDIT, GREEN, stop()],
        [DEFAULT, PROVEN],
    ),
    "nor prove an edit made before the assignment": (
        [*FIXED, prompt(), EDIT, "bugfix", GREEN, stop()],
        [DEFAULT, UNPROVEN],
    ),
    "another fault": (["bugfix", *FIXED, FAULT, EDIT, GREEN, stop()], [PROVEN, UNPROVEN]),
    "a fault before the proof": (["bugfix", prompt(), RED, stop(), FAULT, *FIXED[2:]], [PROVEN]),
    "another request": (
        ["bugfix", *FIXED, prompt("Rename it."), EDIT, GREEN, stop()],
        [PROVEN, "bugfix none"],
    ),
    "a fault with no checklist": ([*FIXED, FAULT, RED, stop()], [DEFAULT]),
    "clear": (["bugfix", *FIXED, SessionStart(source="clear"), prompt()], [PROVEN, UNPROVEN]),
    "resume": (["bugfix", *FIXED, SessionStart(source="resume"), prompt()], [PROVEN]),
    "fork": (["bugfix", *FIXED, SessionStart(source="fork"), prompt()], [PROVEN]),
    "a later edit is its own work": (
        ["bugfix", *FIXED, prompt("Tidy."), EDIT],
        [PROVEN, "bugfix none"],
    ),
    "a finished review": (
        ["review", prompt(), GREEN, stop(FULL_REVIEW), "review", prompt(), stop()],
        ["review proven", "review unproven"],
    ),
}


@pytest.mark.parametrize(("events", "verdicts"), STORIES.values(), ids=STORIES)
def test_where_tasks_begin(events, verdicts):
    assert played(*events).verdicts == verdicts


@pytest.mark.parametrize("before", [(), FIXED], ids=["first", "after-other-work"])
def test_a_brief_before_its_assignment_keeps_its_list(before):
    assert played(*before, BRIEF, READ, "review").standing.missing == ["api"]


def test_a_finished_briefs_list_is_not_the_next_tasks():
    assert played("review", BRIEF, READ, stop("api: yes"), "bugfix").standing.missing == BOTH


def test_renewing_is_no_way_out_of_a_checklist():
    assert played("bugfix", prompt(), EDIT, stop(), stop(), "bugfix").standing.binding


def test_it_still_fails_begins_the_evidence_afresh_and_arms_the_checklist():
    session = played("bugfix", prompt(), stop(), RED, EDIT, GREEN, stop())
    said = session.play(prompt("It still fails."), stop())
    assert listed_items(said["checklist_stop"]) == BOTH
    assert session.verdicts == [UNPROVEN]


def test_steps():
    ignored = (READ, shell("pip install x"), edit("README.md"), edit("/tmp/try.py"))
    session = played(prompt(), edit("tests/test_a.py"), RED, EDIT, *ignored, EDIT, shell("mypy ."))
    assert [step[:4] if step[1] == "edit" else step[:3] for step in session.tasks[0].steps] == [
        [2, "edit", "test", 1],
        [3, "test", "failed"],
        [4, "edit", "source", 2],
        [10, "types", "passed"],
    ]


def test_the_first_and_last_steps_are_kept():
    [task] = played(prompt(), RED, *[EDIT, GREEN] * 50).tasks
    assert (len(task.steps), task.steps_left_out) == (40, 61)
    assert (task.steps[0][2], task.steps[-1][0]) == ("failed", 102)


def by(conversation, *events):
    return [replace(event, conversation=conversation) for event in events]


def running(command):
    return played("bugfix", *by("parent", prompt(), RED, EDIT, ToolStart(command=command)))


@pytest.mark.parametrize("command", ["claude -p 'look'", "npx @openai/codex exec x", "./ask.sh"])
def test_a_nested_agent_is_left_alone(command):
    session = running(command)
    rows = list(session.rows)
    session.play(*by("child", SessionStart(), BRIEF, GREEN, stop()))
    assert (session.rows, session.state.user_messages, session.state.stops) == (rows, 1, 0)
    said = session.play(*by("parent", shell(command), stop()))
    assert listed_items(said["checklist_stop"]) == ["verified"]


def test_a_nested_agents_edit_outdates_a_pass():
    session = played("bugfix", *by("parent", *FIXED[:4], ToolStart(command="claude -p tidy")))
    session.play(*by("child", prompt(), EDIT))
    assert session.standing.missing == ["verified"]


def test_a_parent_gets_its_turn_back_from_a_child_that_passed_for_a_restart():
    session = running("pytest")
    session.play(*by("child", BRIEF, stop()))
    assert listed_items(session.play(*by("parent", stop()))["checklist_stop"]) == ["verified"]
    assert session.play(*by("child", stop("Next, I will update the docs."))) == {}


@pytest.mark.parametrize(
    ("command", "conversation", "start"),
    [
        ("pytest", "new", [SessionStart()]),
        ("sleep 100", "new", []),
        ("./slow.sh", "new", [SessionStart(source="resume")]),
        ("./slow.sh", "new", [SessionStart(source="fork")]),
        ("./slow.sh", "new", [SessionStart(), prompt(), stop()]),
        ("claude -p look", "parent", [SessionStart(source="resume")]),
    ],
)
def test_an_agent_keeps_its_name_after_a_crash_in_mid_command(command, conversation, start):
    said = running(command).play(*by(conversation, *start, prompt("Go on."), stop()))
    assert listed_items(said["checklist_stop"]) == ["verified"]


def test_a_command_that_never_ended_holds_the_name_for_ten_minutes():
    session = running("claude -p look")
    session.now += 600
    assert "checklist_stop" in session.play(*by("new", SessionStart(), prompt(), stop()))


def test_after_a_gap_no_check_speaks_until_the_next_message():
    session = played("bugfix", prompt(), RED, EDIT, todos(True))
    gaps.record(session.state)
    assert session.play(stop("All tests pass. Next, I will update the docs.")) == {}
    assert {row.suppressed for row in session.rows if row.kind == "send-back"} == {"missed-events"}
    assert (session.standing.missing, session.tasks[0].gap) == (["verified"], True)
    assert "checklist_stop" in session.play(prompt("Go on."), stop())


def test_a_red_that_may_have_been_missed_is_not_asked_for_later():
    session = played("bugfix", prompt())
    gaps.record(session.state)
    assert session.play(stop(), prompt("Go on."), EDIT, GREEN, stop()) == {}


@pytest.mark.parametrize(("heard", "gap"), [([prompt("Go on.")], False), ([], True)])
def test_between_turns_an_outage_is_a_gap_only_if_the_prompt_was_missed(heard, gap):
    session = played(*FIXED)
    gaps.suspect(session.state)
    said = session.play(SessionStart(source="resume"), *heard, stop("Next, I will add docs."))
    assert (not said, session.tasks[0].gap) == (gap, gap)


@pytest.mark.parametrize(("between", "gap"), [([], True), ([prompt()], False)])
def test_too_many_open_calls_are_a_gap_unless_they_are_old(between, gap):
    starts = [ToolStart(command="pytest", call_id=str(number)) for number in range(33)]
    session = played(prompt(), *starts[:32], *between)
    assert not session.tasks[0].gap
    session.play(starts[32])
    assert session.tasks[0].gap is gap
