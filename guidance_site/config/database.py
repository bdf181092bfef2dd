"""The database that the environment names."""

from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from guidance_site.config.judge_settings import text

POSTGRESQL = "django.db.backends.postgresql"
SQLITE = "django.db.backends.sqlite3"


def setting() -> str:
    """The variable that chose the database, for an error to name."""
    return "DATABASE_URL" if text("DATABASE_URL") else "CONDENSATE_HOME"


def configuration(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": SQLITE, "NAME": str(folder / "condensate.sqlite3")}
    if url := text("DATABASE_URL"):
        try:
            config = environ.Env.db_url_config(url) if "://" in url else {}
        except (ValueError, ImproperlyConfigured):
            config = {}
    if config.get("ENGINE") == POSTGRESQL:
        # Without these, a cut network holds a thread for many minutes.
        limits = {"connect_timeout": 5, "tcp_user_timeout": 5000, "keepalives_idle": 5}
        # Only `profiles_app.db.statements` binds its values, so no other query is prepared.
        config["OPTIONS"] = limits | {"prepare_threshold": 0} | config.get("OPTIONS", {})
    elif config.get("ENGINE") == SQLITE and config["NAME"] != ":memory:":
        config["OPTIONS"] = {
            # A transaction that starts as a read fails at once if another writes first.
            "transaction_mode": "IMMEDIATE",
            # For commands. `profiles_app.db.storage` shortens it for requests.
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        }
    else:
        # The value is left out, since it may hold a password.
        raise ImproperlyConfigured(
            "DATABASE_URL is not understood; use postgres://USER:PASSWORD@HOST:PORT/NAME "
            "or sqlite:////PATH, or unset it for SQLite in CONDENSATE_HOME."
        )
    return config | {"CONN_MAX_AGE": 600}
