"""`condensate connect`: wire an engine's own settings to the server, or undo that."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from guidance_core.client import ClientError, check_url
from guidance_core.lib.home import client_token, home, server_url
from guidance_core.wiring import ENGINES, changes, claude
from guidance_core.wiring.spec import File, Json, Server, SettingsFile, WiringError


@click.command()
@click.argument("name", required=False, type=click.Choice(list(ENGINES), case_sensitive=False))
@click.option("--project", is_flag=True, help="Use this folder's settings, not your own.")
@click.option("--remove", is_flag=True, help="Take out what connect added.")
def command(name: str | None, project: bool, remove: bool) -> None:
    """Add Condensate's hooks and MCP server to an engine's settings.

    Everything else in those files stays as it is, and it is safe to repeat. With no engine named,
    it does each one that is on PATH or, with --remove, each one that is connected.
    """
    server = Server(server_url(), home(), client_token())
    if not remove:
        try:
            check_url(server.url)
        except ClientError as error:
            raise click.ClickException(f"{error} No file was changed.") from None
    names = [name] if name else _choose(server, project, remove)
    failed = []
    for each in names:
        if each != names[0]:
            click.echo()
        try:
            _wire(each, server, project, remove)
        except WiringError as error:
            failed.append(each)
            whose = "" if name else f" for {ENGINES[each].title}"
            click.echo(f"Error: {error}\nNo file was changed{whose}.", err=True)
    if not remove and failed != names:
        _advise(server)
    if failed:
        raise SystemExit(1)


def _choose(server: Server, project: bool, remove: bool) -> list[str]:
    if remove:
        names = [name for name in ENGINES if _may_be_connected(name, server, project)]
        if not names:
            click.echo(
                f"No engine is connected in {'this folder' if project else 'your settings'}."
            )
        return names
    if names := [name for name in ENGINES if shutil.which(name)]:
        return names
    raise click.ClickException(
        f"No engine is installed: none of {', '.join(ENGINES)} is on PATH. "
        "To connect one all the same, name it: condensate connect ENGINE"
    )


def _has_plugin(name: str) -> bool:
    return name == "claude" and claude.plugin_folder(Path.cwd()) is not None


def _may_be_connected(name: str, server: Server, project: bool) -> bool:
    files, _ = ENGINES[name].scopes(server, project=project)
    try:
        return any(map(changes.is_connected, files)) or _has_plugin(name)
    except WiringError:
        return True  # The attempt will name the fault.


def _wire(name: str, server: Server, project: bool, remove: bool) -> None:
    engine = ENGINES[name]
    files, others = engine.scopes(server, project=project)
    has_plugin, uninstall = _has_plugin(name), f"claude plugin uninstall {claude.PLUGIN}"
    if has_plugin and not project and not any(map(changes.is_connected, files)):
        click.echo(f"{engine.title} is connected by the plugin. To undo that: {uninstall}")
        return
    plan = changes.plan_removal if remove else changes.plan_connect
    planned = [plan(file, server.home) for file in files]
    changes.apply(planned, server.home)

    needed = [change for change in planned if change.is_needed]
    for change in needed:
        _show(change)
    if remove:
        click.echo(f"{engine.title} {'is disconnected' if needed else 'was not connected here'}.")
    else:
        state = (
            "is connected to {}, from its next session" if needed else "is already connected to {}"
        )
        click.echo(f"{engine.title} {state.format(server.url)}.")
        _warn(name, files, planned, project)
    effect = "events still arrive" if remove else "events may arrive twice"
    # Of two copies of our OpenCode plugin, only one speaks.
    if (remove or name != "opencode") and _has_hooks(others):
        undo = f"condensate connect {name}{'' if project else ' --project'} --remove"
        where = "Your own settings" if project else "This folder's settings"
        click.echo(f"{where} connect it too, so {effect}. To undo that: {undo}")
    if has_plugin:
        click.echo(f"The plugin connects it too, so {effect}. To undo that: {uninstall}")


def _warn(name: str, files: Sequence[File], planned: list[changes.Change], project: bool) -> None:
    engine = ENGINES[name]
    if project:
        click.echo("These files hold no token, but name this machine's paths.")
    if step := engine.project_step if project else engine.user_step:
        click.secho(step, fg="yellow")
    if private := [str(file.path) for file in files if file.holds_token]:
        click.echo(f"Your token is in {' and '.join(private)}. Keep it out of version control.")
    hooks = [h for file in files if isinstance(file, SettingsFile) for h in file.hooks.values()]
    if any(hook.get("type") == "http" for hook in hooks):
        click.echo('While the server is stopped, the agent works on and shows "hook failed".')
    for change in planned:
        if change.keeps_comments and not engine.reads_comments:
            warning = f"{engine.title} skips {change.path} until you take out its comments."
            click.secho(warning, fg="yellow", err=True)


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
        text = re.sub(r'Bearer [^"\\]+', "Bearer (hidden)", json.dumps(entry))
        names.setdefault((section, text), []).append(name)
    for (section, text), sharing in names.items():
        click.secho(f"  {sign} {section}: {', '.join(sharing)}", fg=colour)
        click.secho(f"      {text}", dim=True)


def _advise(server: Server) -> None:
    if not server.token:
        click.echo("There is no token yet. Guidance starts once `condensate serve` has made one.")
    if named := [name for name in ("CONDENSATE_URL", "CONDENSATE_TOKEN") if os.environ.get(name)]:
        click.echo(f"Set {' and '.join(named)} where you start the agent too, for command hooks.")
    click.echo("`condensate doctor` checks that events get through.")


def _has_hooks(files: Sequence[File]) -> bool:
    with contextlib.suppress(WiringError):
        return any(changes.is_connected(file) for file in files if file.hooks)
    return False
