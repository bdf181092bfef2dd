"""Start the local server for a run, if none answers."""

import os
import subprocess
import sys
import time
from urllib.parse import urlsplit

from guidance_core.client import Client, ClientError, TimedOut, Unreachable
from guidance_core.lib import home
from host_app import threads

START_SECONDS = 60
# They belong to the project at hand or to one session, not to a server that outlives both.
_NOT_INHERITED = ("DATABASE_URL", "DJANGO_SETTINGS_MODULE", "CONDENSATE_SESSION")


def ensure_running() -> str:
    """Return what the user should be told, if anything. The agent starts either way."""
    if os.environ.get("CONDENSATE_URL") or home.joined_url() or not _is_down():
        return ""
    home.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with threads.locked(home.home() / "start.lock"):
        if not _is_down():
            return ""
        log = home.home() / "server.log"
        log.touch(mode=0o600)
        port = str(urlsplit(home.server_url()).port or home.DEFAULT_PORT)
        env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        with log.open("ab") as errors:
            server = subprocess.Popen(
                [sys.executable, "-m", "guidance_site", "serve", "--port", port],
                env=env,
                cwd=home.home(),
                stdin=subprocess.DEVNULL,
                # It would print a sign-in link.
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        give_up = time.monotonic() + START_SECONDS
        while server.poll() is None and time.monotonic() < give_up:
            if not _is_down():
                return f"Started the server on {home.server_url()}, as process {server.pid}."
            time.sleep(0.1)
    return f"The server did not start, so this run has no guidance. See {log}."


def _is_down() -> bool:
    """Only a closed port counts: a second server would not get one that is taken."""
    try:
        Client(timeout=1).call("/healthz")
    except ClientError as error:
        return isinstance(error, Unreachable) and not isinstance(error, TimedOut)
    return False
