import click
from django.conf import settings

from guidance_core.lib import home
from guidance_site.cli import _team
from guidance_site.upkeep import start_up


@click.command()
@click.argument("user", required=False)
def command(user: str | None) -> None:
    """Print a one-time link that signs USER in to the console (default: the first superuser)."""
    _team.say_if_not_its_database()
    with start_up.opened():
        link = start_up.sign_in_link(settings.CONDENSATE_PUBLIC_URL or home.own_url(), user)
    click.echo("This link works once, within an hour:", err=True)
    click.echo(link)
