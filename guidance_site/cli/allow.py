"""`condensate allow`: give leave to verify at each stop."""

import os
import sys
from pathlib import Path

import click

from guidance_core import project_file
from guidance_core.hook import installation
from guidance_core.leave import Leave
from guidance_core.lib.errors import Refused
from guidance_core.lib.home import home
from guidance_core.lib.text import one_line
from guidance_core.verify.git import clone_of, root_of
from guidance_core.verify.proposing import commands_of, files_at
from host_app import threads
from host_app.agents import environment
from host_app.running import hub

WARNING = (
    "They will run in a copy of the project whenever an agent stops with a change, with any build\n"
    "that they need. They run the agent's code as you, outside its sandbox and permission prompts."
)


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--revoke", is_flag=True, help="Take the leave back.")
def command(yes: bool, revoke: bool) -> None:
    """Let this project's tests run whenever an agent stops.

    The leave is for this clone with its worktrees, and for the commands that are shown.
    """
    root = root_of(Path.cwd())
    if revoke:
        had_any = Leave(home(), clone_of(root)).revoke()
        click.echo(f"Nothing runs at a stop in {root}{' any more' if had_any else ''}.")
    elif is_an_agent():
        raise Refused(
            "Only a person can give this leave. Ask the user to run it in their terminal."
        )
    elif not offer(root, is_agreed=yes):
        raise Refused(
            "No leave was given." + ("" if sys.stdin.isatty() else " To agree, add --yes.")
        )


def is_an_agent() -> bool:
    session = os.environ.get("CONDENSATE_SESSION", "")
    is_hosted = session in threads.ids() or bool(session and hub.live_with_session(session))
    return is_hosted or environment.is_inside_an_agent(os.environ)


def offer(root: Path, *, is_agreed: bool = False) -> bool:
    path = root / project_file.NAME
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    commands = commands_of(project_file.parse(text), files_at(root))
    if not commands:
        raise Refused(
            f"No test command was found. Name one in {project_file.NAME}: condensate init"
        )
    click.echo("\n  ".join([f"The commands of {root}:", *map(one_line, commands)]))
    click.echo(WARNING)
    if not (is_agreed or _agrees()):
        return False
    Leave(home(), clone_of(root)).give(commands)
    installation.remember(str(home()))
    click.echo("Allowed. To take it back: condensate allow --revoke")
    return True


def _agrees() -> bool:
    try:
        return click.confirm("Allow that?")
    except click.Abort:
        click.echo()
        return False
