"""`condensate connect`: wire an engine's own settings to the server, or undo that."""

import contextlib
import json
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import click

from profiles_app.home import client_token, home, server_url
from profiles_app.wiring import ENGINES, changes
from profiles_app.wiring.spec import Json, Server, SettingsFile, WiringError


@click.command()
@click.argument("name", metavar="ENGINE", type=click.Choice(list(ENGINES), case_sensitive=False))
@click.option("--project", is_flag=True, help="Use this folder's settings, not your own.")
@click.option("--remove", is_flag=True, help="Take out what connect added.")
def command(name: str, project: bool, remove: bool) -> None:
    """Add Condensate's hooks and MCP server to an engine's settings.

    Everything else in those files stays as it is, and it is safe to repeat. ENGINE is claude.
    """
    engine = ENGINES[name]
    server = Server(server_url(), home(), client_token())
    files, others = engine.user_files(server), engine.project_files(server, Path.cwd())
    if project:
        files, others = others, files
    if not remove:
        _check(server)
    plan = changes.plan_removal if remove else changes.plan_connect
    try:
        planned = [plan(file, server.home) for file in files]
        changes.apply(planned, server.home)
    except WiringError as error:
        raise click.ClickException(f"{error}\nNo file was changed.") from error

    needed = [change for change in planned if change.is_needed]
    for change in needed:
        _show(change)
    if remove:
        click.echo(f"{engine.title} {'is disconnected' if needed else 'was not connected here'}.")
    elif needed:
        click.echo(f"{engine.title} is connected to {server.url}, from its next session.")
    else:
        click.echo(f"{engine.title} is already connected to {server.url}.")
    if project and not remove:
        click.echo(
            f"These files hold no token, but name this machine's paths. {engine.project_step}"
        )
    if not remove:
        _advise(server, files)
        for change in planned:
            if change.keeps_comments and not engine.reads_comments:
                warning = f"{engine.title} skips {change.path} until you take out its comments."
                click.secho(warning, fg="yellow", err=True)
    if _is_connected_elsewhere(files, others):
        undo = f"condensate connect {name}{'' if project else ' --project'} --remove"
        where = "Your own settings" if project else "This folder's settings"
        effect = "still connect it" if remove else "connect it too, so events would arrive twice"
        click.echo(f"{where} {effect}. To undo that: {undo}")


def _check(server: Server) -> None:
    try:
        url = urlsplit(server.url)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise click.ClickException(
            f"The server's address is {server.url!r}. "
            "Set CONDENSATE_URL to one like http://127.0.0.1:8765. No file was changed."
        )


def _show(change: changes.Change) -> None:
    before, after = change.before, change.after
    verb = "Created" if before is None else "Deleted" if after is None else "Changed"
    mode = f" (mode {after.mode:o})" if before and after and before.mode != after.mode else ""
    click.secho(f"{verb} {change.path}{mode}", bold=True)
    # Only our own entries are shown: the user's may hold secrets.
    old, new = changes.entries(before), changes.entries(after)
    _show_entries("-", "red", [entry for entry in old if entry not in new])
    _show_entries("+", "green", [entry for entry in new if entry not in old])
    click.echo()


def _show_entries(sign: str, colour: str, entries: list[tuple[str, str, Json]]) -> None:
    names: dict[tuple[str, str], list[str]] = {}
    for section, name, entry in entries:
        text = re.sub(r'Bearer [^"]+', "Bearer (hidden)", json.dumps(entry))
        names.setdefault((section, text), []).append(name)
    for (section, text), sharing in names.items():
        click.secho(f"  {sign} {section}: {', '.join(sharing)}", fg=colour)
        click.secho(f"      {text}", dim=True)


def _advise(server: Server, files: list[SettingsFile]) -> None:
    if any(file.holds_token for file in files):
        click.echo("These files hold your token: keep them out of version control.")
        click.echo('While the server is stopped, the agent works on and shows "hook failed".')
    if not server.token:
        click.echo("There is no token yet. Guidance starts once `condensate serve` has made one.")
    if named := [name for name in ("CONDENSATE_URL", "CONDENSATE_TOKEN") if os.environ.get(name)]:
        click.echo(f"Set {' and '.join(named)} where you start the agent too, for command hooks.")


def _is_connected_elsewhere(files: list[SettingsFile], others: list[SettingsFile]) -> bool:
    # In the user's home folder, a project's file and the user's are the same one.
    paths = {file.path.resolve() for file in files}
    with contextlib.suppress(WiringError):
        return any(
            changes.is_connected(other)
            for other in others
            if other.hooks and other.path.resolve() not in paths
        )
    return False
