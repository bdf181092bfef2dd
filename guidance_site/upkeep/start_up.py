"""What the commands that open the database share. Models can be imported only inside `opened`."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks
from django.core.management import call_command
from django.db import Error, connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.urls import reverse

from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_site.config import database
from guidance_site.config.judge_settings import text
from guidance_site.upkeep import facts, schema

logger = logging.getLogger(__name__)

LOCAL_CALLER = "local"
# Any number will do, as long as every server uses the same.
_MIGRATION_LOCK = 8765


@contextmanager
def opened(*, migrated: bool = True) -> Iterator[None]:
    """Set Django up on a migrated database. A fault that the user can mend gets no traceback."""
    try:
        _set_up_django()
        with one_at_a_time():
            schema.refuse_foreign_tables()
            if migrated:
                migrate()
        yield
    except Error as error:
        setting = database.setting()
        raise click.ClickException(f"The database of {setting} cannot be used: {error}") from None
    except BrokenPipeError:
        # As under `| head`. Click ends quietly on it.
        raise
    except (ImproperlyConfigured, Refused, OSError) as error:
        raise click.ClickException(str(error)) from None
    connections.close_all()


def _set_up_django() -> None:
    # Not setdefault: a Django developer's shell may name the settings of their own project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "guidance_site.settings"
    # What it loads lives for good, so collecting it, now or at exit, only slows the command.
    gc.disable()
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


def _warn(message: str) -> None:
    if settings.CONDENSATE_LOG_FORMAT == "json":
        logger.warning("%s", message)
    else:
        click.echo(message, err=True)


def migrate() -> None:
    """Bring the tables and the roles up to this release. Call it inside `one_at_a_time`."""
    from profiles_app.access import roles
    from profiles_app.models import Profile

    executor = MigrationExecutor(connection)
    if names := schema.unknown(executor.loader.applied_migrations):
        _warn(
            f"Warning: a newer release of Condensate migrated this database ({names}). "
            "This one may fail to record events. Upgrade it, or restore an earlier backup."
        )
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()) or Profile.objects.filter(
        document__isnull=True
    ).count() < len(BUILTIN_PROFILES):
        facts.create_table()
        call_command("migrate", verbosity=0, skip_checks=True)
    else:
        # What follows a migration, and so is missing after a restore or an interrupted start.
        roles.keep_in_step(connection.alias)
        call_command("createcachetable", verbosity=0)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Two first starts at once would both create the tables."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            connection.close()
        return
    with (home.home() / "migrate.lock").open("w") as file:
        locks.lock(file, locks.LOCK_EX)
        path = Path(connection.settings_dict["NAME"])
        if path.parent.is_dir() and not path.exists():
            path.touch(mode=0o600)
        yield


def key_source() -> str:
    name = "CONDENSATE_SECRET_KEY"
    return name if text(name) else str(home.home() / "secret_key")


def other_key_advice() -> str:
    return (
        f"The secret key in {key_source()} is not the one that this database was used with, so "
        "sign-ins and the digests of running sessions would not match. Set CONDENSATE_SECRET_KEY "
        "to that key: the first server has it in that variable, or else in the file secret_key in "
        "its CONDENSATE_HOME. "
        "If it is lost, or you mean to replace it, run `condensate rekey`."
    )


def _check_key() -> None:
    expected = facts.read(facts.SECRET_KEY)
    if not expected:
        facts.write(facts.SECRET_KEY, facts.key_fingerprint())
    elif expected != facts.key_fingerprint():
        if connection.vendor == "postgresql":
            raise Refused(other_key_advice())
        # SQLite has no second server to disagree with.
        _warn(f"Warning: {other_key_advice()}")


def _check_encoding() -> None:
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        [encoding] = cursor.fetchone()
    if encoding != "UTF8":
        _warn(
            f"Warning: the database of DATABASE_URL is in {encoding}, so an event with other "
            "characters may not be judged. Move to a UTF8 one with `backup` and `restore`."
        )


def prepare_to_serve() -> None:
    """Check the key, bring the mirrors in step, and on the first start make the local caller."""
    from ledger_app import jsonl
    from profiles_app.access import credentials
    from profiles_app.models import Caller
    from profiles_app.services import mirror

    with one_at_a_time():
        _check_key()
        _check_encoding()
        mirror.start()
        jsonl.catch_up()
        local, _ = Caller.objects.get_or_create(name=LOCAL_CALLER)
        saved = home.saved_token()
        if not (local.token_hash or local.revoked_at):
            # A token file that outlived its database is kept, so connected agents go on working.
            usable = saved if saved.isascii() and saved.isprintable() else ""
            save_local_token(credentials.create_token(LOCAL_CALLER, usable))
        elif local.token_hash and credentials.caller_with(saved) is None:
            _warn(
                f"{home.token_file()} holds no valid token. If agents on this machine need one, "
                "copy that file from the first server's home. If it is lost, "
                "run `condensate token revoke local`, then `condensate token create local`."
            )


def save_local_token(token: str) -> None:
    write_private(home.token_file(), token + "\n")


def sign_in_link(base_url: str, username: str | None = None) -> str:
    from profiles_app.access import credentials

    return base_url + reverse("sign-in", args=[credentials.create_sign_in_link(username)])
