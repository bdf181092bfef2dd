"""Reads settings from the environment. Empty means unset, and every error names its setting."""

import os
import re
import secrets
import sys
import tempfile
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from guidance_core.lib.addresses import is_web_address
from guidance_core.lib.home import expanded, home
from guidance_site.config.database import POSTGRESQL
from guidance_site.config.judge_settings import BadSetting, positive_number, text


def web_address(name: str) -> str:
    url = text(name)
    if url and not is_web_address(url):
        # The value is left out, since a webhook's address is its password.
        raise ImproperlyConfigured(
            f"{name} is not understood; use an address that starts with http:// or https://."
        )
    return url


def public_url() -> str:
    name = "CONDENSATE_PUBLIC_URL"
    url = text(name).lower().removesuffix("/").removesuffix(":443")
    found = re.fullmatch(r"https://(?:[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?", url)
    if text(name) and not (found and 0 < int(found[1] or 443) < 2**16):
        # The value is left out, since it may hold a password.
        raise ImproperlyConfigured(
            f"{name} is not understood; use https://HOST or https://HOST:PORT, with no path."
        )
    return url


def limit(name: str, *, default: int, most: int) -> int:
    """0 stands for no limit."""
    value = text(name) or str(default)
    if not (re.fullmatch("[0-9]{1,18}", value) and int(value) <= most):
        raise BadSetting(name, f"use a whole number from 1 to {most}, or 0 for no limit")
    return int(value)


def workers(database_engine: str) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # SQLite has one writer at a time. Two servers of six fit PostgreSQL's stock 100 connections.
    default = min(cores, 6) if database_engine == POSTGRESQL else 1
    return positive_number("CONDENSATE_WORKERS", default)


def log_format() -> str:
    name = "CONDENSATE_LOG_FORMAT"
    chosen = text(name).lower() or "text"
    if chosen not in ("text", "json"):
        raise BadSetting(name, "use text or json")
    return chosen


def file_to_write(name: str) -> Path | None:
    if not text(name):
        return None
    path = expanded(name, text(name))
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a folder that is closed to us
        raise BadSetting(name, "that is a folder, so name a file")
    return path


def private_home() -> Path:
    folder = home()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A folder that already holds something may be shared, and is not ours to close.
        if not any(folder.iterdir()):
            folder.chmod(0o700)
    except OSError as error:
        raise _unusable_home(error) from None
    return folder


def _unusable_home(error: OSError) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"CONDENSATE_HOME ({home()}) cannot be used: {error.strerror}. "
        "Name a folder that you can write to."
    )


def secret_key(folder: Path) -> str:
    if named := text("CONDENSATE_SECRET_KEY"):
        return named
    path = folder / "secret_key"
    try:
        if not path.exists():
            _create_key(path)
        key = path.read_text().strip()
    except OSError as error:
        raise _unusable_home(error) from None
    except UnicodeDecodeError:
        key = ""
    if not key:
        raise ImproperlyConfigured(f"{path} holds no key. Delete it, or set CONDENSATE_SECRET_KEY.")
    return key


def _create_key(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(50) + "\n")
        draft.flush()
        try:
            # A link cannot overwrite, so two first starts at once end up with the same key.
            os.link(draft.name, path)
        except FileExistsError:
            return


def allowed_hosts() -> list[str]:
    public = re.sub(r"^https://|:[0-9]+$", "", public_url())
    return ["127.0.0.1", "localhost", "[::1]", *_named_hosts(), *filter(None, [public])]


def https_origins() -> list[str]:
    # Not for a pattern, which would let a neighbouring site post to the console.
    named = [f"https://{host}" for host in _named_hosts() if not host.startswith((".", "*"))]
    return [*named, *filter(None, [public_url()])]


def _named_hosts() -> list[str]:
    named = (host.strip() for host in text("CONDENSATE_ALLOWED_HOSTS").split(","))
    return list(filter(None, named))
