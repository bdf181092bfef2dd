import os
import platform

import click

from benchmarks.speed import bodies, growth, isolation, latency, load
from benchmarks.speed.report import Run, table
from benchmarks.speed.server import Invalid

PARTS = {
    "latency": latency,
    "load": load,
    "isolation": isolation,
    "growth": growth,
    "bodies": bodies,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--postgres",
    default="",
    metavar="URL",
    help="An empty database to fill, or `none`. By default a throwaway server is started.",
)
@click.option("--peers/--no-peers", default=True, help="Whether to install and time the peers.")
@click.option(
    "--scale",
    default=1.0,
    type=click.FloatRange(0, 1, min_open=True),
    help="Shrink every count and size by this factor, for a quick look.",
)
def main(parts: tuple[str, ...], postgres: str, peers: bool, scale: float) -> None:
    """Measure the hook path, and print Markdown tables. With no part named, all run."""
    run = Run(scale, postgres, peers)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    try:
        for name, part in PARTS.items():
            if name in parts or not parts:
                part.measure(run)
    except (Invalid, OSError) as error:
        raise click.ClickException(str(error)) from None
    table(("Measure", "Figure", "Target", "Result"), *run.targets)


if __name__ == "__main__":
    main()
