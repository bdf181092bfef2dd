import os
import platform
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.verify import cost, shortcuts


@click.command()
@click.argument("part", required=False, type=click.Choice(["shortcuts", "cost"]))
@click.option("--rounds", default=3, type=click.IntRange(1), help="How often to time each cost.")
def main(part: str | None, rounds: int) -> None:
    """Measure `condensate verify`, and print Markdown tables. Exits 1 if a target is missed.

    `shortcuts` needs npm, go, cargo, nextest, Gradle, and Maven with Debian's Java libraries. It
    installs the peers and the JavaScript runners for this run.
    """
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        if part != "shortcuts":
            met.append(cost.measure(Path(scratch), rounds))
        if part != "cost":
            met.append(shortcuts.measure(Path(scratch)))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
