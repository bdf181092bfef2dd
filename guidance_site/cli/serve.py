import logging

import click
from django.conf import settings

from guidance_core.hook import local_server
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_site.upkeep import start_up
from guidance_site.web import server

logger = logging.getLogger(__name__)


@click.command()
@click.option("--host", default=home.DEFAULT_HOST, show_default=True, help="Address to listen on.")
@click.option(
    "--port",
    default=home.DEFAULT_PORT,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="Port to listen on; 0 picks a free one.",
)
@click.option("--stop", is_flag=True, help="End this home's server, whoever started it.")
def command(host: str, port: int, stop: bool) -> None:
    """Run the server. The first start sets everything up."""
    if not stop:
        server.serve(host, port, _announce)
    elif pid := local_server.stop(str(home.home())):
        click.echo(f"Stopped the server, process {pid}.")
    else:
        click.echo(f"No server of {home.home()} is running.")


def _announce(url: str, is_first: bool) -> None:
    serving = f"Condensate is serving on {url}, with its files in {home.home()}"
    if joined := home.joined_url():
        serving += f". Your agents report to {joined} until `condensate connect --leave`"
    elif not is_first:
        serving += f". Your agents stay with this home's first server, on {home.saved_url()}"
    if settings.CONDENSATE_LOG_FORMAT == "json":
        # A collector reads standard output too, and must not be handed a way in.
        logging.captureWarnings(True)
        logger.info("%s. `condensate login` prints a sign-in link.", serving)
        return
    click.echo(serving)
    try:
        link = start_up.sign_in_link(settings.CONDENSATE_PUBLIC_URL or url)
        click.echo(f"Sign in (the link works once): {link}")
    except Refused as error:
        click.echo(f"No sign-in link was made. {error}", err=True)
