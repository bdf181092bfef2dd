"""Text from a transcript, made fit for a terminal."""

import sys

import click

from guidance_core.lib.text import plain

_WIDTH = 160
# What is left of that beside a heading and a result.
_EXCERPT_WIDTH = 100


def say(line: str = "", *, err: bool = False, colour: str | None = None) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    line = plain(line).encode(encoding, errors="replace").decode(encoding)
    click.secho(line, err=err, fg=colour)


def trimmed(text: str, head: int, tail: int, width: int = _WIDTH) -> list[str]:
    """The first and last lines that are not blank, each cut to the width."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    left_out = len(lines) - head - tail
    if left_out > 1:
        lines[head : head + left_out] = [f"[{left_out:,} more lines]"]
    return [_cut(plain(line), width) for line in lines]


def excerpt(text: str, width: int = _EXCERPT_WIDTH) -> str:
    # Joined first, since `plain` would drop a line break and run two words together.
    joined = " ".join(text[:2000].split())
    return _cut(" ".join(plain(joined).split()), width)


def _cut(line: str, width: int) -> str:
    """From the middle, since a command's pipe and a reply's claim come at the end."""
    half = (width - 5) // 2
    return line if len(line) <= width else f"{line[:half]} ... {line[-half:]}"
