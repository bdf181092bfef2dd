from pathlib import Path

import click

from guidance_site.cli import _team
from guidance_site.upkeep import backups, start_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path, resolve_path=True))
def command(file: Path) -> None:
    """Write a snapshot of the database to FILE. The server may keep running."""
    _team.say_if_not_its_database()
    # Not migrated: a backup is what one makes before an upgrade.
    with start_up.opened(migrated=False):
        rows = backups.save(file)
    click.echo(
        f"Backed up {rows:,} rows to {file}. Keep the secret key too ({start_up.key_source()}); "
        "the backup does not hold it."
    )
