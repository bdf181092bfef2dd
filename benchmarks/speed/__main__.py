import os
import platform
from subprocess import CalledProcessError

import click

from benchmarks.speed import bodies, capacity, growth, isolation, latency, load, trees
from benchmarks.speed.client import Invalid
from benchmarks.speed.report import Run
from benchmarks.speed.server import ROOT, check_out

PARTS = {
    "latency": latency,
    "trees": trees,
    "capacity": capacity,
    "load": load,
    "isolation": isolation,
    "growth": growth,
    "bodies": bodies,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--beside", metavar="REVISION", help="Also time this revision, in alternate rounds.")
@click.option("--postgres/--no-postgres", default=True, help="Whether to start a PostgreSQL too.")
@click.option("--peers/--no-peers", default=True, help="Whether to install and time the peers.")
@click.option(
    "--scale",
    default=1.0,
    type=click.FloatRange(0, 1, min_open=True),
    help="Shrink every count and size by this factor, for a quick look.",
)
def main(
    parts: tuple[str, ...], beside: str | None, postgres: bool, peers: bool, scale: float
) -> None:
    """Measure the hook path, and print Markdown tables. With no part named, all run."""
    run = Run(scale, postgres, peers, {"this checkout": ROOT})
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    try:
        if beside:
            run.checkouts[beside] = check_out(beside)
        for name, part in PARTS.items():
            if name in parts or not parts:
                part.measure(run)
    except (Invalid, OSError, CalledProcessError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
