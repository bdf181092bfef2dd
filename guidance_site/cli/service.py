"""`condensate service`: keep the server running from login on."""

import click

from guidance_core.lib import home
from guidance_site.upkeep import login_service, service_control
from guidance_site.upkeep.login_service import Launchd, Service, Systemd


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
            service_control.remove(manager, click.echo)
        elif install:
            service_control.install(manager, Service.from_environment(host, port), click.echo)
        else:
            _print(manager, Service.from_environment(host, port))
    except OSError as error:
        raise click.ClickException(str(error)) from None


def _print(manager: Systemd | Launchd, service: Service) -> None:
    click.echo(manager.render(service), nl=False)
    if service.secrets:
        names = ", ".join(service.secrets)
        click.echo(f"Not shown: {names}. --install saves secrets with mode 0600.", err=True)
