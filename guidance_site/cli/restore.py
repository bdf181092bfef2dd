from pathlib import Path

import click

from guidance_site.cli import _team
from guidance_site.upkeep import backups, facts, start_up


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new database, SQLite or PostgreSQL, from the backup FILE."""
    _team.say_if_not_its_database()
    with start_up.opened(migrated=False):
        with start_up.one_at_a_time():
            rows = backups.restore(file)
            start_up.migrate()
        click.echo(f"Restored {rows:,} rows from {file}.")
        if facts.read(facts.SECRET_KEY) != facts.key_fingerprint():
            click.echo(start_up.other_key_advice(), err=True)
