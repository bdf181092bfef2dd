"""What one use of an interface costs."""

from dataclasses import dataclass
from statistics import median
from typing import Self


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    wall_ms: float
    # Not counted for a command.
    queries: int | None = None

    @classmethod
    def median_of(cls, costs: list[Self]) -> Self:
        cpu, wall = median(one.cpu_ms for one in costs), median(one.wall_ms for one in costs)
        return cls(cpu, wall, costs[-1].queries)
