from pathlib import Path

import click

from guidance_core.lib.errors import Refused
from guidance_site.upkeep import start_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path, resolve_path=True))
def command(file: Path) -> None:
    """Write a snapshot of the database to FILE. The server may keep running."""
    # Not migrated: a backup is what one makes before an upgrade.
    with start_up.opened(migrated=False):
        from guidance_site.upkeep import backups

        try:
            if file.exists() and not backups.may_replace(file):
                raise Refused(f"{file} exists and is not a Condensate backup. Name another file.")
            rows = backups.save(file)
        except OSError as error:
            raise Refused(f"{file} cannot be written: {error.strerror}.") from None
    click.echo(
        f"Backed up {rows:,} rows to {file}. Keep the secret key too ({start_up.key_source()}); "
        "the backup does not hold it."
    )
