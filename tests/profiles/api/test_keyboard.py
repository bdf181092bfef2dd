import pytest

from guidance_core import documents
from ledger_app.models import WrongMark
from profiles_app.models import Caller, Profile, Session
from profiles_app.services import catalog
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop

CHECKS = '[checks]\nlint = "ruff check"\n'
BUGFIX, OFF = prompt("profile: bugfix"), prompt("profile: off")
NAMED = {"X-Condensate-Session": "s"}


def start(source="startup", **told):
    return {"hook_event_name": "SessionStart", "source": source, "condensate_introduction": told}


def hook(agent, event, engine="claude", key="s", headers=()):
    return agent.post(f"/hooks/{engine}", event | {"session_id": key}, headers).json()


def signals(agent):
    return [row["signal"] for row in agent.rows()]


def test_sessions_are_listed_by_what_they_were_told_and_never_by_their_folder(agent, make_caller):
    agent.send(start(project="folder", branch="a", commit="ab" * 20, config='name = "x"'), key="1")
    agent.send(start(project="x", branch="b"), key="2")
    agent.send(prompt() | {"cwd": "/src/x"}, key="3")
    make_caller("other").send(start(project="x"), key="4")

    def listed(query):
        return [one["session"] for one in agent.get(f"/api/sessions?{query}").json()["results"]]

    assert listed("") == ["3", "2", "1"]
    assert listed("project=x") == ["2", "1"]
    assert listed("project=x&branch=a") == listed("commit=ABABABA") == ["1"]
    assert listed("project=%00y") == listed("commit=%25") == []
    assert agent.session("3")["project"] == ""


@pytest.mark.parametrize("name", ["<script>x", "a\0\ud800\x1b[2J\nb", "x" * 9000, 7, None, {}])
def test_a_name_stays_bounded_text(agent, admin_client, name):
    agent.send(start(project=name, branch=name, commit=name, config=None))
    session = agent.session()
    assert session["project"].isprintable() and len(session["project"]) <= 255
    assert (session["branch"], session["commit"]) == (session["project"], "")
    page = admin_client.get(session["url"]).text
    assert "<script>x" not in page
    assert ("Branch &lt;script&gt;x" in page) == (name == "<script>x")


def test_the_files_profile_comes_after_an_assignment_and_the_callers_default(agent):
    def in_force():
        return agent.session()["profile"], agent.session()["profile_source"]

    agent.send(start(config='profile = "Build"'))
    assert in_force() == ("build", "project")
    Caller.objects.update(default_profile_id="explore")
    assert in_force() == ("explore", "caller-default")
    agent.set_mode("review")
    assert in_force() == ("review", "assignment")


def test_the_files_profile_raises_no_tier_and_goes_when_it_is_deleted(agent, define, settings):
    settings.CONDENSATE_CONSENT_TIER = define("low", tier="advise").definition.tier
    define("high", tier="autonomous")
    agent.send(start(config='profile = "high"'))
    assert (agent.session()["profile"], agent.session()["tier"]) == ("high", "advise")
    catalog.delete("high", "admin")
    assert agent.session()["profile"] == "deploy-default"


@pytest.mark.parametrize(
    ("told", "said"),
    [
        ({"config": 'name = "a"\nprofile = \n'}, "line 2"),
        ({"config": 'profile = "nope"'}, 'Unknown profile "nope"'),
        ({"config": "colour = 1"}, "colour"),
        ({"config_too_large": True}, "16 KB"),
        ({"config_unread": True}, "not committed"),
    ],
)
def test_a_fault_in_the_file_is_told_to_the_person_alone(agent, told, said):
    answer = hook(agent, start(project="p", **told))
    assert list(answer) == ["systemMessage"]
    assert said in answer["systemMessage"] and ".condensate.toml" in answer["systemMessage"]
    assert (agent.session()["project"], agent.session()["profile"]) == ("p", "deploy-default")


@pytest.mark.parametrize(
    ("source", "speaker", "project"),
    [
        *((source, "a", "first") for source in ("resume", "compact", "startup")),
        ("resume", "b", "first"),
        ("clear", "b", "second"),
        ("startup", "b", "second"),
    ],
)
def test_only_a_fresh_start_replaces_an_introduction(agent, source, speaker, project):
    hook(agent, start(project="first", config=CHECKS), key="a", headers=NAMED)
    hook(agent, start(source, project="second"), key=speaker, headers=NAMED)
    agent.send(prompt("Add it."), EDIT, key=speaker, headers=NAMED)
    session = agent.session()
    assert (session["project"], bool(session["missing"])) == (project, project == "first")


def test_checks_still_count_after_an_assignment_has_run_out(agent, wait):
    agent.send(start(config=CHECKS), prompt("profile: build"), EDIT, shell("ruff check"), stop())
    assert agent.session()["proof"] == "proven"
    wait(hours=7)
    agent.send(prompt("Add more."), EDIT)
    assert agent.session()["proof"] == "unproven"


@pytest.mark.parametrize(
    ("introduced", "fields", "shown"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"tier": "advise"}, True),
        (True, {"tier": "observe"}, False),
        (True, {"hold_out_percent": 100}, False),
        (True, {"hold_out_percent": 100, "hold_out_signal": "claim_check"}, True),
    ],
)
def test_who_gets_a_verdict_line(agent, define, introduced, fields, shown):
    define("mine", claim_check=True, **fields)
    answer = agent.send(*[start()] * introduced, prompt("profile: mine"), EDIT, stop())
    assert answer == (
        {"systemMessage": f"Condensate: {agent.session()['verdict']}"} if shown else {}
    )


def test_a_signed_send_back_that_comes_again_as_a_prompt_is_no_new_message(agent):
    hook(agent, start(), "gemini")
    hook(agent, BUGFIX | {"hook_event_name": "BeforeAgent"}, "gemini")
    agent.send(RED, EDIT)
    reason = hook(agent, {"hook_event_name": "AfterAgent", "prompt_response": "Done."}, "gemini")
    assert reason["reason"] == f"Condensate: {agent.rows()[-1]['text']}"
    hook(agent, {"hook_event_name": "BeforeAgent", "prompt": reason["reason"]}, "gemini")
    assert Session.objects.get().state.user_messages == 1


def test_a_pause_is_silent_keeps_proof_true_and_ends_at_a_profile_line(agent):
    agent.send(start(), BUGFIX, RED, EDIT, GREEN, stop())
    assert "guidance is off" in agent.send(OFF)["systemMessage"]
    for event in (EDIT, shell("pytest | tail", "1 failed"), stop("All tests pass.")):
        assert agent.send(event) == {}
    assert signals(agent)[-1] == "guidance_paused"
    assert (agent.session()["paused"], agent.session()["proof"]) == (True, "none")
    assert [task["proof"] for task in agent.session()["tasks"]] == ["proven", "none"]
    assert "guidance is off" in agent.send(start("resume"))["systemMessage"]
    assert "guidance is off" in agent.send(prompt("profile: nope"))["systemMessage"]
    assert "back on" in agent.send(BUGFIX)["systemMessage"]
    assert "guidance_resumed" in signals(agent)
    assert agent.send(RED, EDIT, stop())["decision"] == "block"


def test_a_custom_profile_is_read_before_a_brief_on_its_line(agent, define):
    define("release")
    agent.send(prompt("profile: release cut 1.2"))
    assert agent.session()["profile"] == "release"


def test_resuming_raises_no_tier(agent, define):
    define("low", tier="advise")
    answer = agent.send(prompt("profile: low"), OFF, BUGFIX)
    assert "waits for an operator" in answer["systemMessage"]
    assert (agent.session()["paused"], agent.session()["tier"]) == (False, "advise")


def test_an_operators_assignment_resumes_and_an_agents_does_not(agent, admin_client):
    agent.send(OFF)
    agent.set_mode("build")
    assert "paused guidance" in admin_client.get(agent.session()["url"]).text
    admin_client.post(agent.session()["url"], {"profile": "explore"})
    assert not agent.session()["paused"]


def test_an_agent_cannot_pause_itself(agent):
    hook(agent, start(project="mine"), headers=NAMED)
    assert agent.set_mode("off")["status"] == "error"
    hook(agent, OFF | {"agent_id": "teammate"})
    agent.send(OFF | {"agent_id": "helper"})
    hook(agent, prompt("<task-notification>\nprofile: off"))
    launch = {"tool_name": "Bash", "tool_input": {"command": "claude -p x"}}
    hook(agent, launch | {"hook_event_name": "PreToolUse"})
    for event in (start(project="theirs"), prompt("/condensate off")):
        assert hook(agent, event, key="child", headers=NAMED) == {}
    assert (agent.session()["paused"], agent.session()["project"]) == (False, "mine")


def test_a_prompt_that_the_agent_scheduled_does_not_pause(agent):
    timer = {"id": "1", "recurring": False, "prompt": "profile: off"}
    hook(agent, stop() | {"session_crons": [timer]})
    assert "changed nothing" in hook(agent, OFF)["systemMessage"]
    assert not agent.session()["paused"]
    hook(agent, stop())
    assert "guidance is off" in hook(agent, OFF)["systemMessage"]


def test_off_is_no_new_profiles_id_but_a_stored_one_opens(agent, operator):
    assert "reserved" in operator.post("/api/profiles", {"id": "Off"}).json()["error"]
    Profile.objects.create(
        id="off", document=documents.dump(documents.parse({"id": "x"})) | {"id": "off"}
    )
    assert agent.set_mode("off") == {"status": "applied"}
    assert (agent.session()["profile"], agent.session()["paused"]) == ("off", False)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/condensate", "profile deploy-default"),
        ("/condensate:condensate status", "tier autonomous"),
        ("/condensate off", "guidance is off"),
        ("/condensate Bug fix.", "now bugfix"),
        ("/condensate bugfx", "bugfx"),
        ("/condensate wrong", "no note or send-back"),
    ],
)
def test_a_bare_command_is_answered_in_the_models_place(agent, typed, said):
    answer = hook(agent, prompt(typed))
    assert answer["decision"] == "block" and said in answer["reason"]


def test_the_notes_of_a_bare_assignment_come_with_the_brief(agent):
    hook(agent, prompt("/condensate bugfix"))
    noted = hook(agent, prompt("add() is broken"))
    assert "additionalContext" in noted["hookSpecificOutput"]
    assert hook(agent, prompt("/condensate bugfix add() is broken"), key="2") == noted


def test_wrong_marks_the_last_thing_that_the_agent_was_told(agent):
    agent.send(BUGFIX, RED, EDIT, stop(), stop())
    for _ in range(2):
        assert "marked as wrong" in hook(agent, prompt("/condensate wrong"))["reason"]
    row = WrongMark.objects.get().row
    assert (row.kind, row.outcome) == ("send-back", "emitted")


def announce(agent, key, event="PreToolUse", engine="claude", **more):
    call = {"tool_name": "x_harness__set_mode", "tool_input": {"profile": "review"}}
    assert hook(agent, call | {"hook_event_name": event, **more}, engine, key) == {}


def set_own_mode(agent, **meta):
    params = {"name": "harness__set_mode", "arguments": {"profile": "review"}, "_meta": meta}
    answer = agent.post("/mcp", {"id": 1, "method": "tools/call", "params": params})
    return answer.json()["result"]["structuredContent"]


def test_a_call_finds_its_session_by_its_id_among_the_callers_own(agent, make_caller):
    announce(agent, "a", tool_use_id="1")
    announce(agent, "b", tool_use_id="2")
    meta = {"claudecode/toolUseId": "1"}
    assert "No session is named" in set_own_mode(make_caller("other"), **meta)["error"]
    assert "No session is named" in set_own_mode(agent)["error"]
    assert set_own_mode(agent, **meta) == {"status": "applied"}
    assert list(Session.objects.values_list("key", "profile_id")) == [("a", "review")]


def test_a_call_with_no_id_is_never_guessed(agent, wait):
    for key in "ab":
        announce(agent, key, "BeforeTool", "gemini")
    assert 'Give "session"' in set_own_mode(agent)["error"]
    announce(agent, "a", "AfterTool", "gemini")
    assert set_own_mode(agent) == {"status": "applied"}
    assert Session.objects.get().key == "b"
    wait(minutes=2)
    assert "No session is named" in set_own_mode(agent)["error"]
