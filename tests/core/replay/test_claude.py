import pytest

from guidance_core.replay.files import in_folder
from tests.core.replay.written import at, bash, call, events, says, story, user, write

ASK = user("Fix the cart.")
ASKED = "user Fix the cart."
INTERRUPT = user([{"type": "text", "text": "[Request interrupted by user]"}])
FAILS = bash("pytest", "Exit code 1\n1 failed", error=True)
EDITS = call("Edit", {"file_path": "/shop/cart.py"})
SLASH = "<command-name>/{}</command-name>\n<command-args>{}</command-args>"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        pytest.param(
            [FAILS, EDITS, says("Fixed.")],
            ["$ pytest -> 1", "edit /shop/cart.py", "stop Fixed."],
            id="plain",
        ),
        pytest.param([FAILS, FAILS, ASK], ["$ pytest -> 1"], id="history-written-again"),
        pytest.param(
            [EDITS[0], FAILS[0], EDITS[1], FAILS[1]],
            ["edit /shop/cart.py", "$ pytest -> 1"],
            id="calls-asked-for-together",
        ),
        pytest.param(
            [says("I will test.", None, message_id="m"), FAILS], ["$ pytest -> 1"], id="mid-turn"
        ),
        pytest.param(
            [says("Fixed.", None), user("Thanks")],
            ["stop Fixed.", "user Thanks"],
            id="no-stop-reason",
        ),
        pytest.param([says("Next I", None), INTERRUPT], [], id="interrupted-reply"),
        pytest.param([says("")], ["stop "], id="ends-without-a-word"),
        pytest.param([says("Next I", "max_tokens")], [], id="out-of-tokens"),
        pytest.param([says("API Error", isApiErrorMessage=True)], [], id="api-error"),
        pytest.param(
            [bash("pytest", "The user rejected it.", error=True), INTERRUPT],
            ["$ pytest -> cut"],
            id="refused-call",
        ),
        pytest.param(
            [call("Edit", {"file_path": "/shop/a.py"}, error=True)], ["ToolEnd"], id="failed-edit"
        ),
        pytest.param(
            [says("One."), user("Stop hook feedback:\nGo on.", isMeta=True), says("Two.")],
            ["stop One.", "stop Two."],
            id="sent-back",
        ),
        pytest.param([user("A skill's text", isMeta=True)], [], id="meta"),
        pytest.param(
            [{"type": "system", "subtype": "compact_boundary"}, user("So", isCompactSummary=True)],
            ["Compaction"],
            id="compaction",
        ),
        pytest.param(
            [user(SLASH.format("model", "")), user("<local-command-stdout>ok"), says("Hm.")],
            ["stop Hm."],
            id="local-command",
        ),
        pytest.param(
            [user(SLASH.format("tidy", "cart")), user("Tidy up", isMeta=True), says("Tidied.")],
            ["user /tidy cart", "stop Tidied."],
            id="command-that-prompts",
        ),
        pytest.param([user("<bash-input>ls</bash-input>")], [], id="users-own-shell"),
        pytest.param(
            [user([{"text": "<ide_opened_file>a.py</ide_opened_file>"}, {"text": "And this."}])],
            ["user And this."],
            id="editor-context",
        ),
        pytest.param(
            [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also."}}],
            ["user Also."],
            id="typed-while-it-works",
        ),
        pytest.param(
            [
                user("Look.", isSidechain=True),
                bash("make", isSidechain=True),
                says("Seen.", isSidechain=True),
            ],
            ["$ make -> 0"],
            id="sidechain",
        ),
        pytest.param(
            [
                {"type": "progress", "data": {"type": "agent_progress", "message": record}}
                for record in FAILS
            ],
            ["$ pytest -> 1"],
            id="subagent-in-progress-reports",
        ),
        pytest.param(
            [{"type": "user", "message": 3}, {"type": [], "uuid": {}}, user([7, {"type": None}])],
            [],
            id="wrong-types",
        ),
    ],
)
def test_records_become_the_events_of_the_hooks(tmp_path, records, expected):
    assert story(write(tmp_path / "s.jsonl", [ASK, *records])) == [ASKED, *expected]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("s/subagents/agent-1.jsonl", id="in-the-sessions-folder"),
        pytest.param("agent-1.jsonl", id="beside-the-session"),
    ],
)
def test_a_subagents_file_counts_for_its_parent_in_order_of_time(tmp_path, name):
    side = {"isSidechain": True, "sessionId": "s"}
    write(tmp_path / name, [user("Look.", **side, **at(2)), bash("make", **side, **at(3))])
    parent = write(tmp_path / "s.jsonl", [ASK | at(1), bash("ls", **at(4))])

    assert story(parent) == [ASKED, "$ make -> 0", "$ ls -> 0"]
    assert list(in_folder(tmp_path, 0, print)) == [parent]


def test_plan_mode_lasts_until_the_plan_is_accepted(tmp_path):
    records = [
        user("Plan.", permissionMode="plan"),
        says("A."),
        call("ExitPlanMode", {}),
        says("B"),
    ]
    read = events(write(tmp_path / "s.jsonl", records))
    assert [event.plan_mode for event in read] == [True, True, False, False]


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param(user("<task-notification><task-id>b1</task-id>"), id="notified"),
        pytest.param(call("TaskStop", {"task_id": "b1"}), id="stopped"),
        pytest.param(
            call("BashOutput", {"bash_id": "b1"}, response={"status": "completed"}), id="polled"
        ),
    ],
)
def test_a_stop_knows_the_background_work(tmp_path, ending):
    launch = bash("pytest", response={"backgroundTaskId": "b1"})
    read = events(write(tmp_path / "s.jsonl", [launch, says("Waiting."), ending, says("Done.")]))
    assert [task.command for task in read[1].background] == ["pytest"]
    assert read[-1].background == ()


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        pytest.param({"permissionDecision": {"source": "config"}}, 90, id="allowed-by-a-rule"),
        pytest.param({"permissionMode": "bypassPermissions"}, 90, id="never-asks"),
        pytest.param({}, None, id="may-have-waited-for-the-user"),
    ],
)
def test_a_duration_holds_no_wait_for_permission(tmp_path, fields, seconds):
    records = [bash("make", start=at(10), **at(100), **fields)]
    assert events(write(tmp_path / "s.jsonl", records))[0].seconds == seconds
