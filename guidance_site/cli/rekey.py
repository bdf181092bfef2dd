import click

from guidance_site.cli import _site


@click.command()
def command() -> None:
    """Make the database accept this secret key, when the old one is lost or replaced."""
    with _site.opened():
        from guidance_site import facts

        facts.write(facts.SECRET_KEY, facts.key_fingerprint())
    click.echo(f"The database now expects the key in {_site.key_source()}. Restart every server.")
