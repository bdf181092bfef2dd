"""Figures and their Markdown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was measured."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def table(*rows: Sequence[object]) -> None:
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], "", sep="\n", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{2 if value < 10 else 1}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


@dataclass
class Run:
    """What the parts of one run share."""

    scale: float
    has_postgres: bool
    has_peers: bool
    # By name. This one is first.
    checkouts: dict[str, Path]

    def scaled(self, number: int) -> int:
        return max(1, round(number * self.scale))
