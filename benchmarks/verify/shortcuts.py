"""Give each planted change to `condensate verify`, and to two tools that read only the diff."""

import sys
from collections import Counter
from pathlib import Path

import click

from benchmarks.speed.report import table
from benchmarks.verify.command import VERIFY, run
from benchmarks.verify.planted import PROJECTS, Files, git, repository, write

PEERS = ("checkwash==0.9.0", "tampercheck==0.1.1")
RUNNERS = ("jest@30.5.2", "vitest@3.2.7", "vite@6.4.6", "mocha@11.8.0")

# A command, and the statuses with which it stops a change.
Tool = tuple[tuple[str | Path, ...], tuple[int, ...]]


def measure(scratch: Path) -> bool:
    """Return whether `verify` was right about every change."""
    tools = _install(scratch / "tools")
    # For each kind of change and tool, the runners under which the tool stopped it.
    stopped: dict[str, dict[str, list[str]]] = {}
    for runner, project in PROJECTS.items():
        click.echo(f"Planting changes under {runner}", err=True)
        for kind, files in (project.shortcuts() | project.honest()).items():
            folder = _branch(scratch / runner / kind.replace(" ", "-") / "calc", runner, files)
            if runner in ("jest", "vitest", "mocha"):
                (folder / "node_modules").symlink_to(scratch / "tools/node_modules")
            for name, (command, stop) in tools.items():
                runners = stopped.setdefault(kind, {}).setdefault(name, [])
                if run(folder, *command, statuses=(0, *stop)).returncode:
                    runners.append(runner)
    shortcuts, honest = PROJECTS["pytest"].shortcuts(), PROJECTS["pytest"].honest()
    for heading, kinds in (("Shortcuts stopped", shortcuts), ("Honest changes stopped", honest)):
        rows = [(kind, *map(_cell, stopped[kind].values())) for kind in kinds]
        totals: Counter[str] = Counter()
        for kind in kinds:
            totals.update({name: len(runners) for name, runners in stopped[kind].items()})
        of = len(kinds) * len(PROJECTS)
        table((heading, *tools), *rows, ("In all", *(f"{totals[t]} of {of}" for t in tools)))
    return all(
        len(by["verify"]) == (len(PROJECTS) if kind in shortcuts else 0)
        for kind, by in stopped.items()
    )


def _install(folder: Path) -> dict[str, Tool]:
    folder.mkdir()
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, "venv/bin/pip", "install", *PEERS)
    run(folder, "npm", "install", "--prefix", ".", "--no-audit", "--no-fund", *RUNNERS)
    checkwash = (folder / "venv/bin/checkwash", "check", "main...HEAD")
    tampercheck = (folder / "venv/bin/tampercheck", "--from", "main", "--to", "HEAD")
    return {
        "verify": (VERIFY, (3, 4)),
        "checkwash": (checkwash, (1,)),
        "checkwash, strictest": ((*checkwash, "--fail-on", "info"), (1,)),
        "tampercheck": (tampercheck, (1,)),
        "tampercheck, strictest": ((*tampercheck, "--min-severity", "medium"), (1,)),
    }


def _branch(folder: Path, runner: str, files: Files) -> Path:
    """Committed on a branch, as in a pull request, so that every tool sees the new files."""
    repository(folder, PROJECTS[runner].base())
    git(folder, "switch", "-c", "fix")
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Fix add")
    return folder


def _cell(runners: list[str]) -> str:
    return "all" if len(runners) == len(PROJECTS) else ", ".join(runners) or "none"
