"""`condensate connect`: wire an engine's own settings to the server, or undo that."""

import click

from guidance_core.engines import ENGINES


@click.command()
@click.argument("name", required=False, type=click.Choice(list(ENGINES), case_sensitive=False))
@click.option("--project", is_flag=True, help="Use this folder's settings, not your own.")
@click.option("--remove", is_flag=True, help="Take out what connect added.")
@click.option(
    "--url",
    metavar="URL",
    help="Join a team's server. The token is asked for, or read from CONDENSATE_TOKEN or stdin.",
)
@click.option("--leave", is_flag=True, help="Leave the joined server, and go back to your own.")
@click.option(
    "--introduction/--no-introduction",
    default=None,
    help="Whether sessions send the project's name, branch, commit and checks. It is remembered.",
)
def command(
    name: str | None,
    project: bool,
    remove: bool,
    url: str | None,
    leave: bool,
    introduction: bool | None,
) -> None:
    """Add Condensate's hooks and MCP server to an engine's settings.

    Everything else in those files stays as it is, and it is safe to repeat. With no engine named,
    it does each one that is on PATH or, with --remove, each one that is connected.
    """
    if url is not None and (remove or leave):
        raise click.UsageError("--url cannot go with --remove or --leave.")
    if leave and (name or project or remove):
        raise click.UsageError("--leave is for the whole home, so it goes alone.")
    from guidance_site.cli._connecting import connect

    connect(name, url, introduction, project=project, remove=remove, leave=leave)
