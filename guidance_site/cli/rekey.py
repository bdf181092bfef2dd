import click

from guidance_site.cli import _team
from guidance_site.upkeep import facts, start_up


@click.command()
def command() -> None:
    """Make the database accept this secret key, when the old one is lost or replaced."""
    _team.say_if_not_its_database()
    with start_up.opened():
        facts.write(facts.SECRET_KEY, facts.key_fingerprint())
    click.echo(
        f"The database now expects the key in {start_up.key_source()}. Restart every server."
    )
