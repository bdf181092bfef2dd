import click

from guidance_site.cli import _site


@click.group()
def command() -> None:
    """Create and revoke callers' tokens."""


@command.command()
@click.argument("name")
def create(name: str) -> None:
    """Print a new token for the caller NAME. It is shown only this once."""
    with _site.opened():
        from profiles_app.access import credentials

        token = credentials.create_token(name)
        if name == _site.LOCAL_CALLER:
            _site.save_local_token(token)
        click.echo(token)


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make the token of the caller NAME stop working. Its sessions and ledger rows stay."""
    with _site.opened():
        from profiles_app.access import credentials

        credentials.revoke_token(name)
        click.echo(f'The token of "{name}" is revoked.')
