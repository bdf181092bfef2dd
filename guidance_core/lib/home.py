"""Where this user's Condensate keeps its files, and how a client finds the server."""

import os
from pathlib import Path

import platformdirs

from guidance_core.lib.errors import Refused

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765


def expanded(variable: str, path: str) -> Path:
    try:
        return Path(path).expanduser().absolute()
    except RuntimeError:
        user = Path(path).parts[0]
        raise Refused(f"{variable} starts with {user!r}, which is no user's home folder.") from None


def home() -> Path:
    named = os.environ.get("CONDENSATE_HOME")
    if named:
        return expanded("CONDENSATE_HOME", named)
    return platformdirs.user_data_path("condensate", appauthor=False)


def token_file() -> Path:
    return home() / "token"


def url_file() -> Path:
    """`serve` records its address here, so clients follow a `--port` without being told."""
    return home() / "url"


def server_url() -> str:
    #: CONDENSATE_URL (the last local `serve`, else `http://127.0.0.1:8765`): Where clients connect,
    #:   and without a public URL the start of the links of `login` and the webhook.
    url = os.environ.get("CONDENSATE_URL", "").strip() or saved_url()
    return url.rstrip("/") or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def client_token() -> str:
    """Empty before the first `serve`, unless CONDENSATE_TOKEN is set."""
    #: CONDENSATE_TOKEN (the file `token`): The token that clients send.
    return os.environ.get("CONDENSATE_TOKEN", "").strip() or saved_token()


def saved_url() -> str:
    return _read(url_file())


def saved_token() -> str:
    return _read(token_file())


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
