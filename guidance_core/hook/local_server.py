"""Start this home's server when none answers, replace one that an upgrade has outdated, or end it.

The home's first server locks `server.lock` for as long as it lives, and describes itself there. The
plugin loads this outside its package, on any Python from 3.8.
"""

from __future__ import annotations

import contextlib
import fcntl
import http.client
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

if __package__:
    from guidance_core.hook import forward, installation
else:
    import forward  # type: ignore[no-redef, import-not-found]
    import installation  # type: ignore[no-redef, import-not-found]

# In the home while it is joined to a team's server.
JOINED = "while-joined"
LOG = "server.log"
START_SECONDS, _STOP_SECONDS = 25, 10
_HEALTH_SECONDS = 2
_HEALTH = re.compile(rb'("status": "ok"|"database": "\w+"), "version": "[^"]+"}$')
_LOCK = "server.lock"
_STARTED_FOR_AGENT = "CONDENSATE_STARTED_FOR_AGENT"
# They belong to the project at hand or to one session, not to a server that outlives both.
_NOT_INHERITED = ("DATABASE_URL", "DJANGO_SETTINGS_MODULE", "CONDENSATE_SESSION")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class NotStarted(Exception):
    pass


def ensure_running(home: str) -> bool:
    """Whether it started one. Raises NotStarted if it tried, and none came up."""
    if not _is_local(home):
        return False
    address = urlsplit(forward.server_url(home))
    Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    # Also while a server starts, whose port is open before it can answer.
    with Path(home, "start.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        last, is_alive = _last_server(home)
        if is_alive and last.get("for_agent") and _is_outdated(last, home):
            stop(home)
        elif is_alive or last.get("is_shared") or answer_at(home, 0) is not None:
            return False
        return _start(home, str(address.hostname), address.port or 80)


def is_a_stranger(home: str) -> bool:
    """Whether another program has the port. Ours may lack the home's lock, as a tunnel does."""
    if not _is_local(home) or is_alive(home):
        return False
    answer = answer_at(home, _HEALTH_SECONDS)
    return answer is not None and not _HEALTH.search(answer)


def _is_local(home: str) -> bool:
    if not home or forward.variable("CONDENSATE_URL") or Path(home, JOINED).is_dir():
        return False
    address = urlsplit(forward.server_url(home))
    return address.scheme == "http" and address.hostname in _LOOPBACK


def stop(home: str, *, only_a_hooks: bool = False) -> int:
    """The process that was ended, or 0 if this home has no such server."""
    last, is_alive = _last_server(home)
    if not (is_alive and last.get("pid")) or (only_a_hooks and not last["for_agent"]):
        return 0
    os.kill(last["pid"], signal.SIGTERM)
    give_up = time.monotonic() + _STOP_SECONDS
    while _last_server(home)[1] and time.monotonic() < give_up:
        time.sleep(0.02)
    return int(last["pid"])


@contextlib.contextmanager
def serving(home: str, installed: Path, *, is_shared: bool) -> Iterator[bool]:
    """For a server's whole life. Yields whether it is the home's first.

    `installed` is a file that any upgrade replaces.
    """
    with Path(home, _LOCK).open("a+") as lock:
        # A hook that only asks has it for a moment.
        is_first = any(_take(lock, fcntl.LOCK_EX) or time.sleep(0.02) for _ in range(5))  # type: ignore[func-returns-value]
        if is_first:
            about = {"pid": os.getpid(), "is_shared": is_shared, "installed": str(installed)}
            about |= {"for_agent": _STARTED_FOR_AGENT in os.environ, "stamp": _stamp(installed)}
            lock.truncate(0)
            json.dump(about | {"prefix": str(Path(installation.python(home)).parent)}, lock)
            lock.flush()
        yield is_first


def answer_at(home: str, seconds: float) -> bytes | None:
    """What `/healthz` says within that time, or None if the port is closed."""
    address = urlsplit(forward.server_url(home))
    connection = http.client.HTTPConnection(str(address.hostname), address.port, seconds or 1)
    try:
        connection.connect()
        if not seconds:
            return b""
        connection.request("GET", "/healthz")
        return connection.getresponse().read(4096)
    except ConnectionRefusedError:
        return None
    except (OSError, http.client.HTTPException):
        return b""
    finally:
        connection.close()


def is_alive(home: str) -> bool:
    return _last_server(home)[1]


def _start(home: str, host: str, port: int) -> bool:
    python, script = installation.python(home), shutil.which("condensate") or ""
    program = [python, *installation.FLAGS, "guidance_site"] if python else [script]
    if not Path(program[0]).is_absolute():
        return False
    env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    env.update({"CONDENSATE_HOME": str(Path(home).absolute()), _STARTED_FOR_AGENT: "1"})
    serve = ["serve", "--host", host, "--port", str(port)]
    ended, alive = os.pipe()
    Path(home, LOG).touch(mode=0o600)
    with Path(home, LOG).open("ab") as log, os.fdopen(ended) as ending:
        # Through a shell that leaves at once, since an engine ends all of its descendants.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *program, *serve],
            env=env,
            cwd=home,
            stdin=subprocess.DEVNULL,
            # It would print a sign-in link.
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
            pass_fds=[alive],
        )
        os.close(alive)
        give_up = time.monotonic() + START_SECONDS
        while not select.select([ending], [], [], 0.05)[0] and time.monotonic() < give_up:
            if answer_at(home, max(0.1, give_up - time.monotonic())):
                return True
    raise NotStarted


def _last_server(home: str) -> tuple[dict[str, Any], bool]:
    """What it said of itself, and whether it lives."""
    try:
        with Path(home, _LOCK).open() as lock:
            is_held = not _take(lock, fcntl.LOCK_SH)
            return json.loads(lock.read() or "{}"), is_held
    except (OSError, ValueError):
        return {}, False


def _take(lock: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_outdated(server: dict[str, Any], home: str) -> bool:
    python = installation.python(home)
    is_another = bool(python) and str(Path(python).parent) != server["prefix"]
    return bool(is_another or _stamp(Path(server["installed"])) != server["stamp"])


def _stamp(installed: Path) -> str:
    try:
        return f"{installed.stat().st_ino} {installed.stat().st_mtime_ns}"
    except OSError:
        return ""
