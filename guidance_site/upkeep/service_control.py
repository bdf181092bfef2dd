"""Installs and removes the login service. `tell` prints, as `click.echo` does."""

import contextlib
import shutil
import subprocess
from collections.abc import Callable

from guidance_core.hook import local_server
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_site.upkeep.login_service import Launchd, Service, Systemd

PATIENCE_SECONDS = 30


def install(manager: Systemd | Launchd, service: Service, tell: Callable[..., None]) -> None:
    if not shutil.which(manager.program):
        raise Refused(
            f"{manager.program} is not on PATH, so nothing was installed. "
            "Have your system run `condensate serve` at login."
        )
    home.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    if manager.path.exists():
        with contextlib.suppress(Refused):  # It may not be running.
            _run(manager.program, manager.stop())
    files = manager.files(service)
    for path in manager.paths:
        if path in files:
            write_private(path, files[path])
            tell(f"Wrote {path}")
        else:
            path.unlink(missing_ok=True)
    tell(f"Its settings: {', '.join([*service.settings, *service.secrets])}")
    if local_server.stop(str(home.home()), only_a_hooks=True):
        tell("Stopped the server that a session had started.")
    try:
        for arguments in manager.start():
            _run(manager.program, arguments)
    except Refused as error:
        raise Refused(
            f"{error}\nThe service is not running. Try again from a login session, "
            "or take its files out with `condensate service --remove`."
        ) from None
    tell(
        "The service is started, and will start at each login. If you run `condensate serve` "
        "yourself, stop that, and the service takes over the port.\n"
        "Check it with `condensate doctor`, and sign in with `condensate login`.\n"
        f"Its log: {manager.log}"
    )


def remove(manager: Systemd | Launchd, tell: Callable[..., None]) -> None:
    if not manager.path.exists():
        tell("The service was not installed.")
        return
    try:
        _run(manager.program, manager.stop())
    except (Refused, FileNotFoundError) as error:
        tell(f"{error}\nIf it is running, it goes on until you log out.", err=True)
    for path in manager.paths:
        path.unlink(missing_ok=True)
    tell(f"The service is removed. Your data stays in {home.home()}")


def _run(program: str, arguments: list[str]) -> None:
    words = [program, *arguments]
    try:
        result = subprocess.run(
            words, capture_output=True, text=True, errors="replace", timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"`{' '.join(words)}` did not end in {PATIENCE_SECONDS} s.") from None
    if result.returncode:
        raise Refused(f"`{' '.join(words)}` failed: {result.stderr.strip() or result.returncode}")
