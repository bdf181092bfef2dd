"""`condensate doctor`: hooks fail in silence, so this is how a user learns that guidance is off."""

import click

from guidance_core.engines import ENGINES
from guidance_core.lib import home
from guidance_core.lib.text import count, one_line

PATIENCE_SECONDS = 3


@click.command()
@click.argument("name", required=False, type=click.Choice(list(ENGINES), case_sensitive=False))
def command(name: str | None) -> None:
    """Check the server, the token and each engine's wiring, and name the fix for each fault.

    Run it where you start the agent. It starts the server as a session would, records nothing, and
    exits 1 on any fault.
    """
    from guidance_core.client import Client
    from guidance_core.doctor import engine, versions

    try:
        client = Client(timeout=PATIENCE_SECONDS)
    except OSError as error:
        raise click.ClickException(
            f"{home.home()} cannot be read: {error}. Mend that, or correct CONDENSATE_HOME."
        ) from None
    click.echo(f"Condensate {versions.own()}\n")
    faults = sum(
        _show(title, report.facts, report.faults)
        for title, report in engine.examine_all(client, name)
    )
    click.echo(f"{count(faults, 'fault')}." if faults else "No faults.")
    if faults:
        raise SystemExit(1)


def _show(title: str, facts: list[str], faults: list[str]) -> int:
    faults = list(dict.fromkeys(faults))
    click.secho(title, bold=True)
    for fact in facts:
        click.echo(f"  {one_line(fact)}")
    for fault in faults:
        click.echo(f"  {click.style('FAULT', fg='red', bold=True)} {one_line(fault)}")
    click.echo()
    return len(faults)
