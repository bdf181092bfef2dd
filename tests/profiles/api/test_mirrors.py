import json
import threading

import pytest

from ledger_app import jsonl
from ledger_app.models import UnwrittenRow
from profiles_app.models import Profile, Session
from profiles_app.services import catalog, mirror
from tests.profiles.api.events import prompt

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def profiles_file(settings, tmp_path):
    settings.CONDENSATE_PROFILES_PATH = tmp_path / "profiles.json"
    return settings.CONDENSATE_PROFILES_PATH


def test_the_ledger_file_has_the_same_rows(agent, settings, tmp_path):
    settings.CONDENSATE_LEDGER_PATH = path = tmp_path / "new" / "ledger.jsonl"
    agent.send(prompt("profile: bugfix"))
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    assert rows == agent.rows()
    assert len(rows) == 2


@pytest.mark.parametrize("setting", ["CONDENSATE_LEDGER_PATH", "CONDENSATE_PROFILES_PATH"])
def test_a_failing_mirror_fails_no_hook(agent, settings, tmp_path, caplog, setting):
    setattr(settings, setting, tmp_path)
    assert "hookSpecificOutput" in agent.send(prompt("profile: bugfix"))
    assert setting in caplog.text


def test_the_profiles_file_fills_an_empty_database(agent, define, profiles_file):
    define("mine", tier="advise", checklist=[{"id": "docs", "label": "what changed"}])
    agent.set_mode("mine")
    define("mine", tier="autonomous", checklist=[{"id": "docs", "label": "what changed"}])
    Session.objects.all().delete()
    Profile.objects.filter(pk="mine").delete()
    mirror.start()
    session = agent.session()
    assert (session["profile"], session["tier"], session["missing"]) == ("mine", "advise", ["docs"])
    assert Profile.objects.get(pk="mine").revisions.get().saved_by == "CONDENSATE_PROFILES_PATH"


def test_a_deleted_profile_leaves_the_file_and_stays_deleted(define, profiles_file):
    define("mine")
    before = profiles_file.read_text()
    catalog.delete("mine", "ada")
    assert json.loads(profiles_file.read_text())["profiles"] == []
    profiles_file.write_text(before)
    mirror.start()
    assert not Profile.objects.live().custom().exists()


def test_a_database_in_use_wins_over_the_file(define, profiles_file):
    define("mine")
    profiles_file.write_text('{"profiles": [{"id": "theirs"}]}')
    mirror.start()
    assert not Profile.objects.filter(pk="theirs").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param('{"profiles": [\n', "line 2", id="cut-short"),
        pytest.param('{"name": "other"}', "two lists", id="another-file"),
        pytest.param('{"profiles": [{"id": "Review"}]}', "reserved", id="reserved-id"),
        pytest.param('{"assignments": [{}]}', "assignment 1", id="bad-assignment"),
    ],
)
def test_a_corrupt_file_is_named_and_never_overwritten(agent, profiles_file, text, cause):
    profiles_file.write_text(text)
    with pytest.raises(mirror.BadMirror, match=cause):
        mirror.start()
    assert agent.set_mode("review") == {"status": "applied"}
    assert profiles_file.read_text() == text


def test_a_large_file_is_written_behind_the_answers(agent, profiles_file, monkeypatch):
    agent.set_mode("review")
    monkeypatch.setattr(mirror, "SMALL_BYTES", 0)
    with mirror._turn():
        agent.send(prompt("profile: bugfix"), key="second")
        agent.send(prompt("profile: bugfix"), key="third")
    for thread in threading.enumerate():
        if thread.name == "mirror":
            thread.join()
    written = json.loads(profiles_file.read_text())["assignments"]
    assert [entry["session"] for entry in written] == ["s", "second", "third"]


@pytest.fixture
def ledger_file(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "home"))
    settings.CONDENSATE_LEDGER_PATH = tmp_path / "ledger.jsonl"
    jsonl.catch_up()
    return settings.CONDENSATE_LEDGER_PATH


@pytest.fixture
def killed(agent, monkeypatch):
    """Commits two rows, and gets no further."""

    def send():
        with monkeypatch.context() as patch:
            patch.setattr(jsonl, "_write", lambda *arguments: None)
            agent.send(prompt("profile: bugfix"), key="killed")

    return send


def sessions_in(path):
    return [json.loads(line)["session"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("torn", ["", '{"i', '{"id": 1, "time": "20'])
def test_a_start_writes_what_a_kill_left_out(agent, ledger_file, killed, torn):
    killed()
    agent.send(prompt("profile: bugfix"))
    ledger_file.write_text(ledger_file.read_text() + torn)
    for _ in range(2):
        jsonl.catch_up()
        assert sessions_in(ledger_file) == ["s", "s", "killed", "killed"]


@pytest.mark.parametrize("lost_bytes", [0, 1, 20])
def test_a_row_that_was_written_is_not_repeated(agent, ledger_file, lost_bytes):
    agent.send(prompt("profile: bugfix"))
    UnwrittenRow.objects.create(row_id=agent.rows()[0]["id"])
    whole = ledger_file.read_bytes()
    ledger_file.write_bytes(whole[: len(whole) - lost_bytes])
    jsonl.catch_up()
    assert sessions_in(ledger_file) == ["s", "s"]


def test_a_rotated_files_rows_are_not_repeated(agent, ledger_file, killed):
    killed()
    agent.send(prompt("profile: bugfix"))
    ledger_file.unlink()
    for _ in range(2):
        jsonl.catch_up()
        assert sessions_in(ledger_file) == ["killed", "killed"]


def test_another_server_leaves_the_rows_to_their_own(ledger_file, killed, monkeypatch, tmp_path):
    killed()
    with monkeypatch.context() as patch:
        patch.setenv("CONDENSATE_HOME", str(tmp_path / "other"))
        jsonl.catch_up()
    assert sessions_in(ledger_file) == []
    jsonl.catch_up()
    assert sessions_in(ledger_file) == ["killed", "killed"]
