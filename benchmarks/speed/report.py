"""Figures, targets and their Markdown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field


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
    postgres: str
    has_peers: bool
    # The lowest median of any peer, once `latency` has measured it.
    peer: float | None = None
    targets: list[tuple[str, float, str, str]] = field(default_factory=list)

    def scaled(self, number: int) -> int:
        return max(1, round(number * self.scale))

    def at_most(self, what: str, figure: float, limit: float) -> None:
        self._note(what, figure, f"at most {_cell(limit)}", figure <= limit)

    def at_least(self, what: str, figure: float, limit: float) -> None:
        self._note(what, figure, f"at least {_cell(limit)}", figure >= limit)

    def _note(self, what: str, figure: float, target: str, is_met: bool) -> None:
        self.targets.append((what, figure, target, "met" if is_met else "**not met**"))
