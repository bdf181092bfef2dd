import csv
import io
import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from guidance_core.judge.decisions import Suppressed
from ledger_app import export, words
from ledger_app.models import FollowThrough, Intervention, WrongMark
from profiles_app.models import Trigger
from tests.profiles.api.events import prompt
from tests.profiles.console.test_session_list import add as add_session

LEDGER = "/admin/ledger_app/intervention/"
USUAL = {
    "caller": "team",
    "session": "s",
    "engine": "claude",
    "profile": "build",
    "signal": "masked_exit",
    "kind": "note",
    "outcome": "emitted",
}
HELD = {"outcome": "suppressed", "reason": "tier"}
CHANGE = {
    "old_profile_id": "explore",
    "new_profile_id": "build",
    "trigger": "operator",
    "operator": "zoë",
}


def add(count=1, **fields):
    return Intervention.objects.bulk_create(Intervention(**USUAL | fields) for _ in range(count))


def shown(page):
    return [line["row"] for line in page.context["lines"]]


def download(client, extension, query=None):
    return b"".join(client.get(f"{LEDGER}export.{extension}", query).streaming_content).decode(
        "utf-8-sig"
    )


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        pytest.param({"caller": "ci"}, {"caller": "ci"}, id="caller"),
        pytest.param({"engine": "codex"}, {"engine": "codex"}, id="engine"),
        pytest.param({"profile": "review"}, {"profile": "review"}, id="profile"),
        pytest.param({"signal": "fix_proof"}, {"signal": "fix_proof"}, id="signal"),
        pytest.param({"outcome": "suppressed"}, HELD, id="outcome"),
        pytest.param({"reason": "tier"}, HELD, id="reason"),
        pytest.param({"time": "hour"}, {}, id="time"),
        pytest.param({"q": "PR-7 cap"}, {"session": "pr-7", "text": "Cap it."}, id="search"),
        pytest.param({"q": "%"}, {"text": "100%"}, id="no-wildcards"),
        pytest.param({"q": "REVIEW"}, {"profile": "review"}, id="search-profile"),
        pytest.param({"q": "explore"}, {"mode_change": CHANGE}, id="search-old-profile"),
        pytest.param({"q": "ZOË"}, {"mode_change": CHANGE}, id="search-operator"),
        pytest.param({"q": "tier"}, HELD, id="search-reason"),
        pytest.param({"q": "not allow"}, HELD, id="search-reason-as-shown"),
        pytest.param({"q": "ÉCHEC"}, {"text": "Un échec."}, id="search-any-case"),
        pytest.param({"q": "ÜBER main"}, {"session": "placed"}, id="search-project"),
        pytest.param({"project": "über"}, {"session": "placed"}, id="project"),
        pytest.param({"since": "2090-01-02"}, {"time": "2090-01-02T00:00Z"}, id="from"),
        pytest.param({"until": "2020-01-02"}, {"time": "2020-01-02T23:59:59.9Z"}, id="to"),
    ],
)
def test_a_filter_narrows_the_page_and_the_export(viewer, query, fields):
    add_session("placed", project="über", branch="main")
    # Another caller's session of the same name.
    add(time=timezone.now() - timedelta(hours=2), caller="other", session="placed")
    (row,) = add(**fields)
    assert shown(viewer.get(LEDGER, query)) == [row]
    assert json.loads(download(viewer, "jsonl", query))["id"] == row.pk


def test_a_filter_offers_each_value_once(viewer):
    for engine in ("codex", "", "claude", "codex"):
        add(engine=engine)
    choices = viewer.get(LEDGER).context["form"].fields["engine"].widget.choices
    assert [label for _, label in choices] == ["Any", "claude", "codex"]


@pytest.mark.parametrize("page", ["", "export.csv"])
@pytest.mark.parametrize("query", [{"time": "x"}, {"before": "9" * 30}, {"caller": "\0"}], ids=str)
def test_a_bad_filter_is_named(viewer, page, query):
    answer = viewer.get(LEDGER + page, query)
    assert answer.status_code == 400
    assert f"{next(iter(query)).title()}: " in answer.text


def test_pages_and_batches_miss_no_row(viewer, monkeypatch):
    monkeypatch.setattr(export, "BATCH", 7)
    rows = add(60)
    first = viewer.get(LEDGER)
    second = viewer.get(LEDGER, {"before": first.context["older"]})
    assert shown(first) + shown(second) == rows[::-1]
    assert second.context["older"] is None
    lines = download(viewer, "jsonl").splitlines()
    assert [json.loads(line)["id"] for line in lines] == [row.pk for row in rows]


def test_a_change_of_profile_is_in_words_and_exports_as_the_api_gives_it(viewer, agent):
    agent.send(prompt("profile: review"))
    assert "From deploy-default to review, asked for by the user" in viewer.get(LEDGER).text
    for given, line in zip(agent.rows(), download(viewer, "jsonl").splitlines(), strict=True):
        assert list(json.loads(line).items())[: len(given)] == list(given.items())


def test_assigning_the_same_profile_is_not_called_a_change(viewer, agent):
    agent.set_mode("deploy-default")
    (line,) = viewer.get(LEDGER).context["lines"]
    assert line["happened"] == "Profile assigned"
    assert line["detail"] == "Stays deploy-default, asked for by the agent or its host"


def test_every_reason_and_trigger_has_words():
    assert set(Suppressed) <= set(words.REASONS)
    assert all(words.who_asked(trigger) != trigger for trigger in Trigger)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@A1", "\tx", "\rx", "  =1", "\n=1")),
        *((text, text) for text in ("a=b", 'a,"b"\n=c', " plain", "é", "a\u200db")),
        ("\x1b[31mred\x1b[0m\x1b", "red"),
        ("a\u202eb\u2066c\u200fd\x07\x9b", "abcd"),
        ("\u202e\x1b[0m=1", "'=1"),
    ],
)
def test_a_formula_stays_text_in_csv(viewer, text, cell):
    add(session=text, text=text)
    (row,) = csv.DictReader(io.StringIO(download(viewer, "csv"), newline=""))
    assert row["session"] == row["text"] == cell


def test_a_row_is_named_by_its_sessions_project_or_else_its_key(viewer):
    add_session("s", project="billing", branch="main")
    add()
    add(caller="other")
    page = viewer.get(LEDGER)
    assert [line["session"] and line["session"].place for line in page.context["lines"]] == [
        None,
        "billing · main",
    ]
    assert "<strong>billing</strong>" in page.text


def test_an_export_ends_with_what_stands_beside_a_row(viewer):
    add_session("s", project="billing", branch="=main")
    (row,) = add()
    add(session="gone")
    FollowThrough.objects.create(row=row, sent=True, followed=False)
    WrongMark.objects.create(
        row=row, marked_by="ada", marked_at="2030-01-02T03:04Z", reason="Noise"
    )
    raw = b"".join(viewer.get(f"{LEDGER}export.csv").streaming_content)
    assert raw.startswith(b'\xef\xbb\xbf"id",')
    assert [line[12:] for line in csv.reader(io.StringIO(raw.decode("utf-8-sig")))] == [
        [
            "mode_change",
            "followed",
            "marked_wrong",
            "marked_by",
            "marked_at",
            "mark_reason",
            "project",
            "branch",
        ],
        ["", "false", "true", "ada", "2030-01-02T03:04:00Z", "Noise", "billing", "'=main"],
        ["", "", "false", "", "", "", "", ""],
    ]
    first, second = map(json.loads, download(viewer, "jsonl").splitlines())
    assert (first["followed"], first["marked_wrong"], first["branch"]) == (False, True, "=main")
    assert (second["followed"], second["marked_wrong"], second["project"]) == (None, False, None)
    assert shown(viewer.get(LEDGER, {"q": "noise"})) == [row]


def test_markup_stays_text(viewer):
    markup = '"><img src=x>'
    (row,) = add(session=markup, text=markup, signal=markup, caller=markup)
    for page in (viewer.get(LEDGER, {"q": markup}), viewer.get(f"{LEDGER}{row.pk}/change/")):
        assert "&lt;img src=x&gt;" in page.text
        assert "<img src=x" not in page.text


@pytest.mark.parametrize("page", ["add/", "{}/change/", "{}/delete/"])
def test_nobody_edits_a_row(admin_client, page):
    (row,) = add()
    assert admin_client.post(LEDGER + page.format(row.pk), {"post": "yes"}).status_code == 403


@pytest.mark.parametrize("page", ["", "export.csv", "1/change/"])
def test_reading_needs_a_role(signed_in, client, page):
    assert signed_in("nobody").get(LEDGER + page).status_code == 403
    assert client.get(LEDGER + page).status_code == 302


def test_the_page_makes_as_many_queries_for_10_as_for_1000_and_never_counts(viewer):
    counts = []
    for numbers in (range(10), range(10, 1000)):
        for number in numbers:
            add(caller=f"caller{number}")
        with CaptureQueriesContext(connection) as queries:
            viewer.get(LEDGER)
        counts.append(len(queries))
    assert counts[0] == counts[1]
    ours = " ".join(query["sql"] for query in queries if "ledger_app_" in query["sql"])
    assert "LIMIT 51" in ours
    assert "COUNT(" not in ours and "DISTINCT" not in ours
