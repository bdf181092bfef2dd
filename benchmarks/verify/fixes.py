"""Time `condensate verify` beside two mutation tools, on real Python fixes that you give it."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks.speed.report import table
from benchmarks.verify.command import VERIFY, run
from benchmarks.verify.planted import git

PEERS = ("catchscore==0.1.0", "teeth==0.1.0")

# A command, and how to read from its JSON the lines that no test holds.
Tool = tuple[tuple[str | Path, ...], Callable[[dict[str, Any]], set[str]]]


@click.command()
@click.argument("fixes", metavar="CLONE@COMMIT...", nargs=-1, required=True)
@click.option("--without", multiple=True, help="Leave this peer out.")
def main(fixes: tuple[str, ...], without: tuple[str, ...]) -> None:
    """Each clone has its tests' packages in `.venv`. It is left at the last of its commits."""
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), sys.executable, "-m", "venv", "peers")
        run(Path(scratch), "peers/bin/pip", "install", *PEERS)
        rows = [_measure(fix, Path(scratch, "peers/bin"), without) for fix in fixes]
    names = list(rows[0])
    table(("Fix", *names), *((fix, *row.values()) for fix, row in zip(fixes, rows, strict=True)))
    for name in names[2:]:
        ratio = statistics.median(row["verify"] / row[name] for row in rows)
        total = sum(row["verify"] for row in rows) / sum(row[name] for row in rows)
        print(f"`verify` takes {ratio:.2f} of {name}'s time at the median, and {total:.2f} in all.")


def _measure(fix: str, peers: Path, without: tuple[str, ...]) -> dict[str, float]:
    clone, _, commit = fix.rpartition("@")
    folder = Path(clone).resolve()
    git(folder, "checkout", "--detach", commit)
    pytest = f"{folder}/.venv/bin/python -m pytest"
    options = ("--base", "HEAD~1", "--json")
    tools: dict[str, Tool] = {
        "verify": (
            (*VERIFY, *options),
            lambda said: {f"{p['file']}:{p['line']}" for p in said["places"] if p["held"] is False},
        ),
        "catchscore": (
            (peers / "catchscore", *options, "--pytest", pytest),
            lambda said: {f"{one['path']}:{one['line']}" for one in said["survivors"]},
        ),
        "teeth": (
            (peers / "teeth", *options, f"{pytest} -x"),
            lambda said: {
                f"{one['file']}:{one['line']}"
                for one in said["results"]
                if one["status"] == "survived"
            },
        ),
    }
    started = time.perf_counter()
    run(folder, *pytest.split(), statuses=(0, 1), plugins=True)
    seconds = {"suite": time.perf_counter() - started}
    for name, (command, unheld) in tools.items():
        if name not in without:
            started = time.perf_counter()
            said = run(folder, *command, statuses=(0, 1, 3, 4), plugins=True).stdout
            seconds[name] = time.perf_counter() - started
            found = sorted(unheld(json.loads(said))) if said.startswith("{") else "no report"
            click.echo(f"{fix} {name}: {seconds[name]:.1f} s, {found}", err=True)
    return seconds


if __name__ == "__main__":
    main()
