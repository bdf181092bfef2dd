import json

import pytest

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
