"""What `condensate connect` does and says. `--help` does not load it."""

import contextlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import click

from guidance_core.client import ClientError, check_url
from guidance_core.engines import ENGINES
from guidance_core.hook import installation
from guidance_core.hook.introduction import WITHHELD
from guidance_core.lib.addresses import is_loopback
from guidance_core.lib.home import client_token, home, joined_url, saved_url, server_url, token_file
from guidance_core.lib.private_files import write_private
from guidance_core.wiring import changes
from guidance_core.wiring.known import WIRINGS
from guidance_core.wiring.spec import File, Json, Server, WiringError
from guidance_site.cli import _joining

NO_ENGINE = (
    f"No engine is installed: none of {', '.join(ENGINES)} is on PATH. "
    "To connect one all the same, name it: condensate connect ENGINE"
)


def connect(
    name: str | None,
    url: str | None,
    introduction: bool | None,
    *,
    project: bool,
    remove: bool,
    leave: bool,
) -> None:
    moves = leave or url is not None
    try:
        if moves:
            server = _joining.leave() if url is None else _joining.join(url)
        else:
            server = Server(server_url(), home(), client_token())
        if not remove:
            check_url(server.url)
            _remember(introduction)
            installation.remember(str(home()))
        names = [name] if name else [] if leave else _choose(server, project, remove)
        targets = [(each, project) for each in names]
        if moves:
            # Their MCP entries name the old address, which must not be sent the new token.
            targets += [
                (each, scope)
                for each in WIRINGS
                for scope in (False, True)
                if _is_connected(each, server, scope)
            ]
        elif not (names or remove):
            raise click.ClickException(NO_ENGINE)
        if not remove and any(WIRINGS[each].needs_token for each, scope in targets if not scope):
            server = _with_token(server)
    except ClientError as error:
        raise click.ClickException(f"{error} No file was changed.") from None
    except OSError as error:
        raise click.ClickException(f"{home()} cannot be used: {error}") from None
    if not (targets or remove or leave):
        click.echo(NO_ENGINE)
    targets = list(dict.fromkeys(targets))
    failed = []
    for each, scope in targets:
        if moves or (each, scope) != targets[0]:
            click.echo()
        try:
            _wire(each, server, scope, remove)
        except WiringError as error:
            failed.append(each)
            whose = "" if name else f" for {ENGINES[each].title}"
            click.echo(f"Error: {error}\nNo file was changed{whose}.", err=True)
    if not remove and len(failed) < len(targets):
        _advise(server, moves)
    if remove and joined_url():
        click.echo(
            f"This home stays joined to {joined_url()}. To leave: condensate connect --leave"
        )
    if failed:
        raise SystemExit(1)


def _remember(introduction: bool | None) -> None:
    if introduction:
        (home() / WITHHELD).unlink(missing_ok=True)
    elif introduction is not None:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / WITHHELD).touch()


def _with_token(server: Server) -> Server:
    """Settings are about to hold the token, so it is made now. The first `serve` adopts it."""
    if server.token or joined_url() or not is_loopback(urlsplit(server.url).hostname or ""):
        return server
    token = f"cnd_{secrets.token_urlsafe(32)}"
    server.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(token_file(), token + "\n")
    return replace(server, token=token)


def _choose(server: Server, project: bool, remove: bool) -> list[str]:
    if remove:
        names = [name for name in WIRINGS if _may_be_connected(name, server, project)]
        if not names:
            click.echo(
                f"No engine is connected in {'this folder' if project else 'your settings'}."
            )
        return names
    return [name for name in WIRINGS if shutil.which(name)]


def _is_connected(name: str, server: Server, project: bool) -> bool:
    """In the user's home folder, a project's files are the user's own."""
    own, folders = WIRINGS[name].scopes(server, project=False)
    return _has_hooks(folders if project else own)


def _may_be_connected(name: str, server: Server, project: bool) -> bool:
    files, _ = WIRINGS[name].scopes(server, project=project)
    try:
        return any(map(changes.is_connected, files)) or bool(WIRINGS[name].plugin(Path.cwd()))
    except WiringError:
        return True  # The attempt will name the fault.


def _wire(name: str, server: Server, project: bool, remove: bool) -> None:
    engine, wiring = ENGINES[name], WIRINGS[name]
    files, others = wiring.scopes(server, project=project)
    plugin = wiring.plugin(Path.cwd())
    if plugin and not project and not any(map(changes.is_connected, files)):
        click.echo(f"{engine.title} is connected by the plugin. To undo that: {plugin.uninstall}")
        return
    plan = changes.plan_removal if remove else changes.plan_connect
    planned = [plan(file, server.home) for file in files]
    extras = wiring.extras(server, Path.cwd() if project else None)
    remarks = []
    for whole in extras.files:
        change = changes.plan_whole(whole, server.home, removing=remove or bool(whole.rival))
        planned += [change] if change else []
        if whole.rival or not change:
            theirs = whole.rival or whole.path
            remarks.append(f"{theirs} is your own, so our {whole.title} is left out.")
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
        for remark in (*remarks, *extras.remarks):
            click.echo(remark)
    effect = "events still arrive" if remove else "events may arrive twice"
    if (remove or not wiring.speaks_once) and _has_hooks(others):
        undo = f"condensate connect {name}{'' if project else ' --project'} --remove"
        where = "Your own settings" if project else "This folder's settings"
        click.echo(f"{where} connect it too, so {effect}. To undo that: {undo}")
    if plugin:
        click.echo(f"The plugin connects it too, so {effect}. To undo that: {plugin.uninstall}")


def _warn(name: str, files: Sequence[File], planned: list[changes.Change], project: bool) -> None:
    engine, wiring = ENGINES[name], WIRINGS[name]
    if project:
        click.echo("These files hold no token, but name this machine's paths.")
    if step := wiring.project_step if project else wiring.user_step:
        click.secho(step, fg="yellow")
    if private := [str(file.path) for file in files if file.holds_token]:
        click.echo(f"Your token is in {' and '.join(private)}. Keep it out of version control.")
    for change in planned:
        if changes.exposes_token(change.path, change.before):
            warning = f"{change.path} held your token. If it was committed, replace the token."
            click.secho(warning, fg="yellow", err=True)
        if change.keeps_comments and not wiring.reads_comments:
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
        click.secho(f"  {sign} {section}: {', '.join(sharing)}".rstrip(": "), fg=colour)
        click.secho(f"      {text}", dim=True)


def _advise(server: Server, has_moved: bool) -> None:
    if (server.home / WITHHELD).exists():
        click.echo("Sessions send no project name, branch or commit, and get no project checks.")
    else:
        click.echo(
            "Each session tells the server its project's name, branch and commit, and its "
            "committed .condensate.toml. To stop that: condensate connect --no-introduction"
        )
    named = [name for name in ("CONDENSATE_URL", "CONDENSATE_TOKEN") if os.environ.get(name)]
    if has_moved:
        click.echo("In any other folder that has --project wiring, run connect --project again.")
    elif named:
        click.echo(f"Set {' and '.join(named)} where you start the agent too, for command hooks.")
    if not (joined_url() or saved_url() or "CONDENSATE_URL" in named):
        click.echo("The first session starts the server. For the console: condensate login")
    elif not server.token:
        click.echo(f"There is no token. To give one: condensate connect --url {server.url}")
    click.echo("To have a project's tests run at each stop, run `condensate allow` there.")
    click.echo("`condensate doctor` checks that events get through.")


def _has_hooks(files: Sequence[File]) -> bool:
    with contextlib.suppress(WiringError):
        return any(changes.is_connected(file) for file in files if file.hooks)
    return False
