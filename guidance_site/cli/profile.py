import json
from pathlib import Path

import click

from guidance_core import documents
from guidance_core.documents import files as profile_files
from guidance_core.lib.text import one_line
from guidance_site.upkeep import start_up


@click.group()
def command() -> None:
    """List profiles, and export or import them as files."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print each profile's document on a line.")
def list_profiles(as_json: bool) -> None:
    """Print each profile's id, kind, tier and description."""
    with start_up.opened():
        from profiles_app.models import Profile

        profiles = sorted(Profile.objects.live(), key=lambda row: (not row.builtin, row.id))
        width = max(len(profile.id) for profile in profiles)
        for profile in profiles:
            definition = profile.definition
            if as_json:
                click.echo(json.dumps(documents.dump(definition) | {"builtin": profile.builtin}))
                continue
            kind = "built-in" if profile.builtin else "custom"
            about = one_line(definition.description)
            click.echo(f"{profile.id:{width}}  {kind:8}  {definition.tier:10}  {about}".rstrip())


@command.command()
@click.argument("profile_id", metavar="[ID]", required=False)
def export(profile_id: str | None) -> None:
    """Print the profile ID as JSON. With no ID, print a list of all custom profiles."""
    with start_up.opened():
        from profiles_app.models import Profile
        from profiles_app.services import catalog

        if profile_id is None:
            text = profile_files.render(row.definition for row in Profile.objects.live().custom())
        else:
            text = profile_files.render(catalog.find(profile_id))
        # As bytes, so that the file is UTF-8 in any locale.
        click.echo(text.encode(), nl=False)


@command.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
def import_files(files: tuple[Path, ...]) -> None:
    """Create or replace the profiles in each FILE. A fault in any file changes nothing."""
    try:
        definitions = profile_files.load(*files)
    except profile_files.BadFile as error:
        click.echo(f"{error}\nNothing was imported.", err=True)
        raise SystemExit(1) from None
    with start_up.opened():
        from profiles_app.services import catalog

        for profile_id, effect in catalog.save_all(definitions, "command line (import)").items():
            click.echo(f"{profile_id}: {effect}")
