import json
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.running import hub, starting
from host_app.threads import Thread
from tests.host.waiting import until


@pytest.mark.parametrize(
    "task",
    [
        pytest.param('say "it\'s" $(touch x) `id`\nand run the tests;', id="shell-text"),
        pytest.param("--help me", id="leading-dash"),
        pytest.param("é" * 50_000, id="100-kB"),
    ],
)
def test_a_task_arrives_byte_for_byte(served, task):
    thread = served.start(brief=task)
    served.until(thread, lambda row: row["state"] == "done")
    assert json.loads((served.project / "started.jsonl").read_text())[-1] == task


@pytest.mark.parametrize(("thread_type", "exit_code"), [("bug", 3), ("feature", 0)])
def test_the_exit_code_says_whether_proof_is_lacking(served, thread_type, exit_code):
    result = served.call("run", "--agent", "echo", "--type", thread_type, "-", input="Work.")
    assert result.returncode == exit_code, result.stderr


def test_one_reply_goes_to_several_threads_past_one_that_is_unknown(served):
    first, second = served.start(), served.start()
    for thread in (first, second):
        served.until(thread, lambda row: row["state"] == "done")
    result = served.call("reply", first, "t-00000000", second, "hello")
    assert (result.returncode, result.stdout.count("typed")) == (1, 2)
    assert "no thread" in result.stderr
    for thread in (first, second):
        served.until(thread, lambda row: "heard hello" in row["screen"])


def test_some_replies_are_refused_and_one_stops_the_agent(served):
    thread = served.start()
    assert "empty" in served.call("reply", thread, " ").stderr
    assert "cannot start with !" in served.call("reply", thread, "!rm x").stderr
    served.call("reply", thread, "/stop")
    assert served.rows(thread)[0]["state"] == "stopped"


def test_those_that_need_a_person_come_first_and_a_broken_record_hides_no_other(served):
    waiting, stopped, broken = served.start(brief=""), served.start(), served.start()
    served.call("stop", stopped, broken)
    (served.home / "threads" / broken / "thread.json").write_text("{")
    served.until(waiting, lambda row: row["state"] == "blocked")
    assert [row["id"] for row in served.rows()] == [waiting, stopped]
    listing = served.call("threads")
    assert "blocked: first-prompt" in listing.stdout
    assert f"{broken}/thread.json cannot be read" in listing.stderr


def test_the_choice_of_agent_is_remembered(served):
    assert "runs loud" in served.call("threads", "--agent", "loud").stdout
    assert "runs echo" in served.call("run", "--detach", "Work.").stderr
    assert "echo" in served.call("run", "Work.", "--agent").stderr
    refused = served.call("run", "--agent", "nobody", "Work.")
    assert (refused.returncode, "echo" in refused.stderr) == (1, True)
    assert "runs loud" in served.call("threads").stdout


def test_a_remembered_agent_with_a_bad_entry_gives_its_task_to_no_other(host):
    host.call("threads", "--agent", "echo")
    (host.home / "agents.json").write_text('{"agentProfiles": {"echo": {"command": []}}}')
    host.env["CONDENSATE_URL"] = "not an address"
    refused = host.call("run", "--detach", "Work.")
    assert (refused.returncode, "no agent or preset 'echo'" in refused.stderr) == (1, True)
    assert host.rows() == []


def test_a_list_without_proof_says_that_the_token_was_refused(served):
    served.start(), served.start()
    served.env["CONDENSATE_TOKEN"] = "not-a-token"
    assert served.call("threads").stderr.count("answered 401") == 1


def test_a_brief_is_kept_in_private_files_alone(served):
    thread = served.start("--type", "bug", brief="marker-in-the-brief")
    served.call("stop", thread)
    files = [path for path in served.home.rglob("*") if path.is_file()]
    holders = [path for path in files if b"marker-in-the-brief" in path.read_bytes()]
    assert {path.parent.name for path in holders} == {thread}
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}


def test_a_worktree_outside_a_repository_is_refused_and_leaves_no_thread(served):
    result = served.call("run", "--agent", "echo", "--worktree", "--detach", "Work.")
    assert (result.returncode, "not a git repository" in result.stderr) == (1, True)
    assert served.rows() == []


def test_a_worktree_with_unsaved_work_is_never_removed(served):
    served.make_repository()
    thread = served.start("--worktree")
    worktree = Path(served.until(thread, lambda row: row["state"] == "done")["worktree"])

    def refusal():
        return served.call("threads", "--remove", thread).stderr

    assert "still running" in refusal()
    served.call("stop", thread)
    assert "file in no commit: started.jsonl" in refusal()
    served.git("checkout", "-q", "--detach", cwd=worktree)
    served.git("add", ".", cwd=worktree)
    served.git("commit", "-q", "-m", "Work", cwd=worktree)
    assert "on no branch" in refusal()
    served.git("checkout", "-q", "-B", f"condensate/{thread}", cwd=worktree)
    assert refusal() == ""
    assert (worktree.exists(), served.rows()) == (False, [])
    assert served.git("log", "-1", "--format=%s", f"condensate/{thread}") == "Work\n"


@pytest.mark.parametrize(
    ("hook", "rows_kept"),
    [pytest.param("", 0, id="clean"), pytest.param("touch made", 1, id="with-new-files")],
)
def test_a_checkout_hook_that_fails_leaves_no_worktree_without_a_row(served, hook, rows_kept):
    served.make_repository()
    script = served.project / ".git/hooks/post-checkout"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\n{hook}\necho git-lfs is missing >&2; exit 2\n")
    script.chmod(0o700)
    result = served.call("run", "--agent", "echo", "--worktree", "--detach", "Work.")
    assert (result.returncode, "git-lfs is missing" in result.stderr) == (1, True)
    assert len(served.rows()) == served.git("branch").count("condensate/") == rows_kept


def test_ctrl_c_during_a_start_leaves_nothing(in_process):
    def interrupt(thread):
        raise KeyboardInterrupt

    in_process.make_repository()
    order = starting.Order(
        brief="Work.", cwd=str(in_process.project), agent="echo", type="bug", worktree=True
    )
    with pytest.raises(KeyboardInterrupt):
        starting.start(order, {}, interrupt)
    assert list(in_process.home.glob("*/t-*")) == []
    assert "condensate/" not in in_process.git("branch")


def test_a_thread_is_not_removed_under_the_reply_that_restarts_it(in_process):
    thread = Thread(agent="echo", cwd=str(in_process.project), kind="bugfix", created_at=0)
    thread.save()
    removals = []
    with ThreadPoolExecutor() as pool:

        def remove_meanwhile(thread):
            removals.append(pool.submit(hub.remove, thread))
            until(lambda: removals[0].running() or removals[0].done())
            return {"status": "applied"}

        hub.reply(thread, "again", {}, remove_meanwhile)
        with pytest.raises(Refused, match="still running"):
            removals[0].result()
    assert threads.ids() == [thread.id]


def test_a_worktree_stays_while_another_agent_works_in_it(served):
    served.make_repository()
    head = served.start("--worktree")
    served.project = Path(served.rows(head)[0]["worktree"])
    guest = served.start()
    served.call("stop", head)
    assert f"condensate stop {guest}" in served.call("threads", "--remove", head).stderr


@pytest.mark.parametrize(("days", "kept"), [(0, 1), (30, 1), (1, 0)])
def test_an_ended_thread_goes_after_the_cleanup_days(own_home, days, kept):
    thread = Thread(agent="echo", cwd="/")
    thread.save()
    record = {"exit_code": 0, "stopped": False, "ended_at": time.time() - 2 * 24 * 3600}
    thread.write("foreground.json", json.dumps(record))
    assert len(hub.without_expired(hub.rows()[0], days)) == len(hub.rows()[0]) == kept
