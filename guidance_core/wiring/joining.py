"""Join this home to a team's server, and leave it again."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from guidance_core.client import Client, ClientError, NotCondensate, Rejected
from guidance_core.lib import home
from guidance_core.lib.addresses import is_loopback, is_web_address
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private

WAIT_SECONDS = 10
MOST_TOKEN_LENGTH = 1000
_UNCHANGED = "No file was changed."


def checked_url(typed: str) -> str:
    """It is asked with no token, so that none is handed to a mistyped address."""
    url = typed.strip().rstrip("/")
    if not (is_web_address(url) and url.isascii()) or set(url) & set("@?#"):
        raise Refused(
            "--url takes an address like https://condensate.example.com, "
            f"with no password or query. {_UNCHANGED}"
        )
    try:
        if Client(url, "", WAIT_SECONDS).call("/healthz").get("status") != "ok":
            raise NotCondensate("/healthz gave another answer.")
    except NotCondensate as error:
        raise Refused(
            f"{url} is no Condensate server: {error} "
            f"Check its http or https, and leave out any page's path. {_UNCHANGED}"
        ) from None
    except ClientError as error:
        raise Refused(f"{error} {_UNCHANGED}") from None
    return url


def is_in_the_clear(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and not is_loopback(parts.hostname or "")


def checked_token(url: str, typed: str) -> str:
    token = typed.lstrip("\ufeff").strip().strip("\"'").removeprefix("Bearer ")
    source = "The server's operator makes one with `condensate token create NAME`."
    if not token:
        raise Refused(f"No token was given. {source} {_UNCHANGED}")
    if len(token) > MOST_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise Refused(f"That is no token, which is one short line of ASCII. {_UNCHANGED}")
    try:
        Client(url, token, WAIT_SECONDS).call("/api/engines")
    except ClientError as error:
        is_refused = isinstance(error, Rejected) and error.status == 401
        cause = f"{url} refuses that token. {source}" if is_refused else error
        raise Refused(f"{cause} {_UNCHANGED}") from None
    return token


def join(url: str, token: str) -> None:
    home.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    if not home.aside_folder().is_dir():
        # The folder marks the home as joined, so it appears whole.
        draft = home.aside_folder().with_suffix(".new")
        draft.mkdir(mode=0o700, exist_ok=True)
        _keep(draft, home.saved_url(), home.saved_token())
        draft.rename(home.aside_folder())
    _keep(home.home(), url, token)


def leave() -> None:
    _keep(home.home(), home.saved_url(), home.saved_token())
    shutil.rmtree(home.aside_folder())


def _keep(folder: Path, url: str, token: str) -> None:
    """The old token goes first, so that it never lies beside the new address."""
    (folder / "token").unlink(missing_ok=True)
    for name, value in (("url", url), ("token", token)):
        if value:
            write_private(folder / name, value + "\n")
        else:
            (folder / name).unlink(missing_ok=True)
