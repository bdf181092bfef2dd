import click

from guidance_site.cli import _team
from guidance_site.upkeep import start_up


@click.group()
def command() -> None:
    """Create and revoke callers' tokens."""


@command.command()
@click.argument("name")
def create(name: str) -> None:
    """Print a new token for the caller NAME. It is shown only this once."""
    _team.say_if_not_its_database()
    with start_up.opened():
        from profiles_app.access import credentials

        token = credentials.create_token(name)
        if name == start_up.LOCAL_CALLER:
            start_up.save_local_token(token)
        click.echo(token)


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make the token of the caller NAME stop working. Its sessions and ledger rows stay."""
    _team.say_if_not_its_database()
    with start_up.opened():
        from profiles_app.access import credentials

        credentials.revoke_token(name)
        click.echo(f'The token of "{name}" is revoked.')
