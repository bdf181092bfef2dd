"""`condensate init`: propose a project's `.condensate.toml`."""

import json
import sys
from pathlib import Path

import click

from guidance_core.lib.errors import Refused
from guidance_core.project_file import NAME
from guidance_core.verify.git import root_of
from guidance_core.verify.proposing import propose
from guidance_site.cli import allow

HEADING = "# Once source has changed, each must pass after the agent's last edit.\n[checks]\n"


@click.command()
def command() -> None:
    """Write a .condensate.toml with the checks that the project's files suggest.

    It goes in the repository's root. One that is already there is left as it is.
    """
    root = root_of(Path.cwd())
    checks = propose(root)
    lines = [f"{name} = {json.dumps(line, ensure_ascii=False)}\n" for name, line in checks.items()]
    if "tests" not in checks:
        lines.insert(0, '# tests = "make test"\n')
    text, path = HEADING + "".join(lines), root / NAME
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        raise Refused(f"{path} already exists, and was left as it is.") from None
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.") from None
    click.echo(f"Wrote {path}:\n\n{text}")
    first = (
        "See that each command passes" if "tests" in checks else "No tests were found. Add yours"
    )
    click.echo(f"{first}, then commit the file: a session reads it from the commit it starts on.")
    if checks and sys.stdin.isatty() and not allow.is_an_agent():
        click.echo()
        allow.offer(root)
    elif checks:
        click.echo("To have them run whenever an agent stops: condensate allow")
