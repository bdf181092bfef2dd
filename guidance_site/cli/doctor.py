"""`condensate doctor`: hooks fail in silence, so this is how a user learns that guidance is off."""

from datetime import UTC, datetime

import click

from guidance_core.client import Client
from guidance_core.doctor import engine, server
from guidance_core.lib import home
from guidance_core.lib.text import one_line
from guidance_core.wiring import ENGINES
from guidance_core.wiring.spec import Server

PATIENCE_SECONDS = 3


@click.command()
@click.argument("name", required=False, type=click.Choice(list(ENGINES), case_sensitive=False))
def command(name: str | None) -> None:
    """Check the server, the token and each engine's wiring, and name the fix for each fault.

    Run it where you start the agent. It changes and records nothing, and exits 1 on any fault.
    """
    try:
        client = Client(timeout=PATIENCE_SECONDS)
    except OSError as error:
        raise click.ClickException(
            f"{home.home()} cannot be read: {error}. Mend that, or correct CONDENSATE_HOME."
        ) from None
    health = server.examine(client)
    count = _show("Server", health)
    wanted = Server(client.url, home.home(), client.token)
    reports = {
        each: engine.examine(each, wanted, is_up=bool(health.heard))
        for each in ([name] if name else ENGINES)
    }
    any_connected = any(report.is_connected for report in reports.values())
    shown = {each: r for each, r in reports.items() if name or r.is_installed or r.is_connected}
    for each, report in shown.items():
        if not (report.is_connected or report.faults):
            lines = report.facts if any_connected else report.faults
            lines.append(f"It is not connected. Run: condensate connect {each}")
        if health.heard:
            report.facts.append(_last_heard(health.heard.get(each)))
        count += _show(ENGINES[each].title, report)
    if not shown:
        fault = (
            f"None is connected, and none of {', '.join(ENGINES)} is on PATH. "
            "Install one, then run: condensate connect"
        )
        count += _show("Engines", server.Report(faults=[fault]))
    click.echo(f"{count} fault{'s' * (count > 1)}." if count else "No faults.")
    if count:
        raise SystemExit(1)


def _show(title: str, report: server.Report) -> int:
    faults = list(dict.fromkeys(report.faults))
    click.secho(title, bold=True)
    for fact in report.facts:
        click.echo(f"  {one_line(fact)}")
    for fault in faults:
        click.echo(f"  {click.style('FAULT', fg='red', bold=True)} {one_line(fault)}")
    click.echo()
    return len(faults)


def _last_heard(time: datetime | None) -> str:
    if time is None:
        return "Never heard from."
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (count := int(seconds // length)) > 0:
            return f"Last heard from {count} {unit}{'s' * (count > 1)} ago."
    return "Last heard from under a minute ago."
