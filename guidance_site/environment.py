"""Reads settings from the environment. Empty means unset, and every error names its setting."""

import os
import secrets
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from guidance_site.judge_settings import BadSetting, text
from profiles_app.home import home


def web_address(name: str) -> str:
    url = text(name)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if url and not (usable and url.isprintable() and " " not in url):
        # The value is left out, since a webhook's address is its password.
        raise ImproperlyConfigured(
            f"{name} is not understood; use an address that starts with http:// or https://."
        )
    return url


def file_to_write(name: str) -> Path | None:
    if not text(name):
        return None
    path = Path(text(name)).expanduser().absolute()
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
    if not key:
        raise ImproperlyConfigured(f"{path} is empty. Delete it, or set CONDENSATE_SECRET_KEY.")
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
    return ["127.0.0.1", "localhost", "[::1]", *_named_hosts()]


def https_origins() -> list[str]:
    # Not for a pattern, which would let a neighbouring site post to the console.
    return [f"https://{host}" for host in _named_hosts() if not host.startswith((".", "*"))]


def _named_hosts() -> list[str]:
    named = (host.strip() for host in text("CONDENSATE_ALLOWED_HOSTS").split(","))
    return list(filter(None, named))
