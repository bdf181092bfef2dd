import gzip
import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from tests import forks
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop
from tests.server import Installation
from tests.site.faults.load import under_load

# At the default address, the developer's own server may be running.
NO_SERVER = "http://127.0.0.1:1"
SEED = """
from django.contrib.auth.models import Group, User
from ledger_app.models import Intervention, WrongMark
from guidance_core import documents
from profiles_app.models import Enrolment, Session
from profiles_app.services import catalog, sessions
User.objects.create_user("ana", password="secret").groups.add(Group.objects.get(name="Editors"))
for text in ("One.", "Två."):
    catalog.save(documents.parse({"id": "own", "description": text}))
WrongMark.objects.create(row=Intervention.objects.last(), marked_by="ana", reason="a\\u2028b")
session = Session.objects.first()
Enrolment.objects.create(session=session, profile_id="own", percent=10, held_out=True)
sessions.record_outcome(session, success=False)
"""


def django(installation, *arguments):
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "guidance_site.settings"}
    result = forks.run("django", arguments, env=env)
    assert result.returncode == 0, result.stderr


def succeed(installation, *arguments, **env):
    result = installation.run(*arguments, **env)
    assert result.returncode == 0, result.stderr
    return result


def records(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def packed(lines):
    return gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode())


def sqlite_rows(installation):
    """Read without the product, so that a table which a backup forgets is noticed."""
    with closing(sqlite3.connect(installation.home / "condensate.sqlite3")) as database:
        names = {name for (name,) in database.execute("SELECT tbl_name FROM sqlite_master")}
        names -= {"django_migrations", "sqlite_sequence", "condensate_facts"}
        return {
            name: [
                # PostgreSQL orders a JSON object's keys its own way.
                [
                    json.loads(value) if str(value).startswith(('{"', '[{"')) else value
                    for value in row
                ]
                for row in database.execute(f"SELECT * FROM {name} ORDER BY 1")
            ]
            for name in names
        }


def move(source, target, file):
    succeed(source, "backup", file)
    target.home.mkdir(exist_ok=True)
    for name in ("secret_key", "token"):
        shutil.copy(source.home / name, target.home)
    assert succeed(target, "restore", file).stderr == ""
    return target


def send(server, *events):
    return [server.call("/hooks/condensate", e | {"session_id": "s"})[1] for e in events][-1]


def test_a_task_carries_on_from_sqlite_to_postgresql_and_back(install, cluster, tmp_path):
    file, first = tmp_path / "backup", install("first").serve()
    succeed(first, "demo")
    assert send(first, prompt("profile: bugfix\nFix it."), RED, EDIT, stop())["decision"] == "block"
    django(first, "shell", "-c", SEED)

    second = move(first, install("second", cluster.new_database()), file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert sqlite_rows(move(second, install("copy"), file)) == sqlite_rows(first)

    assert send(second.serve(), stop()) == {}
    assert second.call("/api/sessions/s/interventions")[1]["results"][-1]["reason"] == "bound"
    send(second, GREEN)

    third = move(second, install("third"), file).serve()
    assert send(third, stop()) == {}
    assert third.call("/api/sessions/s")[1]["proof"] == "proven"


def test_a_backup_under_load_is_of_one_moment(install, database_url, tmp_path):
    server = install("server", database_url).serve()
    with under_load(server):
        copy = move(server, install("copy"), tmp_path / "backup")
    rows = sqlite_rows(copy)
    guided = {value for row in rows["ledger_app_intervention"] for value in row[:5]}
    keys = {value for row in rows["profiles_app_session"] for value in row[:3] if value in guided}
    assert keys >= {value for value in guided if str(value).startswith("s")} != set()


def test_a_backup_at_earlier_migrations_is_migrated_forward(install, database_url, tmp_path):
    old, file = install("old"), tmp_path / "backup"
    django(old, "migrate", "profiles_app", "0010")
    django(old, "migrate", "ledger_app")
    django(old, "migrate", "auth")
    succeed(old, "backup", file)
    ours = [name for app, name in records(file)[0]["migrations"] if app == "profiles_app"]
    assert max(ours).startswith("0010")
    new = install("new", database_url)
    # Tables without data, at later migrations than the backup's.
    django(new, "migrate")
    shutil.copy(old.home / "secret_key", new.home)
    succeed(new, "restore", file)
    new.serve()
    assert send(new, prompt("profile: bugfix\nFix it."), EDIT, stop())["decision"] == "block"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    source = Installation(folder, "")
    succeed(source, "demo", CONDENSATE_URL=NO_SERVER)
    succeed(source, "backup", folder / "backup")
    return folder / "backup"


def with_header(**changes):
    return lambda good: packed([records(good)[0] | changes, *records(good)[1:]])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(lambda good: good.read_bytes()[:-900], "cut short", id="cut"),
        pytest.param(lambda good: packed(records(good)[:-3]), "cut short", id="rows missing"),
        pytest.param(lambda good: good.read_bytes()[:-8] + bytes(8), "corrupt", id="checksum"),
        pytest.param(lambda good: b"", "not a Condensate backup", id="empty"),
        pytest.param(lambda good: b"hello", "not a Condensate backup", id="another file"),
        pytest.param(with_header(migrations=[7]), "corrupt header", id="bad header"),
        pytest.param(with_header(version=2), "newer format", id="newer format"),
        pytest.param(with_header(migrations=[["ledger_app", "9"]]), "newer release", id="newer"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(install, good, tmp_path, spoil, cause):
    (tmp_path / "bad").write_bytes(spoil(good))
    target = install("target")
    result = target.run("restore", tmp_path / "bad")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert sqlite_rows(target) == {}


def test_a_restore_is_all_or_nothing_and_never_overwrites(install, database_url, good, tmp_path):
    *lines, end = records(good)
    heading = next(line for line in lines if "model" in line and line["rows"])
    repeated = [heading | {"rows": 1}, lines[lines.index(heading) + 1]]
    (tmp_path / "bad").write_bytes(packed([*lines, *repeated, end]))
    target = install("target", database_url)
    assert "refused a row" in target.run("restore", tmp_path / "bad").stderr
    assert "secret key" in succeed(target, "restore", good).stderr
    assert "already has data" in target.run("restore", good).stderr


def test_a_backup_replaces_no_other_file(install):
    source = install("source")
    succeed(source, "token", "create", "team")
    before = sqlite_rows(source)
    result = source.run("backup", source.home / "condensate.sqlite3")
    assert "is not a Condensate backup" in result.stderr
    assert sqlite_rows(source) == before
