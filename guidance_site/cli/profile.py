import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from guidance_core import documents
from guidance_core.client import Client, ClientError, Json
from guidance_core.documents import files as profile_files
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import count, one_line
from guidance_site.cli import _team
from guidance_site.upkeep import start_up

if TYPE_CHECKING:
    from profiles_app.admin.forms.profile_import import Difference


@click.group()
def command() -> None:
    """List profiles, and export or import them as files."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print each profile's document on a line.")
def list_profiles(as_json: bool) -> None:
    """Print each profile's id, kind, tier and description."""
    profiles = _profiles()
    width = max(len(profile["id"]) for profile in profiles)
    for profile in profiles:
        if as_json:
            click.echo(json.dumps(profile))
            continue
        kind = "built-in" if profile["builtin"] else "custom"
        row = f"{profile['id']:{width}}  {kind:8}  {profile['tier']:10}  {profile['description']}"
        click.echo(one_line(row).rstrip())


@command.command()
@click.argument("profile_id", metavar="[ID]", required=False)
def export(profile_id: str | None) -> None:
    """Print the profile ID as JSON. With no ID, print a list of all custom profiles."""
    by_id = {profile["id"]: profile for profile in _profiles()}
    custom = [one for one in by_id.values() if not one.pop("builtin")]
    found = custom if profile_id is None else by_id.get(profile_id.strip().lower())
    if found is None:
        known = ", ".join(sorted(by_id))
        raise Refused(one_line(f'Unknown profile "{profile_id}". Known profiles: {known}.'))
    # As bytes, so that the file is UTF-8 in any locale.
    click.echo(json.dumps(found, indent=2, ensure_ascii=False).encode())


def _profiles() -> list[Json]:
    """As the API lists them, the built-in ones first."""
    found = _from_server() if _team.server() else _from_database()
    return sorted(found, key=lambda profile: (not profile["builtin"], profile["id"]))


def _from_server() -> list[Json]:
    client, found, query = Client(), [], "limit=1000"
    try:
        while query:
            page = client.call(f"/api/profiles?{query}")
            found += page["results"]
            query = urlsplit(page["next"] or "").query
    except ClientError as error:
        raise Refused(f"The profiles of {client.url} cannot be read. {error}") from None
    return found


def _from_database() -> list[Json]:
    _team.say_if_not_its_database()
    with start_up.opened():
        from profiles_app.models import Profile

        rows = Profile.objects.live()
        return [documents.dump(row.definition) | {"builtin": row.builtin} for row in rows]


@command.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--dry-run", is_flag=True, help="Print the difference, and save nothing.")
def import_files(files: tuple[Path, ...], dry_run: bool) -> None:
    """Create or replace the profiles in each FILE. A fault in any file changes nothing.

    It prints one line for each profile. What changed in a replaced one goes to standard error.
    """
    if url := _team.server():
        raise Refused(
            f"Nothing was imported: this machine uses {url}, where a token cannot change "
            "profiles. Import them on its console's Profiles page, or run this on that server."
        )
    _team.say_if_not_its_database()
    with start_up.opened():
        from profiles_app.admin.forms.profile_import import Import
        from profiles_app.services import catalog

        try:
            definitions = profile_files.load(*files, will_save=catalog.differs)
        except profile_files.BadFile as error:
            click.echo(f"{error}\nNothing was imported.", err=True)
            raise SystemExit(1) from None
        while True:
            held, differences = Import.compare(definitions)
            # If somebody saves in between, it is compared again, so what is printed is true.
            with suppress(catalog.Outdated):
                if not dry_run:
                    held.save("command line")
                break
    if dry_run:
        for one in differences:
            _print_difference(f"{one.id}: would be {one.effect}", one)
        return
    # Each stream is whole and reads alone, since a log may keep no order between the two.
    for one in differences:
        if one.effect == "replaced":
            _print_difference(f"What changed in {one.id}:", one, err=True)
    for one in differences:
        click.echo(f"{one.id}: {one.effect}")


def _print_difference(heading: str, difference: "Difference", *, err: bool = False) -> None:
    click.echo(heading, err=err)
    for line in _details(difference):
        click.echo(f"  {one_line(line)}", err=err)


def _details(difference: "Difference") -> Iterator[str]:
    for change in difference.changes:
        yield change.what
        yield from (f"  - {line}" for line in change.old.splitlines())
        yield from (f"  + {line}" for line in change.new.splitlines())
    if (running := difference.running).count:
        yield f"It reaches {count(running.count, 'running session')}, {running.unproven} unproven."
    if running.lowered_to:
        yield f"It lowers running sessions to {running.lowered_to}, and undoing it raises none."
    if kept := running.kept_lower:
        yield f"It leaves {count(len(kept), 'session')} at a lower tier. Raise them in the console."
    if running.released:
        at_least = "at least " if running.is_partial else ""
        yield f"It releases {at_least}{count(len(running.released), 'unproven session')}."
