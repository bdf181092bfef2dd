"""`condensate service`: keep the server running from login on."""

import contextlib
import shutil
import subprocess

import click

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_site.upkeep import login_service
from guidance_site.upkeep.login_service import Launchd, Service, Systemd

PATIENCE_SECONDS = 30


def _last_port() -> int:
    """Connected engines may have it in their settings."""
    try:
        return int(home.saved_url().rpartition(":")[2])
    except (OSError, ValueError):
        return home.DEFAULT_PORT


@click.command()
@click.option("--install", is_flag=True, help="Install the service, and start it.")
@click.option("--remove", is_flag=True, help="Stop the service, and take it out.")
@click.option("--host", default=home.DEFAULT_HOST, show_default=True, help="As for serve.")
@click.option(
    "--port",
    default=_last_port,
    type=click.IntRange(1, 65535),
    help="As for serve. The default is the port of the last serve.",
)
def command(install: bool, remove: bool, host: str, port: int) -> None:
    """Print a systemd user unit or launchd agent that runs the server at login.

    It runs this installation with this shell's settings. Install it again after changing either.
    """
    if install and remove:
        raise click.UsageError("Give --install or --remove, not both.")
    try:
        manager = login_service.manager()
        if remove:
            _remove(manager)
        elif install:
            _install(manager, Service.from_environment(host, port))
        else:
            _print(manager, Service.from_environment(host, port))
    except (Refused, OSError) as error:
        raise click.ClickException(str(error)) from None


def _print(manager: Systemd | Launchd, service: Service) -> None:
    click.echo(manager.render(service), nl=False)
    if service.secrets:
        names = ", ".join(service.secrets)
        click.echo(f"Not shown: {names}. --install saves secrets with mode 0600.", err=True)


def _install(manager: Systemd | Launchd, service: Service) -> None:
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
            click.echo(f"Wrote {path}")
        else:
            path.unlink(missing_ok=True)
    click.echo(f"Its settings: {', '.join([*service.settings, *service.secrets])}")
    try:
        for arguments in manager.start():
            _run(manager.program, arguments)
    except Refused as error:
        raise Refused(
            f"{error}\nThe service is not running. Try again from a login session, "
            "or take its files out with `condensate service --remove`."
        ) from None
    click.echo(
        "The service is started, and will start at each login. If you run `condensate serve` "
        "yourself, stop that, and the service takes over the port.\n"
        "Check it with `condensate doctor`, and sign in with `condensate login`.\n"
        f"Its log: {manager.log}"
    )


def _remove(manager: Systemd | Launchd) -> None:
    if not manager.path.exists():
        click.echo("The service was not installed.")
        return
    try:
        _run(manager.program, manager.stop())
    except (Refused, FileNotFoundError) as error:
        click.echo(f"{error}\nIf it is running, it goes on until you log out.", err=True)
    for path in manager.paths:
        path.unlink(missing_ok=True)
    click.echo(f"The service is removed. Your data stays in {home.home()}")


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
