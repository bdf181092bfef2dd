"""Time each interface that users call, on a small installation and on a large one.

python -m benchmarks.interfaces                     # SQLite
python -m benchmarks.interfaces --urls SMALL LARGE  # two empty PostgreSQL databases
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.interfaces.commands import CONDENSATE, Machine
from benchmarks.interfaces.cost import Cost

# Ledger rows, and the size of all else: see `requests.crowd` and `Machine.prepare`.
SMALL, LARGE = (1000, 3), (1_000_000, 300)


def measure(rows: int, size: int, url: str, rounds: int, only: str) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "CONDENSATE_HOME": home, "DATABASE_URL": url}
        env["PATH"] = f"{CONDENSATE.parent}{os.pathsep}{os.defpath}"
        file = Path(home, "costs.json")
        for module, *arguments in (
            ("benchmarks.console_data", rows),
            ("benchmarks.interfaces.requests", size, rounds, only, file),
        ):
            subprocess.run(
                [sys.executable, "-m", str(module), *map(str, arguments)], env=env, check=True
            )
        costs = {name: Cost(**cost) for name, cost in json.loads(file.read_text()).items()}
        machine = Machine(Path(home), env)
        with machine.serving() as server:
            lines = {n: line for n, line in machine.prepare(size).items() if re.search(only, n)}
            taken = [
                [machine.cost_of(line, server) for line in lines.values()] for _ in range(rounds)
            ]
        return costs | {
            name: Cost.median_of([one[place] for one in taken]) for place, name in enumerate(lines)
        }


@click.command()
@click.option("--urls", nargs=2, default=["", ""], help="Two empty databases to fill.")
@click.option("--rounds", default=5, help="Each figure is the median of this many.")
@click.option("--only", default="", metavar="PATTERN", help="Time the rows whose names match.")
def main(urls: tuple[str, str], rounds: int, only: str) -> None:
    small, large = (
        measure(*sizes, url, rounds, only) for sizes, url in zip((SMALL, LARGE), urls, strict=True)
    )
    click.echo("| Small / large | CPU, ms | Wall, ms | Queries |\n|---|---|---|---|")
    for name, few in small.items():
        many = large[name]
        cpu, wall = (
            f"{few.cpu_ms:.0f} / {many.cpu_ms:.0f}",
            f"{few.wall_ms:.0f} / {many.wall_ms:.0f}",
        )
        queries = "" if few.queries is None else f"{few.queries} / {many.queries}"
        click.echo(f"| {name} | {cpu} | {wall} | {queries} |")


if __name__ == "__main__":
    main()
