from pathlib import Path

import click

from guidance_site.cli import _site


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new database, SQLite or PostgreSQL, from the backup FILE."""
    with _site.opened(migrated=False):
        from guidance_site import backups, facts

        with _site.one_at_a_time():
            rows = backups.restore(file)
            _site.migrate()
        click.echo(f"Restored {rows:,} rows from {file}.")
        if facts.read(facts.SECRET_KEY) != facts.key_fingerprint():
            click.echo(_site.other_key_advice(), err=True)
