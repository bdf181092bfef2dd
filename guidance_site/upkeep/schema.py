"""Whose tables a database holds, and at which migrations."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from guidance_core.lib.errors import Refused
from guidance_site.config import database
from guidance_site.upkeep import facts

# An app's label and a migration's name.
Migration = tuple[str, str]

_OUR_TABLES = (facts.TABLE, "profiles_app_", "ledger_app_")


def refuse_foreign_tables() -> None:
    """A developer's shell may have DATABASE_URL set for a project of their own."""
    tables = connection.introspection.table_names()
    if tables and not any(table.startswith(_OUR_TABLES) for table in tables):
        raise Refused(
            f"The database of {database.setting()} has another project's tables "
            f"({', '.join(tables[:3])}) and none of Condensate's, so nothing was added to it. "
            "Name an empty database in DATABASE_URL, or unset it for SQLite in CONDENSATE_HOME."
        )


def applied() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def unknown(migrations: Iterable[Migration]) -> str:
    """Names those that only a newer release has. Empty if there are none."""
    loader = MigrationLoader(None)
    known = set(loader.disk_migrations)
    known.update(old for squashed in loader.disk_migrations.values() for old in squashed.replaces)
    return ", ".join(".".join(migration) for migration in migrations if migration not in known)


def models_at(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """By label, a model for each table that these migrations leave, link tables included."""
    loader = MigrationLoader(None, replace_migrations=False)
    state = loader.project_state(list(migrations))
    return {
        model._meta.label_lower: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }
