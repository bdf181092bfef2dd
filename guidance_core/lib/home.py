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


def joined_url() -> str:
    """The server that `connect --url` joined this home to. Empty if there is none."""
    return _read(home() / "url") if aside_folder().is_dir() else ""


def aside_folder() -> Path:
    """It exists while the home is joined, and holds the local server's `url` and `token`.

    Every hook reads the two in the home itself, so those are then the joined server's.
    """
    return home() / "while-joined"


def _local_folder() -> Path:
    return aside_folder() if aside_folder().is_dir() else home()


def token_file() -> Path:
    """The local server's."""
    return _local_folder() / "token"


def url_file() -> Path:
    """`serve` records its address here, so clients follow a `--port` without being told."""
    return _local_folder() / "url"


def server_url() -> str:
    #: CONDENSATE_URL (the joined server, the last local `serve`, or `http://127.0.0.1:8765`): Where
    #:   clients connect, and without a public URL the start of the links of `login` and webhooks.
    return _url_or(_read(home() / "url"))


def own_url() -> str:
    """For links into this home's database, which a joined server does not have."""
    return _url_or(saved_url())


def _url_or(saved: str) -> str:
    url = os.environ.get("CONDENSATE_URL", "").strip() or saved
    return url.rstrip("/") or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def client_token() -> str:
    """Empty before the first `serve`, unless CONDENSATE_TOKEN is set."""
    #: CONDENSATE_TOKEN (the file `token`): The token that clients send.
    return os.environ.get("CONDENSATE_TOKEN", "").strip() or _read(home() / "token")


def saved_url() -> str:
    return _read(url_file())


def saved_token() -> str:
    return _read(token_file())


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
