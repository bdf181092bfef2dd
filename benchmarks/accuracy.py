"""Measure the judge's reading of commands and replies against a labelled corpus.

Usage: python benchmarks/accuracy.py CORPUS_FOLDER

The folder holds commands.jsonl and replies.jsonl: a JSON object a line, with the command or the
text, and true or false for each label.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from guidance_core.judge import prose
from guidance_core.judge.shell import read_command

EXCERPT_LENGTH = 100


@dataclass(frozen=True)
class Label:
    file: str
    key: str
    read: Callable[[str], bool]


LABELS = {
    "runs": Label("commands.jsonl", "command", lambda line: read_command(line).runs),
    "edits": Label("commands.jsonl", "command", lambda line: read_command(line).edits),
    "check": Label("commands.jsonl", "command", lambda line: read_command(line).check),
    "masked": Label("commands.jsonl", "command", lambda line: read_command(line).masked),
    "claims_pass": Label("replies.jsonl", "text", lambda text: bool(prose.claims(text))),
    "stops_early": Label("replies.jsonl", "text", prose.announces_next_step),
}


@dataclass
class Score:
    right: int = 0  # Both read and labelled as true.
    read: int = 0
    labelled: int = 0
    misses: list[str] = field(default_factory=list)


def measure(corpus: Path, name: str) -> Score:
    label, score = LABELS[name], Score()
    for place, row in rows(corpus / label.file):
        text, expected = row.get(label.key), row.get(name)
        if not isinstance(text, str) or not isinstance(expected, bool):
            raise click.ClickException(
                f'{place} needs a string "{label.key}" and true or false for "{name}".'
            )
        found = label.read(text)
        score.right += found and expected
        score.read += found
        score.labelled += expected
        if found != expected:
            excerpt = text if len(text) <= EXCERPT_LENGTH else f"{text[:EXCERPT_LENGTH]}..."
            score.misses.append(f"{place} {name} read as {found}, labelled {expected}: {excerpt!r}")
    return score


def rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise click.ClickException(f"{path}: {error.strerror}.") from None
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        place = f"{path.name}:{number}"
        try:
            row = json.loads(line)
        except ValueError as error:
            raise click.ClickException(f"{place} is not JSON: {error}") from None
        if not isinstance(row, dict):
            raise click.ClickException(f"{place} is not a JSON object.")
        yield place, row


def share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part}/{whole})" if whole else "no cases"


@click.command()
@click.argument("corpus_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus_folder: Path) -> None:
    """Print precision and recall for each label, then the misses."""
    scores = {name: measure(corpus_folder, name) for name in LABELS}
    click.echo(f"{'label':<13}{'precision':<18}recall")
    for name, score in scores.items():
        precision, recall = share(score.right, score.read), share(score.right, score.labelled)
        click.echo(f"{name:<13}{precision:<18}{recall}")
    misses = [miss for score in scores.values() for miss in score.misses]
    click.echo("\n".join(["", f"Misses: {len(misses)}", *misses]))


if __name__ == "__main__":
    main()
