"""Where this user's Condensate keeps its files, and how a client finds the server."""

import os
from pathlib import Path

import platformdirs

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765


def home() -> Path:
    named = os.environ.get("CONDENSATE_HOME")
    if named:
        return Path(named).expanduser().absolute()
    return platformdirs.user_data_path("condensate", appauthor=False)


def token_file() -> Path:
    return home() / "token"


def url_file() -> Path:
    """`serve` records its address here, so clients follow a `--port` without being told."""
    return home() / "url"


def server_url() -> str:
    url = os.environ.get("CONDENSATE_URL", "").strip() or _read(url_file())
    return url.rstrip("/") or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def client_token() -> str:
    """Empty before the first `serve`, unless CONDENSATE_TOKEN is set."""
    return os.environ.get("CONDENSATE_TOKEN", "").strip() or saved_token()


def saved_token() -> str:
    return _read(token_file())


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
