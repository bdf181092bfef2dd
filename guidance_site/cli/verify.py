"""`condensate verify`: run the tests with and without the change."""

import json
import sys
from pathlib import Path
from typing import TextIO

import click

from guidance_core.verify import DEFAULT_BUDGET, DEFAULT_SECONDS, report, steps, verify
from guidance_site.cli import _recording


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("test_command", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--base", metavar="REF", help="Compare with the merge base of REF. [default: main]")
@click.option("--refactor", is_flag=True, help="No behaviour changes, so no test need fail first.")
@click.option(
    "--strict", is_flag=True, help="Ask for review unless tests hold every changed place."
)
@click.option(
    "--accept",
    metavar="NAME",
    multiple=True,
    help="Let a finding through. Give a test's full name or its last part, a file, a place as "
    "FILE:LINE, or a pattern with *. Repeat it for more.",
)
@click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=DEFAULT_BUDGET,
    show_default=True,
    help="The time after which no further place is tried.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_SECONDS,
    show_default=True,
    help="The limit for each run of the tests.",
)
@click.option("--session", metavar="KEY", help="Record the counts and commits on this session.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
@click.option("--markdown", is_flag=True, help="Print a receipt for a pull request.")
@click.option(
    "--annotations",
    metavar="FILE",
    type=click.File("w", errors="replace"),
    help="Write GitHub's workflow commands that mark each unheld place.",
)
def command(
    test_command: tuple[str, ...],
    base: str | None,
    refactor: bool,
    strict: bool,
    budget: float,
    annotations: TextIO | None,
    accept: tuple[str, ...],
    timeout: float,
    session: str | None,
    as_json: bool,
    markdown: bool,
) -> None:
    """Run the tests with and without your change, and say whether they prove it.

    The tests run in a copy. With no COMMAND, it is the tests check of .condensate.toml,
    or is detected from the project's files.
    Exits 0 if it is proven or has nothing to prove, 3 if unproven, 4 if it needs review, and 1 if
    the tests could not be run.
    """
    if as_json and markdown:
        raise click.UsageError("Choose --json or --markdown, not both.")
    if session is not None and not session.strip():
        raise click.UsageError("--session is empty. Give the session's name, else its id.")
    if len(test_command) == 1 and " " in test_command[0] and not Path(test_command[0]).exists():
        # The command came in quotes, as CI settings hold it.
        test_command = _split(test_command[0])
    verdict = verify(
        Path.cwd(),
        test_command,
        base=base,
        refactor=refactor,
        accept=accept,
        strict=strict,
        budget=budget,
        seconds=timeout,
        progress=lambda line: click.echo(line, err=True),
    )
    if as_json:
        click.echo(json.dumps(verdict.as_json()))
    else:
        click.echo(report.markdown(verdict) if markdown else f"\n{report.text(verdict)}")
    if annotations:
        annotations.write(report.annotations(verdict))
    if session:
        _recording.record(verdict, session)
    sys.exit(verdict.exit_status)


def _split(line: str) -> tuple[str, ...]:
    try:
        return steps.command_of(line)
    except ValueError as error:
        raise click.UsageError(f"The command cannot be read: {error}.") from None
