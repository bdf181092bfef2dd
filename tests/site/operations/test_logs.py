import json
import logging
import sqlite3
from contextlib import closing

import pytest

from guidance_site.web.logs import DiscreetFormatter, JsonFormatter
from tests.profiles.api.events import prompt

SECRET = "hush-" + "x" * 38


@pytest.mark.parametrize("formatter", [DiscreetFormatter(), JsonFormatter()], ids=["text", "json"])
@pytest.mark.parametrize(
    "record",
    [
        pytest.param({"msg": "Failed: %s", "args": (f"/login/{SECRET}",)}, id="sign-in-link"),
        pytest.param({"msg": f"Failed: /api/sessions/cnd_{SECRET}"}, id="token"),
        pytest.param({"exc_info": (OSError, OSError(SECRET), None)}, id="exception"),
    ],
)
def test_no_line_holds_a_secret(formatter, record):
    line = formatter.format(logging.makeLogRecord({"name": "django", "msg": "Failed"} | record))
    assert "Failed" in line
    assert "hush" not in line


def test_all_that_a_server_prints_is_json(install):
    server = install("on-sqlite").serve(CONDENSATE_LOG_FORMAT="json")
    with closing(sqlite3.connect(server.home / "condensate.sqlite3")) as database:
        database.execute("DROP TABLE profiles_app_signinlink")
        database.execute("DROP TABLE ledger_app_intervention")
    event = prompt(f"profile: review\n{SECRET}") | {"session_id": "s"}
    assert server.call("/hooks/condensate", event) == (200, {})
    assert server.call(f"/login/{SECRET}")[0] >= 500
    server.stop()
    log = server.log.read_text()
    started, hook, *_, page = map(json.loads, log.splitlines())
    assert started.keys() == {"time", "level", "logger", "message"}
    assert (hook["level"], page["exception"]["type"]) == ("ERROR", "OperationalError")
    assert "sign_in" in [frame["function"] for frame in page["exception"]["frames"]]
    assert not [text for text in (SECRET, server.token, "no such table") if text in log]


def test_the_warnings_at_a_start_are_json_too(install):
    server = install("on-sqlite").serve()
    server.stop()
    server.log.unlink()
    (server.home / "token").write_text("stale")
    with closing(sqlite3.connect(server.home / "condensate.sqlite3")) as database, database:
        newer = (999, "ledger_app", "0099_x", "2030-01-01")
        database.execute("INSERT INTO django_migrations VALUES (?, ?, ?, ?)", newer)
    server.serve(CONDENSATE_LOG_FORMAT="json", CONDENSATE_SECRET_KEY="another").stop()
    records = map(json.loads, server.log.read_text().splitlines())
    release, key, token = (one["message"] for one in records if one["level"] == "WARNING")
    assert "newer release" in release
    assert "secret key" in key
    assert "no valid token" in token
