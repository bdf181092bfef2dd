import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from guidance_site.web import metrics
from tests.profiles.api.events import prompt, shell


def figures(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text.decode())
        for sample in family.samples
    }


@pytest.mark.parametrize(
    ("path", "route"),
    [
        pytest.param("/hooks/made-up/", "/hooks/{engine}", id="hook"),
        pytest.param("/api/sessions/a/b\nc", "/api/sessions/{key}", id="odd-key"),
        pytest.param("/api/sessions/a/outcome/", "/api/sessions/{key}/outcome", id="below-a-key"),
        pytest.param("/api/pending/7/reject", "/api/pending/{id}/reject", id="change"),
        pytest.param("/api/pending", "/api/pending", id="list"),
        pytest.param("/admin/", "console", id="console"),
        pytest.param("/static/a.css", "static", id="asset"),
        pytest.param("/login/secret", "other", id="sign-in-link"),
        pytest.param("/api/made-up", "other", id="unknown"),
    ],
)
def test_a_path_counts_under_its_route(path, route):
    assert metrics.route_of(path) == route


def test_a_scrape_needs_a_token_or_an_operators_right(client, agent, make_operator):
    askers = (client, make_operator("idle"), make_operator("viewer", "view_intervention"), agent)
    assert [asker.get("/metrics").status_code for asker in askers] == [401, 403, 200, 200]


def test_a_real_server_counts_its_work_and_names_no_session(installation):
    server = installation.serve()
    for event in (prompt(), shell("pytest | tail -1")):
        server.call("/hooks/condensate", event | {"session_id": "private-name"})
    server.call("/hooks/condensate", b"{")
    server.call("/api/sessions/private-name")
    text = server.call("/metrics")[1]
    found = figures(text)
    assert found["condensate_requests_total", "/hooks/{engine}", "200"] == 2
    assert found["condensate_requests_total", "/hooks/{engine}", "400"] == 1
    assert found["condensate_hook_seconds_count", "condensate"] == 2
    assert found["condensate_ledger_rows_total", "emitted", "masked_exit"] == 1
    assert b"private-name" not in text


def test_each_new_row_counts_once_however_often_it_is_scraped(agent, define, wait):
    def scrape():
        rows, pending = database.collect()
        counts = {row.labels["signal"]: row.value for row in rows.samples if row.value}
        return counts, pending.samples[0].value

    note = {"id": "mine", "on": "command", "pattern": "push", "text": "Take care."}
    define("careful", tier="advise", notes=[note])
    agent.set_mode("careful")
    wait(minutes=5)
    database = metrics.DatabaseFigures()
    assert scrape() == ({}, 0)
    agent.send(shell("git push"))
    agent.set_mode("build")
    for _ in range(3):
        assert scrape() == ({"custom": 1}, 1)
        wait(minutes=2)


@pytest.mark.parametrize(
    ("broken", "counted"),
    [
        pytest.param("profiles_app.services.judging.judge", (1, 0), id="the-judge"),
        pytest.param("guidance_core.judge.custom_notes._compile", (0, 1), id="one-rule"),
    ],
)
def test_faults_that_the_agent_never_sees_are_counted(agent, define, monkeypatch, broken, counted):
    def read():
        names = ("condensate_unjudged_hooks_total", "condensate_rule_faults_total")
        return [metrics.REGISTRY.get_sample_value(name) for name in names]

    define("careful", notes=[{"id": "mine", "on": "command", "pattern": "push", "text": "Care."}])
    agent.set_mode("careful")
    monkeypatch.setattr(logging.getLogger(), "handlers", [metrics.FaultCounter()])
    monkeypatch.setattr(broken, lambda *args, **kwargs: 1 / 0)
    before = read()
    assert agent.send(shell("git push")) == {}
    assert tuple(new - old for new, old in zip(read(), before, strict=True)) == counted


def test_a_line_is_counted_by_its_mark_and_not_by_its_words():
    def count(**fields):
        metrics.FaultCounter().emit(logging.makeLogRecord(fields))
        return metrics.REGISTRY.get_sample_value("condensate_rule_faults_total")

    before = count()
    assert count(msg="The rule of three") == before
    assert count(msg="Any words", counted_as="rule_faults") == before + 1
