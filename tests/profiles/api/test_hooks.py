import json

import pytest
from django.db import IntegrityError, connection
from django.test.utils import CaptureQueriesContext

from ledger_app.models import ImmutableRow, Intervention
from profiles_app.access import credentials
from profiles_app.models import Session
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop


def nested(depth):
    filler = "[" * (depth - 1) + "]" * (depth - 1)
    return f'{{"session_id": "s", "hook_event_name": "Stop", "extra": {filler}}}'


def test_a_bug_fix_is_guided_sent_back_and_recorded(agent):
    agent.set_mode("bugfix")
    note = agent.send(prompt())["hookSpecificOutput"]["additionalContext"]
    send_back = agent.send(RED, EDIT, stop())["reason"]
    assert agent.session()["missing"] == ["verified"]
    assert agent.send(GREEN, stop()) == {}
    assert agent.session()["proof"] == "proven"
    assert [(row["hook_event"], row["signal"], row["text"]) for row in agent.rows()] == [
        ("profile-mutation", "mode_change", ""),
        ("UserPromptSubmit", "fix_proof", note),
        ("Stop", "checklist_stop", send_back),
    ]


@pytest.mark.parametrize(
    ("tier", "headers", "reason"),
    [
        pytest.param("advise", {}, "tier", id="low-tier"),
        pytest.param(
            "autonomous", {"X-Condensate-Never-Continue": "1"}, "never-continue", id="ask"
        ),
        pytest.param("autonomous", {"X-Condensate-Never-Continue": ""}, "", id="empty-header"),
    ],
)
def test_a_withheld_send_back_is_recorded_with_its_reason(agent, define, tier, headers, reason):
    define("strict", tier=tier, checklist=[{"id": "docs", "label": "what changed"}])
    agent.set_mode("strict")
    answer = agent.send(prompt(), EDIT, stop(), headers=headers)
    row = agent.rows()[-1]
    assert (row["outcome"], row["reason"]) == ("suppressed" if reason else "emitted", reason)
    assert (answer == {}) == bool(reason)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param('{"session_id": ', "not JSON", id="cut-short"),
        pytest.param("", "not JSON", id="empty"),
        pytest.param(b'{"a": "\xff"}', "UTF-8", id="not-utf8"),
        pytest.param("[]", "object", id="list"),
        pytest.param('{"a": ' + "9" * 5000 + "}", "digits", id="huge-number"),
        pytest.param(stop(), "session_id", id="no-session"),
        pytest.param(stop() | {"session_id": "a\x00"}, "NUL", id="nul-in-key"),
        pytest.param(stop() | {"session_id": "a\ud800"}, "surrogate", id="surrogate-in-key"),
        pytest.param(stop() | {"session_id": "a" * 256}, "255", id="long-key"),
        pytest.param(nested(201), "deeper than 200", id="just-too-deep"),
        pytest.param(nested(100_000), "deeper than 200", id="far-too-deep"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(agent, body, cause):
    answer = agent.post("/hooks/condensate", body)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]
    assert not Session.objects.exists()


def test_the_deepest_body_allowed_is_judged(agent):
    assert agent.post("/hooks/condensate/", nested(200)).status_code == 200
    assert Session.objects.exists()


def test_a_body_over_the_limit_is_413(agent):
    assert agent.post("/hooks/condensate", b" " * (32 * 2**20 + 1)).status_code == 413


def test_no_token_and_a_revoked_one_are_401(agent, client):
    credentials.revoke_token("team")
    assert client.post("/hooks/claude").status_code == 401
    assert agent.post("/hooks/claude", {}).status_code == 401


def test_an_unknown_engine_lists_the_known(agent):
    answer = agent.post("/hooks/nope", {})
    assert answer.status_code == 404
    assert "claude" in answer.json()["error"]


@pytest.mark.parametrize(
    ("event", "headers"),
    [
        pytest.param({"hook_event_name": "Sneeze"}, {}, id="unknown-event"),
        pytest.param(prompt("profile: bugfix"), {"X-Condensate-Off": "1"}, id="off"),
    ],
)
def test_it_leaves_no_trace(agent, event, headers):
    assert agent.send(event, headers=headers) == {}
    assert not Session.objects.exists()
    assert not Intervention.objects.exists()


@pytest.mark.parametrize(
    ("header", "key"),
    [
        pytest.param("named", "named", id="name"),
        pytest.param(" ", "s", id="empty"),
        pytest.param("${CONDENSATE_SESSION}", "s", id="unexpanded"),
    ],
)
def test_the_header_names_the_session(agent, header, key):
    agent.send(prompt(), headers={"X-Condensate-Session": header})
    assert Session.objects.get().key == key


@pytest.mark.parametrize("key", ["fix/login page", "é✓ 100%?#", "ends/", "/a//b", "two\nlines"])
def test_any_key_can_be_read_back(agent, key):
    agent.send(prompt("profile: review"), key=key)
    assert agent.session(key)["session"] == key
    assert agent.rows(key)[0]["session"] == key


def test_callers_with_one_key_do_not_meet(agent, make_caller, operator):
    other = make_caller("other")
    agent.set_mode("review")
    assert other.get("/api/sessions/s").status_code == 404
    assert other.get("/api/sessions/s/interventions").status_code == 404
    other.send(prompt())
    assert (other.session()["profile"], other.rows()) == ("deploy-default", [])
    assert operator.get("/api/sessions/s").status_code == 400
    assert operator.get("/api/sessions/s/?caller=team").json()["profile"] == "review"


def test_a_key_that_cannot_be_stored_is_not_found(agent):
    assert agent.get("/api/sessions/a%00").status_code == 404


def test_rows_come_in_pages_oldest_first(agent):
    for profile in ("review", "build", "explore"):
        agent.set_mode(profile)
    first = agent.get("/api/sessions/s/interventions?limit=2").json()
    second = agent.get(first["next"]).json()
    rows = first["results"] + second["results"]
    assert [row["profile"] for row in rows] == ["review", "build", "explore"]
    assert second["next"] is None


def test_a_quiet_event_takes_three_queries(agent):
    agent.set_mode("bugfix")
    agent.send(prompt())
    with CaptureQueriesContext(connection) as queries:
        agent.send(shell("ls"))
    verbs = [query["sql"].split()[0] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert verbs == ["SELECT", "SELECT", "UPDATE"]


def test_first_events_at_once_are_all_counted_and_earn_one_note(at_once, agent):
    agent.set_mode("bugfix", key="assigned")
    for key in ("assigned", "new"):
        at_once(8, lambda n, key=key: agent.send(shell("ls") | {"tool_use_id": f"c{n}"}, key=key))
        assert agent.session(key)["tool_calls"] == 8
    assert [row["signal"] for row in agent.rows("assigned")] == ["mode_change", "fix_proof"]


def test_stops_at_once_send_back_once(at_once, agent):
    agent.send(prompt("profile: bugfix"), RED, EDIT)
    answers = at_once(6, lambda _: agent.send(stop()))
    assert json.dumps(answers).count('"block"') == 1


def test_rows_cannot_be_edited(agent):
    agent.set_mode("review")
    with pytest.raises(ImmutableRow):
        Intervention.objects.get().save()
    with pytest.raises(ImmutableRow):
        Intervention.objects.update(text="")


def test_the_database_refuses_a_suppressed_row_with_no_reason(db):
    with pytest.raises(IntegrityError):
        Intervention.objects.create(outcome="suppressed")
