"""Databases for the tests' servers: copies of one that this process had migrated once."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import postgres

FILE = "condensate.sqlite3"
MIGRATE = "from guidance_site.upkeep import start_up\nwith start_up.opened(): pass"


def postgresql_url():
    """Empty unless the suite runs on PostgreSQL."""
    url = os.environ.get("CONDENSATE_TEST_DATABASE_URL", "")
    return url if url.startswith("postgres") else ""


def server_environment():
    """What puts a test's server on a database of its own, when the suite runs on PostgreSQL."""
    if not postgresql_url():
        return {}
    return {"DATABASE_URL": _new_postgresql(_migrated_postgresql())}


def copy_into(home):
    """Spare a home the migrations, unless it has a database or the suite runs on PostgreSQL."""
    if not postgresql_url() and not (home / FILE).exists():
        home.mkdir(mode=0o700, exist_ok=True)
        shutil.copy(_migrated_sqlite(), home / FILE)


def _new_postgresql(template):
    url = postgres.new_database(postgresql_url(), template)
    atexit.register(postgres.drop_database, postgresql_url(), url)
    return url


@functools.cache
def _migrated_postgresql():
    url = _new_postgresql("template1")
    _migrate(DATABASE_URL=url)
    return url.partition("?")[0].rpartition("/")[2]


@functools.cache
def _migrated_sqlite():
    return _migrate() / FILE


def _migrate(**env):
    home = Path(tempfile.mkdtemp(prefix="condensate-template-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    # None of the caller's variables: a test may have set one that the product refuses.
    env |= {"CONDENSATE_HOME": str(home)}
    env |= {name: value for name, value in os.environ.items() if name.startswith("PG")}
    subprocess.run([sys.executable, "-c", MIGRATE], env=env, check=True)
    return home
