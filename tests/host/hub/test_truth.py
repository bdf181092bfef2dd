"""What the host passes on, and what it says of that."""

import json
import subprocess
import uuid

import pytest
from click.testing import CliRunner

from guidance_core.client import Client
from guidance_core.engines.claude import launch as claude
from guidance_core.lib.errors import Refused
from guidance_core.wiring import one_run
from guidance_site.cli import run
from guidance_site.cli import threads as listing
from host_app import terminal, threads
from host_app.loop.conversation import Conversation, Message
from host_app.loop.models import chat_completions
from host_app.running import descendants, hub, last_reply, starting
from host_app.status import State, Status
from host_app.terminal.waiting import is_running
from host_app.threads import Thread
from tests.host.waiting import until


@pytest.fixture
def thread(own_home):
    thread = Thread(agent="x", cwd="/")
    thread.save()
    return thread


@pytest.fixture
def prepare(own_home, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOST_CONFIG_DIR", str(tmp_path))
    entries = {"x": {"command": ["/bin/sh"], "task": "none"}}
    (tmp_path / "roost.json").write_text(
        json.dumps({"agentProfiles": entries, "inheritEnv": False})
    )

    def prepare(answer=None, **fields):
        order = starting.Order(brief="Work.", cwd=str(tmp_path), agent="x", **fields)
        with starting.prepared(order, {}, lambda _: answer, headless=False) as ready:
            return ready

    return prepare


def test_a_reply_keeps_its_whitespace(thread, monkeypatch):
    typed = []
    monkeypatch.setattr(terminal, "reply", lambda _, text: typed.append(text) or "")
    hub.reply(thread, "    print(i)\n\n", {})
    assert typed == ["    print(i)\n\n"]


def test_a_list_asks_singly_only_for_a_session_that_is_not_among_the_newest(own_home, monkeypatch):
    made = [Thread(agent="x", cwd="/", token="t", url="http://127.0.0.1:9") for _ in range(5)]
    asked = []

    def call(client, path):
        asked.append(path)
        names = ("proof", "ruling", "standing", "verified", "missing", "project", "branch")
        old, *new = (
            dict.fromkeys(names, "") | {"session": one.id, "task_profile": one.id} for one in made
        )
        return {"results": new} if "?" in path else old

    monkeypatch.setattr(Client, "call", call)
    for one in made:
        one.save()
    rows = map(json.loads, CliRunner().invoke(listing.command, ["--json"]).stdout.splitlines())
    assert [row["profile"] == row["id"] for row in rows] == [True] * 5
    assert asked == ["/api/sessions?limit=10", f"/api/sessions/{made[0].id}"]


def test_an_unknown_kind_starts_nothing(prepare):
    with pytest.raises(Refused, match="typo"):
        prepare({"status": "error", "error": 'Unknown profile "typo".'}, kind="typo")
    assert threads.ids() == []


def test_a_row_shows_nothing_as_passed_on_that_was_not(prepare):
    prepare(model="big")
    [row] = hub.rows()[0]
    assert (row.thread.model, row.title) == ("", "Not sent: Work.")


def test_the_users_name_for_a_session_goes_to_one_agent(prepare, monkeypatch):
    monkeypatch.setattr(run.environment, "is_inside_an_agent", lambda _: False)
    monkeypatch.setenv("CONDENSATE_SESSION", "job 1")
    _, launch = prepare(session_name=run._session_name())
    assert (launch.env["CONDENSATE_SESSION"], run._session_name()) == ("job 1", "")


def test_a_failure_names_its_exit_status():
    assert Status(state=State.FAILED, exit_code=7).failure == "Exit status 7."


def test_a_command_in_a_group_of_its_own_is_found_and_ended():
    with subprocess.Popen(["bash", "-mc", "sleep 60 & wait"], start_new_session=True) as agent:
        [command] = until(lambda: descendants.of(agent.pid))
        agent.kill()
    descendants.end([command])
    assert not is_running(command.pid)


@pytest.mark.parametrize(
    "said",
    [
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "A leak."}]}},
        {"payload": {"role": "assistant", "content": [{"type": "output_text", "text": "A leak."}]}},
        {"type": "gemini", "content": "A leak."},
    ],
)
def test_an_engines_last_reply(thread, tmp_path, said):
    # Claude Code's is found by its id, in the folder that the thread was started with.
    thread.write(claude._FOLDER, str(tmp_path))
    thread.write(one_run.CONVERSATION, conversation := str(uuid.uuid4()))
    path = tmp_path / f"projects/shop/{conversation}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(f'{json.dumps(said)}\n{{"type": "user", "content": "Hm"}}\n{{"cut')
    thread.write(
        "start-event.json", json.dumps({"session_id": conversation, "transcript_path": str(path)})
    )
    assert last_reply.read(thread) == "A leak."


def test_a_long_reply_keeps_its_start_and_end(thread):
    Conversation(thread).add_reply(Message("assistant", f"First{'x' * 50_000}Last"))
    reply = last_reply.read(thread)
    assert (reply[:5], reply[-4:], len(reply) <= last_reply.MAX_LENGTH) == ("First", "Last", True)


def test_a_calls_extra_content_goes_back_after_a_restart(thread):
    extra = {"google": {"thought_signature": "abc"}}
    call = chat_completions._call({"id": "1", "function": {"name": "bash"}, "extra_content": extra})
    Conversation(thread).add_reply(Message("assistant", "", [call]))
    turn = next(chat_completions._turns(Conversation.load(thread).messages))
    assert turn["tool_calls"][0]["extra_content"] == extra
